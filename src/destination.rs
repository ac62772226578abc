//! The folder or prefix that a load is written to. Whatever stops a run, it holds a whole load or no report.

mod bucket;
mod folder;

use std::{
    collections::{BTreeSet, HashSet},
    io,
    path::{Component, Path, PathBuf},
};

use trommel_report::Report;
use trommel_transport::{Location, Store};
use trommel_worker::{Load, Manifest, for_each_request};

use crate::{failure::Failure, inputs::s3_url};

/// Hidden, so never an input; and inside the folder, so that its files can be renamed into place.
const WORK: &str = ".trommel";
/// The files that a run is about to replace or add. After a kill, it tells the next run which files are not the user's.
const JOURNAL: &str = ".trommel/journal.json";

/// A kind of destination. Paths are below its root, and its scratch goes when it is dropped.
trait Place: Sync {
    fn store(&self) -> &dyn Store;
    /// Canonical.
    fn root(&self) -> &Path;
    fn scratch(&self) -> Location;
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>>;
    fn occupant(&self, path: &str) -> io::Result<Option<Occupant>>;
    /// Writes the journal. Then the old report goes first, and the new one comes last.
    fn replace(&self, earlier: &BTreeSet<String>, journal: &[u8], manifest: &Manifest) -> io::Result<()>;
}

enum Occupant {
    File,
    Folder,
}

pub struct Destination {
    place: Box<dyn Place>,
    /// As the user wrote it.
    shown: PathBuf,
    /// The files that earlier runs put here, but for the report.
    earlier: BTreeSet<String>,
    overwrite: bool,
}

impl Destination {
    pub fn claim(path: &Path, overwrite: bool, dry_run: bool) -> Result<Self, Failure> {
        let shown = path.display();
        let place: Box<dyn Place> = match s3_url(path)? {
            Some(prefix) => Box::new(bucket::Prefix::new(prefix)),
            None => Box::new(folder::Locked::claim(path)?),
        };
        let journal = place.read(JOURNAL)?.unwrap_or_default();
        let mut earlier: BTreeSet<String> = serde_json::from_slice(&journal).unwrap_or_default();
        if let Some(json) = place.read(Report::FILE)? {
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
        Ok(Self { place, shown: path.to_owned(), earlier, overwrite })
    }

    pub fn scratch(&self) -> Location {
        self.place.scratch()
    }

    /// Whether a canonical path is this folder, or a file that an earlier run wrote.
    pub fn owns(&self, path: &Path) -> bool {
        let below = path.strip_prefix(self.place.root()).ok().and_then(Path::to_str);
        below.is_some_and(|below| below.is_empty() || below == Report::FILE || self.earlier.contains(below))
    }

    /// Refuses to replace an input, or without `--overwrite` any file that no load wrote.
    pub fn check<'a>(&self, load: &Load, paths: impl IntoIterator<Item = &'a str>) -> Result<(), Failure> {
        let locations = load.uploads.iter().map(|upload| upload.object.location.as_path());
        let inputs: HashSet<&Path> = locations.filter_map(|path| path.strip_prefix(self.place.root()).ok()).collect();
        let is_input = |path: &str| inputs.contains(Path::new(path));
        let refusal = |path: &str, why: &str| Err(Failure::Usage(format!("{} {why}", self.shown.join(path).display())));
        let mut doomed = self.earlier.iter().map(String::as_str).collect::<Vec<_>>();
        let paths: Vec<&str> = paths.into_iter().collect();
        let occupants = for_each_request(self.place.store(), &paths, |path| self.place.occupant(path))?;
        for (path, occupant) in paths.into_iter().zip(occupants) {
            match occupant {
                Some(_) if is_input(path) => doomed.push(path),
                Some(Occupant::Folder) => return refusal(path, "is a folder, and in the way"),
                Some(_) if !self.overwrite && !self.earlier.contains(path) => {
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

    pub fn commit(self, load: &Load, manifest: &Manifest) -> Result<(), Failure> {
        self.check(load, manifest.report.paths())?;
        let touched: BTreeSet<&str> = self.earlier.iter().map(String::as_str).chain(manifest.report.paths()).collect();
        let journal = serde_json::to_vec(&touched).map_err(io::Error::from)?;
        Ok(self.place.replace(&self.earlier, &journal, manifest)?)
    }
}
