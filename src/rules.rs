//! Finds the rules that a command is to use.

use std::{fs, path::Path};

use trommel_rules::RulesFile;

use crate::failure::Failure;

/// A rules file, or every `.yaml` and `.yml` file in and below a folder, in order of path.
pub fn read_rules(path: &Path) -> Result<Vec<RulesFile>, Failure> {
    let name = path.display().to_string();
    let unreadable = |error| Failure::Usage(format!("cannot read the rules in {name}: {error}"));
    if !path.is_dir() {
        return Ok(vec![RulesFile { text: fs::read_to_string(path).map_err(unreadable)?, name }]);
    }
    let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(unreadable)?;
    let visible = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let is_yaml = |path: &Path| path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
    let mut paths: Vec<_> = visible.map(fs::DirEntry::path).filter(|path| path.is_dir() || is_yaml(path)).collect();
    paths.sort();
    Ok(paths.iter().map(|path| read_rules(path)).collect::<Result<Vec<_>, _>>()?.concat())
}
