//! Which objects are a load's uploads, and what the report calls them.

use std::{
    collections::{HashMap, HashSet},
    io,
    path::PathBuf,
};

use trommel_transport::{Location, Object, ObjectStore};

use crate::Upload;

/// Hidden files, and the lock files that office programs leave beside an open document.
pub fn is_hidden(name: &[u8]) -> bool {
    matches!(name, [b'.', ..] | [b'~', b'$', ..])
}

/// Whether a folder of rules includes the file at this path below it.
pub fn is_rules_file(path: &str) -> bool {
    (path.ends_with(".yaml") || path.ends_with(".yml")) && !path.split('/').any(|name| is_hidden(name.as_bytes()))
}

/// The object that `input` names, or else those below it, each with the folder that its source is relative to.
/// Finding nothing at all is an error of kind `NotFound`, and more than `most` one of kind `FileTooLarge`.
pub fn stored_uploads(store: &dyn ObjectStore, input: &Location, most: usize) -> io::Result<Vec<(PathBuf, Upload)>> {
    let upload =
        |source: &str, object: &Object| Upload { source: source.into(), object: object.clone(), datasets: None };
    let url = input.to_string();
    let mut refusal = None;
    if let Some((folder, name)) = url.rsplit_once('/').filter(|(_, name)| !name.is_empty()) {
        match store.find(input) {
            Ok(Some(object)) => return Ok(vec![(folder.into(), upload(name, &object))]),
            Ok(None) => {}
            // A policy for `incoming/*` refuses any question about `incoming` itself.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => refusal = Some(error),
            Err(error) => return Err(error),
        }
    }
    let objects = store.list(input, most)?;
    if objects.is_empty() {
        let missing = || io::Error::new(io::ErrorKind::NotFound, format!("there is no object or prefix {input}"));
        return Err(refusal.unwrap_or_else(missing));
    }
    if objects.len() > most {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("{input} holds too many objects")));
    }
    // A key that ends in a slash only marks a folder.
    let is_file = |source: &&str| !source.is_empty() && !source.ends_with('/');
    let is_visible = |source: &&str| !source.split('/').any(|name| is_hidden(name.as_bytes()));
    let found = objects.iter().filter_map(|object| {
        let source = object.location.below(input).filter(is_file).filter(is_visible)?;
        Some((PathBuf::from(&url), upload(source, object)))
    });
    Ok(found.collect())
}

/// Each upload once. Where those of different inputs would share a name, each keeps its folder in it.
pub fn distinct_uploads(mut found: Vec<(PathBuf, Upload)>) -> Vec<Upload> {
    let mut seen = HashSet::new();
    found.retain(|(_, upload)| seen.insert(upload.object.location.clone()));
    let mut counts: HashMap<String, usize> = HashMap::new();
    found.iter().for_each(|(_, upload)| *counts.entry(upload.source.clone()).or_default() += 1);
    let distinct = |(folder, mut upload): (PathBuf, Upload)| {
        if counts[&upload.source] > 1 {
            upload.source = folder.join(&upload.source).to_string_lossy().into();
        }
        upload
    };
    found.into_iter().map(distinct).collect()
}
