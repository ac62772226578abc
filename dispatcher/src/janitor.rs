//! Removes what ended loads leave behind: at once, and again when no job of theirs can still be running.

use std::{collections::BTreeSet, io};

use chrono::{DateTime, TimeDelta, Utc};
use trommel_worker::fleet::{Ending, LONGEST_JOB, Ledger, LoadId, Outcome, crash_point};

use crate::metrics::METRICS;

/// How long a load counts as having ended lately.
const LATELY: TimeDelta = TimeDelta::days(1);
const _: () = assert!(LATELY.num_seconds() as u64 > LONGEST_JOB.as_secs());

pub struct Janitor {
    ledger: Ledger,
    swept: BTreeSet<LoadId>,
}

impl Janitor {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, swept: BTreeSet::new() }
    }

    pub fn sweep(&mut self, id: &LoadId) -> io::Result<()> {
        let Some(Ending { out, outcome, .. }) = self.ledger.read(id)? else { return Ok(()) };
        crash_point("sweep.starting", id);
        self.ledger.store.clear(&self.ledger.workspace(id))?;
        // A reducer may have died while it was putting a file together.
        if outcome != Outcome::Cancelled {
            self.ledger.store.abandon(&out)?;
        }
        self.swept.insert(id.clone());
        Ok(())
    }

    /// Sweeps the loads that other dispatchers closed, and those whose second sweep is due, and counts the dead
    /// letters. It goes on past errors, and returns the first.
    pub fn patrol(&mut self, now: DateTime<Utc>) -> io::Result<()> {
        let letters = self.ledger.dead_letters().count_since((now - LATELY).into());
        let mut outcome = letters.map(|count| METRICS.dead_letters.set(count as i64));
        let lately = self.ledger.lately_ended()?;
        let swept = std::mem::take(&mut self.swept);
        for (id, ended) in lately {
            if now - ended > LATELY {
                let note = self.ledger.note_of_ending(&id, ended);
                let cleared = self.ledger.store.clear(&self.ledger.workspace(&id));
                outcome = outcome.and(cleared.and_then(|()| self.ledger.store.remove(&[note])));
            } else if swept.contains(&id) {
                self.swept.insert(id);
            } else {
                outcome = outcome.and(self.sweep(&id));
            }
        }
        outcome
    }
}
