//! The folder that a load is written to. Whatever stops a run, the folder holds a whole load or no report.

use std::{
    collections::BTreeSet,
    fs::{self, File, TryLockError},
    io,
    path::{Component, Path, PathBuf},
};

use trommel_report::Report;
use trommel_transport::{Folder, Location};
use trommel_worker::{Load, Manifest};

use crate::failure::Failure;

/// Hidden, so never an input; and inside the folder, so that its files can be renamed into place.
const WORK: &str = ".trommel";
/// The files that a run is about to replace or add. After a kill, it tells the next run which files are not the user's.
const JOURNAL: &str = "journal.json";
const SCRATCH: &str = "scratch";

pub struct Destination {
    /// Canonical.
    root: PathBuf,
    /// As the user wrote it.
    shown: PathBuf,
    /// The files that earlier runs put here, but for the report.
    earlier: BTreeSet<String>,
    overwrite: bool,
    _lock: File,
}

impl Destination {
    pub fn claim(path: &Path, overwrite: bool, dry_run: bool) -> Result<Self, Failure> {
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

        let journal = fs::read(root.join(WORK).join(JOURNAL)).unwrap_or_default();
        let mut earlier: BTreeSet<String> = serde_json::from_slice(&journal).unwrap_or_default();
        if let Ok(json) = fs::read(root.join(Report::FILE)) {
            let report: Report = serde_json::from_slice(&json).map_err(|error| {
                Failure::Usage(format!(
                    "{shown} holds a {} that is not a load's ({error}); choose another `--out`",
                    Report::FILE
                ))
            })?;
            let has_tables = report.tables.values().any(|table| !table.files.is_empty());
            if has_tables && dry_run {
                return Err(Failure::Usage(format!(
                    "{shown} already holds a load, which `--dry-run` never replaces; choose another `--out`"
                )));
            }
            if has_tables && !overwrite {
                return Err(Failure::Usage(format!("{shown} already holds a load; `--overwrite` replaces it")));
            }
            earlier.extend(report.paths().map(String::from));
        }
        earlier.retain(|path| Path::new(path).components().all(|part| matches!(part, Component::Normal(_))));
        let destination = Self { root, shown: path.to_owned(), earlier, overwrite, _lock: lock };
        ignoring_absence(fs::remove_dir_all(destination.scratch().as_path())).map_err(unwritable)?;
        Ok(destination)
    }

    pub fn scratch(&self) -> Location {
        self.root.join(WORK).join(SCRATCH).into()
    }

    /// Whether a canonical path is this folder, or a file that an earlier run wrote.
    pub fn owns(&self, path: &Path) -> bool {
        let below = path.strip_prefix(&self.root).ok().and_then(Path::to_str);
        below.is_some_and(|below| below.is_empty() || below == Report::FILE || self.earlier.contains(below))
    }

    /// Refuses to replace an input, or without `--overwrite` any file that no load wrote.
    pub fn check<'a>(&self, load: &Load, paths: impl IntoIterator<Item = &'a str>) -> Result<(), Failure> {
        let is_input = |path: &str| {
            let path = self.root.join(path);
            load.uploads.iter().any(|upload| upload.object.location.as_path() == path)
        };
        let refusal = |path: &str, why: &str| Err(Failure::Usage(format!("{} {why}", self.shown.join(path).display())));
        let mut doomed = self.earlier.iter().map(String::as_str).collect::<Vec<_>>();
        for path in paths {
            match self.root.join(path).symlink_metadata() {
                Ok(_) if is_input(path) => doomed.push(path),
                Ok(found) if found.is_dir() => return refusal(path, "is a folder, and in the way"),
                Ok(_) if !self.overwrite && !self.earlier.contains(path) => {
                    return refusal(path, "is in the way; `--overwrite` replaces it");
                }
                _ => {}
            }
        }
        match doomed.into_iter().find(|path| is_input(path)) {
            Some(path) => refusal(path, "is an input, and this load would replace it; choose another `--out`"),
            None => Ok(()),
        }
    }

    /// Everything is written before anything is replaced. Then the old report goes first, and the new one comes last.
    pub fn commit(self, load: &Load, manifest: &Manifest) -> Result<(), Failure> {
        self.check(load, manifest.report.paths())?;
        let staged = self.scratch().join("staged");
        manifest.publish(&Folder, &staged)?;
        let touched: BTreeSet<&str> = self.earlier.iter().map(String::as_str).chain(manifest.report.paths()).collect();
        let (draft, journal) = (staged.join(".journal"), self.root.join(WORK).join(JOURNAL));
        fs::write(draft.as_path(), serde_json::to_vec(&touched).map_err(io::Error::from)?)?;
        fs::rename(draft.as_path(), &journal)?;

        ignoring_absence(fs::remove_file(self.root.join(Report::FILE)))?;
        for path in self.earlier.iter().map(|path| self.root.join(path)) {
            ignoring_absence(fs::remove_file(&path))?;
            // A table's folder goes with its last part.
            _ = path.parent().filter(|parent| *parent != self.root).map(fs::remove_dir);
        }
        for path in manifest.report.paths().chain([Report::FILE]) {
            let target = self.root.join(path);
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::rename(staged.join(path).as_path(), target)?;
        }
        _ = fs::remove_file(journal);
        Ok(())
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(self.scratch().as_path());
        _ = fs::remove_dir(self.root.join(WORK));
    }
}

fn ignoring_absence(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
