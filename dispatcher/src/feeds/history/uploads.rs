//! The uploads that a feed has taken.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, Utc, serde::ts_milliseconds};
use serde::{Deserialize, Serialize};

use super::MEMORY;
use crate::feeds::entry::Arrival;

#[derive(Default, Serialize, Deserialize)]
pub struct Uploads {
    /// The last version under each name.
    latest: BTreeMap<String, Taken>,
    /// The earlier ones, by which a duplicate is still known.
    replaced: Vec<(String, Taken)>,
    /// The first name of each size and ETag.
    #[serde(skip)]
    originals: HashMap<(u64, Box<str>), Box<str>>,
}

#[derive(Serialize, Deserialize)]
pub struct Taken {
    size: u64,
    version: Box<str>,
    #[serde(with = "ts_milliseconds")]
    pub written: DateTime<Utc>,
    pub entry: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_duplicate: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    gone: Option<DateTime<Utc>>,
    /// When the last reload that loaded it started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reloaded: Option<DateTime<Utc>>,
}

impl Uploads {
    pub fn len(&self) -> usize {
        self.latest.len() + self.replaced.len()
    }

    pub fn get(&self, source: &str) -> Option<&Taken> {
        self.latest.get(source)
    }

    /// `length` is that of the journal when the listing that found it began. What has been taken since may be newer
    /// than what that listing saw.
    pub fn is_new(&self, arrival: &Arrival, length: u64) -> bool {
        let differs = |taken: &Taken| (taken.size, &*taken.version) != (arrival.size, &*arrival.version);
        self.get(&arrival.source).is_none_or(|taken| taken.entry <= length && differs(taken))
    }

    pub fn original_of(&self, arrival: &Arrival) -> Option<&str> {
        self.originals.get(&arrival.content()?).map(|name| &**name)
    }

    /// Each name's last version, unless that was a duplicate.
    pub fn distinct(&self) -> impl Iterator<Item = Arrival> {
        self.latest.iter().filter(|(_, taken)| !taken.is_duplicate).map(|(source, taken)| taken.arrival(source))
    }

    /// When each upload that was no duplicate came, replaced or not.
    pub fn times(&self) -> impl Iterator<Item = (&str, DateTime<Utc>)> {
        self.all().filter(|(_, taken)| !taken.is_duplicate).map(|(source, taken)| (&**source, taken.written))
    }

    fn all(&self) -> impl Iterator<Item = (&String, &Taken)> {
        self.replaced.iter().map(|(source, taken)| (source, taken)).chain(&self.latest)
    }

    pub(super) fn insert(&mut self, arrival: Arrival, entry: u64, at: DateTime<Utc>) {
        let (content, Arrival { source, size, version, written, original }) = (arrival.content(), arrival);
        if let Some(content) = content {
            self.originals.entry(content).or_insert_with(|| source.as_str().into());
        }
        let taken = Taken {
            size,
            version: version.into(),
            written,
            entry,
            is_duplicate: original.is_some(),
            gone: None,
            reloaded: None,
        };
        if let Some(earlier) = self.latest.insert(source.clone(), taken) {
            self.replaced.push((source, Taken { gone: earlier.gone.or(Some(at)), ..earlier }));
        }
    }

    pub(super) fn note_reloaded(&mut self, source: &str, at: DateTime<Utc>) {
        self.latest.get_mut(source).into_iter().for_each(|taken| taken.reloaded = Some(at));
    }

    /// The entries that took an upload which no later one has.
    pub(super) fn entries_not_reloaded(&self) -> HashSet<u64> {
        self.latest
            .values()
            .filter(|taken| taken.reloaded.is_none() && !taken.is_duplicate)
            .map(|taken| taken.entry)
            .collect()
    }

    /// The names that are not `present`, unless saying so would change nothing.
    pub fn missing(&self, present: &HashSet<String>, now: DateTime<Utc>) -> Option<Vec<String>> {
        let is_news = self.latest.iter().any(|(source, taken)| present.contains(source) == taken.gone.is_some())
            || self.all().any(|(_, taken)| taken.is_forgotten(now));
        is_news.then(|| self.latest.keys().filter(|source| !present.contains(*source)).cloned().collect())
    }

    /// One listing that misses an object, as of a mistyped prefix, must not have it load again when it is back.
    pub(super) fn note_missing(&mut self, sources: Vec<String>, at: DateTime<Utc>) {
        let missing: HashSet<String> = sources.into_iter().collect();
        self.latest.retain(|source, taken| {
            taken.gone = missing.contains(source).then(|| taken.gone.unwrap_or(at));
            !taken.is_forgotten(at)
        });
        self.replaced.retain(|(_, taken)| !taken.is_forgotten(at));
        self.index();
    }

    pub fn index(&mut self) {
        self.originals = HashMap::new();
        let mut all: Vec<_> = self.all().collect();
        // Of those with one content, the last to be collected stays.
        all.sort_by_key(|(source, taken)| std::cmp::Reverse((taken.entry, taken.is_duplicate, *source)));
        let named =
            all.into_iter().filter_map(|(source, taken)| Some((taken.arrival(source).content()?, (**source).into())));
        self.originals = named.collect();
    }
}

impl Taken {
    fn is_forgotten(&self, now: DateTime<Utc>) -> bool {
        self.gone.is_some_and(|gone| now - gone > MEMORY)
    }

    fn arrival(&self, source: &str) -> Arrival {
        let Self { size, written, .. } = *self;
        Arrival { source: source.into(), size, version: self.version.to_string(), written, original: None }
    }
}

impl Arrival {
    /// What duplicates share. Empty files are all alike, and none is a copy of another.
    pub fn content(&self) -> Option<(u64, Box<str>)> {
        (self.size > 0 && !self.version.is_empty()).then(|| (self.size, self.version.as_str().into()))
    }
}
