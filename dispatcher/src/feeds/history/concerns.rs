//! What loads left that someone should look at.

use std::collections::{BTreeMap, HashSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use trommel_worker::fleet::{LoadId, Outcome};

use super::{NEWS, PATIENCE, Uploads};
use crate::feeds::entry::End;

#[derive(Default, Serialize, Deserialize)]
pub struct Concerns {
    /// By the load that its retries began with, and with that load's entry.
    holds: BTreeMap<LoadId, (Hold, Option<u64>)>,
    /// The last of each column.
    losses: Vec<Loss>,
}

/// What a load did not load, and nothing has since.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hold {
    /// The one to retry.
    pub load: LoadId,
    pub since: DateTime<Utc>,
    pub has_failed: bool,
    /// Whether it was strict, and so loaded none of its other uploads either.
    pub is_void: bool,
    /// How many datasets of each upload. A required one that is missing has no name.
    pub datasets: BTreeMap<String, usize>,
    /// Each with the name of its original.
    pub duplicates: BTreeMap<String, String>,
}

/// A column that lost more of some dataset than its limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loss {
    pub load: LoadId,
    pub at: DateTime<Utc>,
    pub table: String,
    pub column: String,
    pub share: f64,
    pub limit: f64,
}

impl Hold {
    /// Drops the uploads that a later load answers for, and says whether anything is left.
    fn narrow(&mut self, is_superseded: impl Fn(&str) -> bool) -> bool {
        if !self.is_void {
            self.datasets.retain(|source, _| !is_superseded(source));
            self.duplicates.retain(|source, _| !is_superseded(source));
        }
        self.has_failed || !self.datasets.is_empty() || !self.duplicates.is_empty()
    }
}

impl Concerns {
    pub fn holds(&self, now: DateTime<Utc>) -> impl Iterator<Item = &Hold> {
        self.holds.values().map(|(hold, _)| hold).filter(move |hold| now - hold.since < PATIENCE)
    }

    pub fn losses(&self, now: DateTime<Utc>) -> impl Iterator<Item = &Loss> {
        self.losses.iter().filter(move |loss| now - loss.at < NEWS)
    }

    pub(super) fn note_holds(&mut self, End { id, ending, summary, .. }: &End, entry: Option<u64>, uploads: &Uploads) {
        if ending.outcome == Outcome::Cancelled {
            return self.holds.get_mut(&id.first()).into_iter().for_each(|(hold, _)| hold.load = id.clone());
        }
        let entry = entry.or(self.holds.remove(&id.first()).and_then(|(_, entry)| entry));
        let mut hold = Hold {
            load: id.clone(),
            since: ending.ended,
            has_failed: matches!(ending.outcome, Outcome::Failed { .. }),
            is_void: summary.is_void,
            datasets: summary.held.clone(),
            duplicates: summary.duplicates.clone(),
        };
        self.holds.retain(|_, (hold, _)| ending.ended - hold.since < PATIENCE);
        if hold.narrow(|source| uploads.get(source).zip(entry).is_some_and(|(taken, entry)| taken.entry > entry)) {
            self.holds.insert(id.first(), (hold, entry));
        }
    }

    pub(super) fn note_losses(&mut self, End { id, ending, summary, .. }: &End) {
        self.losses.retain(|loss| ending.ended - loss.at < NEWS);
        for (table, columns) in &summary.tables {
            for (column, lost) in columns.iter().filter(|(_, lost)| lost.worst_share > lost.limit) {
                self.losses.retain(|loss| (&loss.table, &loss.column) != (table, column));
                let (load, table, column) = (id.clone(), table.clone(), column.clone());
                self.losses.push(Loss {
                    load,
                    at: ending.ended,
                    table,
                    column,
                    share: lost.worst_share,
                    limit: lost.limit,
                });
            }
        }
    }

    pub(super) fn supersede(&mut self, is_superseded: impl Fn(&str) -> bool) {
        self.holds.retain(|_, (hold, _)| hold.narrow(&is_superseded));
    }

    /// Ends the holds of loads that loaded nothing, unless they are of these entries.
    pub(super) fn release(&mut self, waiting: &HashSet<u64>) {
        let is_left = |entry: &Option<u64>| entry.is_none_or(|entry| waiting.contains(&entry));
        self.holds.retain(|_, (hold, entry)| !hold.has_failed && !hold.is_void || is_left(entry));
    }

    pub(super) fn dismiss(&mut self, load: &LoadId) {
        self.holds.remove(&load.first());
        self.losses.retain(|loss| loss.load.first() != load.first());
    }
}
