//! Finds the rules that a command is to use.

use std::{fs, path::Path};

use trommel_rules::RulesFile;
use trommel_worker::{is_hidden, is_rules_file};

use crate::failure::Failure;

/// A rules file, or every `.yaml` and `.yml` file in and below a folder, in order of path.
pub fn read_rules(path: &Path) -> Result<Vec<RulesFile>, Failure> {
    let name = path.display().to_string();
    let unreadable = |error| Failure::Usage(format!("cannot read the rules in {name}: {error}"));
    if !path.is_dir() {
        return Ok(vec![RulesFile { text: fs::read_to_string(path).map_err(unreadable)?, name }]);
    }
    let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(unreadable)?;
    let is_wanted = |entry: &&fs::DirEntry| match entry.path().is_dir() {
        true => !is_hidden(entry.file_name().as_encoded_bytes()),
        false => is_rules_file(&entry.file_name().to_string_lossy()),
    };
    let mut paths: Vec<_> = entries.iter().filter(is_wanted).map(fs::DirEntry::path).collect();
    paths.sort();
    Ok(paths.iter().map(|path| read_rules(path)).collect::<Result<Vec<_>, _>>()?.concat())
}
