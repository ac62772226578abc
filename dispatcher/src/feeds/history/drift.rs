//! The last header of each rule set, and how it last changed.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use trommel_worker::fleet::{LoadId, SeenHeader};

use super::{NEWS, Uploads};
use crate::feeds::entry::End;

#[derive(Default, Serialize, Deserialize)]
pub struct Headers(BTreeMap<String, Known>);

#[derive(Serialize, Deserialize)]
struct Known {
    names: Vec<String>,
    /// The entry that took the last upload to have them.
    entry: u64,
    /// Those before.
    former: Vec<String>,
    drift: Option<Drift>,
}

/// With nothing added or removed, the columns changed places.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drift {
    pub load: LoadId,
    pub at: DateTime<Utc>,
    pub rule_set: String,
    pub source: String,
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

impl Headers {
    pub fn rule_sets(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn drift(&self, now: DateTime<Utc>) -> impl Iterator<Item = &Drift> {
        self.0.values().filter_map(|known| known.drift.as_ref()).filter(move |drift| now - drift.at < NEWS)
    }

    /// Returns the rule sets that drifted. Loads end in any order, so headers go by the order of their uploads.
    pub(super) fn compare(&mut self, end: &End, entry: Option<u64>, uploads: &Uploads) -> Vec<String> {
        let mut drifted = BTreeSet::new();
        for SeenHeader { rule_set, source, names } in &end.summary.headers {
            let taken = uploads.get(source).map_or(0, |taken| taken.entry);
            // A retry or a reload is of uploads that someone has already looked at.
            let is_news = entry.is_some_and(|entry| entry <= taken);
            let taken = entry.map_or(taken, |entry| entry.min(taken));
            let first = || Known { names: names.clone(), entry: taken, former: names.clone(), drift: None };
            let known = self.0.entry(rule_set.clone()).or_insert_with(first);
            let is_latest = taken >= known.entry;
            known.entry = known.entry.max(taken);
            if known.names == *names || !is_latest && (known.former == *names || !is_news) {
                continue;
            }
            known.former = if is_latest { std::mem::replace(&mut known.names, names.clone()) } else { names.clone() };
            if is_news {
                let (added, removed) = (without(&known.names, &known.former), without(&known.former, &known.names));
                let (load, rule_set, source) = (end.id.clone(), rule_set.clone(), source.clone());
                drifted.insert(rule_set.clone());
                known.drift = Some(Drift { load, at: end.ending.ended, rule_set, source, added, removed });
            }
        }
        drifted.into_iter().collect()
    }

    pub(super) fn dismiss(&mut self, load: &LoadId) {
        self.0.values_mut().for_each(|known| _ = known.drift.take_if(|drift| drift.load == load.first()));
    }
}

fn without(names: &[String], others: &[String]) -> Vec<String> {
    let others: HashSet<&String> = others.iter().collect();
    names.iter().filter(|name| !others.contains(name)).cloned().collect()
}
