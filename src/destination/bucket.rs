//! A prefix in S3. Objects cannot be renamed, so the old load goes once all of the new one's bytes are in the bucket,
//! but before they are joined into files.

use std::{collections::BTreeSet, io, path::Path};

use trommel_report::Report;
use trommel_transport::{Location, ObjectStore, S3, Store, nonce};
use trommel_worker::Manifest;

use super::{JOURNAL, Occupant, Place, WORK};

pub struct Prefix {
    root: Location,
    /// Nothing locks a prefix, so each run has a scratch of its own.
    scratch: Location,
}

impl Prefix {
    pub fn new(root: Location) -> Self {
        Self { scratch: root.join(WORK).join(&nonce()), root }
    }
}

impl Place for Prefix {
    fn store(&self) -> &dyn Store {
        &S3
    }

    fn root(&self) -> &Path {
        self.root.as_path()
    }

    fn scratch(&self) -> Location {
        self.scratch.clone()
    }

    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        S3.get(&self.root.join(path))
    }

    fn occupant(&self, path: &str) -> io::Result<Option<Occupant>> {
        Ok(S3.find(&self.root.join(path))?.map(|_| Occupant::File))
    }

    fn replace(&self, earlier: &BTreeSet<String>, journal: &[u8], manifest: &Manifest) -> io::Result<()> {
        if let Some((path, _)) = manifest.files.iter().find(|(_, parts)| !S3.can_compose(parts)) {
            return Err(io::Error::other(format!("{path} is too large for one object; set `--part-size`")));
        }
        let mut writer = S3.write(&self.root.join(JOURNAL))?;
        writer.append(journal).and_then(|()| writer.finish())?;

        S3.remove(&[self.root.join(Report::FILE)])?;
        let doomed = earlier.iter().map(String::as_str).chain(manifest.report.paths());
        S3.remove(&doomed.map(|path| self.root.join(path)).collect::<Vec<_>>())?;
        manifest.publish(self.store(), &self.root)?;
        // With the journal goes whatever killed runs left.
        _ = S3.clear(&self.root.join(WORK));
        Ok(())
    }
}

impl Drop for Prefix {
    fn drop(&mut self) {
        _ = S3.clear(&self.scratch);
    }
}
