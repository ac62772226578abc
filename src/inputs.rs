//! Turns the paths and URLs on the command line into uploads.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use tempfile::{NamedTempFile, TempPath};
use trommel_postgres::Table;
use trommel_transport::{Folder, Location, Object, S3, is_outage};
use trommel_worker::{Upload, distinct_uploads, is_hidden, stored_uploads};

use crate::failure::Failure;

/// The uploads of a command line, which can be read for as long as this lives.
pub struct Inputs {
    pub uploads: Vec<Upload>,
    _table_copies: Vec<TempPath>,
}

/// The files that the inputs name or hold, each once, with canonical paths.
///
/// `is_passed_over` is asked about the canonical path of everything found inside a folder.
pub fn find_uploads(inputs: &[PathBuf], is_passed_over: &dyn Fn(&Path) -> bool) -> Result<Inputs, Failure> {
    let mut table_copies = Vec::new();
    let mut found: Vec<(PathBuf, Upload)> = Vec::new();
    for input in inputs {
        if let Some(url) = s3_url(input)? {
            let blame =
                |error: io::Error| if is_outage(&error) { error.into() } else { Failure::Usage(error.to_string()) };
            let is_wanted = |(_, upload): &(PathBuf, Upload)| {
                !upload.object.location.as_path().ancestors().take_while(|path| path != input).any(is_passed_over)
            };
            found.extend(stored_uploads(&S3, &url, usize::MAX).map_err(blame)?.into_iter().filter(is_wanted));
            continue;
        }
        if let Some((source, copy)) = copy_table(input)? {
            let object = Folder::pin(copy.path().into(), &copy.as_file().metadata()?);
            table_copies.push(copy.into_temp_path());
            found.push((table_copies.len().to_string().into(), Upload { source, object, datasets: None }));
            continue;
        }
        let unusable = |error: io::Error| Failure::Usage(format!("cannot read {}: {error}", input.display()));
        let metadata = fs::metadata(input).map_err(unusable)?;
        if metadata.is_dir() {
            let mut walk = Walk { is_passed_over, files: Vec::new(), ancestors: Vec::new() };
            walk.visit(input.canonicalize().map_err(unusable)?, &[])?;
            walk.files.sort_by(|(a, _), (b, _)| a.cmp(b));
            let upload = |(source, object): (Vec<u8>, Object)| Upload {
                source: String::from_utf8_lossy(&source).into(),
                object,
                datasets: None,
            };
            found.extend(walk.files.into_iter().map(|file| (input.clone(), upload(file))));
        } else if metadata.is_file() {
            let source = input.file_name().unwrap_or_default().to_string_lossy().into();
            let object = Folder::pin(input.canonicalize().map_err(unusable)?, &metadata);
            found.push((input.parent().unwrap_or(input).into(), Upload { source, object, datasets: None }));
        } else {
            let input = input.display();
            return Err(Failure::Usage(format!(
                "{input} is not a file or a folder; a load may read its input twice, so save it first"
            )));
        }
    }
    Ok(Inputs { uploads: distinct_uploads(found), _table_copies: table_copies })
}

pub fn is_url(input: &Path) -> bool {
    input.starts_with("s3://") || input.to_str().is_some_and(trommel_postgres::is_url)
}

/// The table's name and a copy of it, if a path on the command line is a `postgres://` URL.
pub fn copy_table(input: &Path) -> Result<Option<(String, NamedTempFile)>, Failure> {
    let Some(url) = input.to_str().filter(|url| trommel_postgres::is_url(url)) else { return Ok(None) };
    let (table, copy) = (Table::parse(url)?, NamedTempFile::with_prefix("trommel-")?);
    table.copy_to(&mut io::BufWriter::with_capacity(256 << 10, copy.as_file()))?;
    Ok(Some((table.name, copy)))
}

/// The location, if a path on the command line is an `s3://` URL.
pub fn s3_url(path: &Path) -> Result<Option<Location>, Failure> {
    path.to_str().filter(|url| url.starts_with("s3://")).map(Location::s3).transpose().map_err(Failure::Usage)
}

struct Walk<'a> {
    is_passed_over: &'a dyn Fn(&Path) -> bool,
    /// Each with its path below the input folder.
    files: Vec<(Vec<u8>, Object)>,
    /// Links are followed, so they can lead in a circle.
    ancestors: Vec<PathBuf>,
}

impl Walk<'_> {
    fn visit(&mut self, folder: PathBuf, prefix: &[u8]) -> io::Result<()> {
        let unlisted =
            |error: io::Error| io::Error::new(error.kind(), format!("cannot list {}: {error}", folder.display()));
        let entries = fs::read_dir(&folder).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(unlisted)?;
        self.ancestors.push(folder);
        for entry in entries.iter().filter(|entry| !is_hidden(entry.file_name().as_encoded_bytes())) {
            let is_link = entry.file_type()?.is_symlink();
            let path =
                if is_link { entry.path().canonicalize().unwrap_or_else(|_| entry.path()) } else { entry.path() };
            if (self.is_passed_over)(&path) || self.ancestors.contains(&path) {
                continue;
            }
            let source = [prefix, entry.file_name().as_encoded_bytes()].concat();
            match if is_link { fs::metadata(&path) } else { entry.metadata() } {
                Ok(metadata) if metadata.is_dir() => self.visit(path, &[&source[..], b"/"].concat())?,
                Ok(metadata) if metadata.is_file() => self.files.push((source, Folder::pin(path, &metadata))),
                Ok(_) => {}
                // A broken link is a delivery that failed: opening it will say so, and hold it.
                Err(_) => self.files.push((source, Object { location: path.into(), size: 0, version: String::new() })),
            }
        }
        self.ancestors.pop();
        Ok(())
    }
}
