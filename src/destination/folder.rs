//! A local folder. Everything is written before anything is replaced.

use std::{
    collections::BTreeSet,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use trommel_report::Report;
use trommel_transport::{Folder, Location, Store};
use trommel_worker::Manifest;

use super::{JOURNAL, Occupant, Place, WORK};
use crate::failure::Failure;

pub struct Locked {
    root: PathBuf,
    _lock: File,
}

impl Locked {
    pub fn claim(path: &Path) -> Result<Self, Failure> {
        let shown = path.display();
        if path.exists() && !path.is_dir() {
            return Err(Failure::Usage(format!("{shown} is a file; `--out` names a folder")));
        }
        let unwritable = |error: io::Error| io::Error::new(error.kind(), format!("cannot write to {shown}: {error}"));
        let root = fs::create_dir_all(path).and_then(|()| path.canonicalize()).map_err(unwritable)?;
        let lock = File::open(&root).map_err(unwritable)?;
        // A file system without locks must not stop the load.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Failure::Usage(format!("another run is writing to {shown}")));
        }
        let folder = Self { root, _lock: lock };
        ignoring_absence(fs::remove_dir_all(folder.scratch().as_path())).map_err(unwritable)?;
        Ok(folder)
    }
}

impl Place for Locked {
    fn store(&self) -> &dyn Store {
        &Folder
    }

    fn root(&self) -> &Path {
        &self.root
    }

    fn scratch(&self) -> Location {
        self.root.join(WORK).join("scratch").into()
    }

    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(fs::read(self.root.join(path)).ok())
    }

    fn occupant(&self, path: &str) -> io::Result<Option<Occupant>> {
        let found = self.root.join(path).symlink_metadata().ok();
        Ok(found.map(|found| if found.is_dir() { Occupant::Folder } else { Occupant::File }))
    }

    fn replace(&self, earlier: &BTreeSet<String>, journal: &[u8], manifest: &Manifest) -> io::Result<()> {
        let staged = self.scratch().join("staged");
        manifest.publish(self.store(), &staged)?;
        let draft = staged.join(".journal");
        fs::write(draft.as_path(), journal)?;
        fs::rename(draft.as_path(), self.root.join(JOURNAL))?;

        ignoring_absence(fs::remove_file(self.root.join(Report::FILE)))?;
        for path in earlier.iter().map(|path| self.root.join(path)) {
            ignoring_absence(fs::remove_file(&path))?;
            // A table's folder goes with its last part.
            _ = path.parent().filter(|parent| *parent != self.root).map(fs::remove_dir);
        }
        for path in manifest.report.paths().chain([Report::FILE]) {
            let target = self.root.join(path);
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::rename(staged.join(path).as_path(), target)?;
        }
        _ = fs::remove_file(self.root.join(JOURNAL));
        Ok(())
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(self.scratch().as_path());
        _ = fs::remove_dir(self.root.join(WORK));
    }
}

fn ignoring_absence(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
