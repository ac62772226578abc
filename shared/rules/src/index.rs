//! Finds the few rule sets worth trying on a dataset, however many there are.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Bound,
};

use crate::{Header, ReadSettings, RuleSet};

/// Each rule set is filed once: under the literal start of its path glob, or else under its rarest heading.
#[derive(Debug, Default)]
pub(crate) struct Index {
    by_prefix: BTreeMap<String, Vec<usize>>,
    pathless: Vec<Group>,
}

/// Rule sets without a path that read alike.
#[derive(Debug)]
struct Group {
    read: ReadSettings,
    members: Vec<usize>,
    by_key: HashMap<String, Vec<usize>>,
    unfiled: Vec<usize>,
}

/// Rule sets that read a dataset in the same way, and whose `match.path` holds.
#[derive(Debug)]
pub struct Candidates<'a> {
    pub read: &'a ReadSettings,
    by_path: Vec<usize>,
    pathless: Option<&'a Group>,
}

impl Index {
    pub fn new<'a>(sets: impl Iterator<Item = (usize, &'a RuleSet)> + Clone) -> Self {
        let mut popularity: HashMap<&str, usize> = HashMap::new();
        for key in sets.clone().flat_map(|(_, set)| necessary_keys(set)).flatten() {
            *popularity.entry(key).or_default() += 1;
        }
        let mut index = Self::default();
        let mut groups: HashMap<&ReadSettings, usize> = HashMap::new();
        for (position, set) in sets {
            if let Some(path) = &set.path {
                let prefix = path.literal_start();
                index.by_prefix.entry(prefix.to_owned()).or_default().push(position);
                continue;
            }
            let group = *groups.entry(&set.read).or_insert_with(|| {
                let read = set.read.clone();
                index.pathless.push(Group { read, members: Vec::new(), by_key: HashMap::new(), unfiled: Vec::new() });
                index.pathless.len() - 1
            });
            let group = &mut index.pathless[group];
            group.members.push(position);
            match necessary_keys(set)
                .into_iter()
                .min_by_key(|keys| keys.iter().map(|key| popularity[key]).sum::<usize>())
            {
                Some(keys) => keys.iter().for_each(|&key| group.by_key.entry(key.into()).or_default().push(position)),
                None => group.unfiled.push(position),
            }
        }
        index
    }

    /// `paths` are the upload's path and, for a dataset with a name, path/dataset.
    pub fn candidates<'a>(&'a self, sets: &'a [RuleSet], paths: &[&str]) -> Vec<Candidates<'a>> {
        let pathless = |group: &'a Group| Candidates { read: &group.read, by_path: Vec::new(), pathless: Some(group) };
        let mut found: Vec<Candidates<'a>> = self.pathless.iter().map(pathless).collect();
        let Some(longest) = paths.last().filter(|_| !self.by_prefix.is_empty()) else { return found };
        let prefixes = (0..=longest.len()).filter_map(|end| longest.get(..end));
        let mut places: HashMap<&ReadSettings, usize> =
            found.iter().map(|candidates| candidates.read).zip(0..).collect();
        for &position in prefixes.filter_map(|prefix| self.by_prefix.get(prefix)).flatten() {
            let set = &sets[position];
            if !set.path.as_ref().is_some_and(|glob| paths.iter().any(|path| glob.is_match(path))) {
                continue;
            }
            let place = *places.entry(&set.read).or_insert(found.len());
            match found.get_mut(place) {
                Some(candidates) => candidates.by_path.push(position),
                None => found.push(Candidates { read: &set.read, by_path: vec![position], pathless: None }),
            }
        }
        found
    }
}

/// Lists of keys such that a header which the set claims or matches has a key from each.
fn necessary_keys(set: &RuleSet) -> Vec<Vec<&str>> {
    if set.is_conditional() {
        return set.header_keys.iter().map(|key| vec![key.as_str()]).collect();
    }
    set.required().map(|heading| heading.spellings.iter().map(|spelling| spelling.key.as_str()).collect()).collect()
}

impl Index {
    /// The rule sets that might match a dataset with this header, at a path that starts so.
    pub fn near<'a>(&'a self, header: &'a Header, path_start: &'a str) -> impl Iterator<Item = usize> + 'a {
        let pathless = self.pathless.iter().flat_map(|group| group.for_header(header));
        let shorter = (0..=path_start.len()).filter_map(|end| self.by_prefix.get(path_start.get(..end)?));
        let longer = self.by_prefix.range::<str, _>((Bound::Excluded(path_start), Bound::Unbounded));
        let longer = longer.take_while(move |(prefix, _)| prefix.starts_with(path_start)).map(|(_, sets)| sets);
        pathless.chain(shorter.chain(longer).flatten().copied())
    }
}

impl Group {
    fn for_header<'a>(&'a self, header: &'a Header) -> impl Iterator<Item = usize> + 'a {
        self.unfiled.iter().chain(header.keys().filter_map(|key| self.by_key.get(key)).flatten()).copied()
    }
}

impl Candidates<'_> {
    /// The rule sets that might claim or match this header, in the rules' order.
    pub fn for_header(&self, header: &Header) -> Vec<usize> {
        let mut sets = self.by_path.clone();
        sets.extend(self.pathless.into_iter().flat_map(|group| group.for_header(header)));
        sets.sort_unstable();
        sets.dedup();
        sets
    }

    pub(crate) fn has_path(&self) -> bool {
        !self.by_path.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = usize> {
        self.by_path.iter().chain(self.pathless.into_iter().flat_map(|group| &group.members)).copied()
    }
}
