//! One file on the command line, for the commands that look at it outside a load.

use std::{fs, io, num::NonZero, ops::ControlFlow, path::Path, sync::Arc, thread};

use trommel_formats::{Content, Dataset, Entry, Spilled, visit};
use trommel_rules::ReadSettings;
use trommel_transport::Folder;
use trommel_worker::Inputs;

use crate::{failure::Failure, inputs::copy_table};

pub fn all_cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

pub struct Opened {
    /// What a load would call it.
    pub source: String,
    content: Arc<dyn Content>,
}

impl Opened {
    /// `-` is standard input. A pipe is kept in a temporary file, since a dataset's start is read twice.
    pub fn new(path: &Path) -> Result<Self, Failure> {
        if let Some((source, copy)) = copy_table(path)? {
            return Ok(Self { source, content: Spilled::of(copy.into_file())? });
        }
        let unusable = |error: io::Error| Failure::Usage(format!("cannot read {}: {error}", path.display()));
        let source = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let content = match fs::metadata(path) {
            _ if path == "-" => Spilled::keep(io::stdin())?,
            Ok(metadata) if metadata.is_dir() => {
                return Err(Failure::Usage(format!("{} is a folder; name one file", path.display())));
            }
            Ok(metadata) if metadata.is_file() => {
                Inputs::new(Arc::new(Folder), Arc::new(drop)).stored(&Folder::pin(path.into(), &metadata))
            }
            _ => Spilled::keep(fs::File::open(path).map_err(unusable)?)?,
        };
        Ok(Self { source, content })
    }

    /// Gives `each` the datasets, until it breaks.
    pub fn datasets<B>(
        &self,
        read: &ReadSettings,
        mut each: impl FnMut(Dataset) -> ControlFlow<B>,
    ) -> Result<Option<B>, Failure> {
        let visited = visit(self.content.clone(), read, &|_| false, &mut |entry| match entry {
            Entry::Dataset(dataset) => each(dataset),
            Entry::Ignored(_) => ControlFlow::Continue(()),
        });
        visited.map(ControlFlow::break_value).map_err(|error| Failure::Unreadable(self.source.clone(), error))
    }
}
