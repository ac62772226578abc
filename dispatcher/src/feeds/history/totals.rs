//! Sums over all of a feed's loads. They are kept with the history, so no restart resets them.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use trommel_worker::fleet::Counts;

use super::MEMORY;
use crate::feeds::entry::End;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Totals {
    pub loads: BTreeMap<String, u64>,
    pub retries: u64,
    pub counts: Counts,
    pub rejects: BTreeMap<String, u64>,
    /// By table and column, for as long as rules have them.
    pub columns: BTreeMap<String, BTreeMap<String, ColumnTotal>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ColumnTotal {
    pub invalid: u64,
    pub limit: f64,
    last_loaded: DateTime<Utc>,
}

impl Totals {
    pub(super) fn add(&mut self, End { id, ending, summary, .. }: &End) {
        *self.loads.entry(ending.outcome.name()).or_default() += 1;
        self.retries += u64::from(id.generation() > 0);
        self.counts += summary.counts;
        for (reason, count) in &summary.rejects {
            *self.rejects.entry(reason.clone()).or_default() += count;
        }
        for (name, table) in &summary.tables {
            let totals = self.columns.entry(name.clone()).or_default();
            for (name, column) in table {
                let total = totals.entry(name.clone()).or_default();
                let invalid = total.invalid + column.invalid;
                *total = ColumnTotal { invalid, limit: column.limit, last_loaded: ending.ended };
            }
        }
        self.columns.retain(|_, columns| {
            columns.retain(|_, total| ending.ended - total.last_loaded < MEMORY);
            !columns.is_empty()
        });
    }
}
