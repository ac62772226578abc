//! How each table's datasets are to find it: in the next night's files too, wherever that is safe.

use std::collections::{HashMap, HashSet};

use trommel_rules::key;

use super::draft::DraftTable;

/// A rule set that names no path is tried on every dataset, so there are no more of them than this.
const MOST_PATHLESS: usize = 64;

pub(super) enum Placement<'a> {
    /// Its columns are enough.
    Plain,
    /// By this value of `records`, in any document.
    Records(&'a str),
    /// By all of its headings, since they would satisfy a narrower table too.
    Headers,
    /// By the path of each dataset.
    Paths,
}

pub(super) fn place(tables: &[DraftTable]) -> Vec<Placement<'_>> {
    let keys: Vec<HashSet<String>> =
        tables.iter().map(|table| table.names().iter().map(|name| key(name)).collect()).collect();
    let within = subsets(&keys);
    let is_within: HashSet<usize> = within.iter().flatten().copied().collect();
    let has_few_lists = tables.iter().filter(|table| table.datasets[0].records.is_some()).count() <= MOST_PATHLESS;
    // A table of one column is satisfied by a title, and by any header read as one cell.
    let has_lone_column = tables.len() > 1
        && keys.iter().any(|keys| keys.len() == 1)
        && tables.iter().flat_map(|table| &table.datasets).any(|dataset| !dataset.is_nested);
    let placed = tables.iter().enumerate().map(|(position, table)| {
        let records = &table.datasets[0].records;
        let is_odd = has_lone_column
            || keys[position].len() < table.names().len()
            || table.datasets.iter().any(|dataset| dataset.is_headerless || dataset.records != *records);
        match (records, within[position].is_empty()) {
            _ if is_odd => Placement::Paths,
            (None, true) => Placement::Plain,
            _ if is_within.contains(&position) => Placement::Paths,
            (Some(records), true) if has_few_lists => Placement::Records(records),
            (None, false) => Placement::Headers,
            _ => Placement::Paths,
        }
    });
    placed.collect()
}

/// For each set of keys, the others that it includes.
fn subsets(keys: &[HashSet<String>]) -> Vec<Vec<usize>> {
    // Each is filed under its rarest key, which any set that includes it has too.
    let (mut popularity, mut filed) = (HashMap::<&String, usize>::new(), HashMap::<_, Vec<usize>>::new());
    keys.iter().flatten().for_each(|key| *popularity.entry(key).or_default() += 1);
    for (position, keys) in keys.iter().enumerate() {
        filed.entry(keys.iter().min_by_key(|key| popularity[key])).or_default().push(position);
    }
    let included = |(position, own): (usize, &HashSet<String>)| {
        let near = own.iter().filter_map(|key| filed.get(&Some(key))).flatten().copied();
        near.filter(|other| *other != position && keys[*other].is_subset(own)).collect()
    };
    keys.iter().enumerate().map(included).collect()
}
