//! A load that the webhook has yet to take, and when to call next.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::{FeedLoad, PATIENCE};

/// After this, a call whose end was never written is taken to have failed.
const LONGEST_CALL: TimeDelta = TimeDelta::seconds(15);
const LONGEST_PAUSE: i64 = 600;

#[derive(Serialize, Deserialize)]
pub struct Announcement {
    pub load: FeedLoad,
    pub since: DateTime<Utc>,
    calls: u32,
    pub due: DateTime<Utc>,
}

impl Announcement {
    pub fn new(load: FeedLoad, at: DateTime<Utc>) -> Self {
        Self { load, since: at, calls: 0, due: DateTime::UNIX_EPOCH }
    }

    pub fn begin_call(&mut self, at: DateTime<Utc>) {
        (self.calls, self.due) = (self.calls + 1, at + LONGEST_CALL);
    }

    pub fn end_call(&mut self, at: DateTime<Utc>) {
        self.due = at + TimeDelta::seconds(2_i64.saturating_pow(self.calls).min(LONGEST_PAUSE));
    }

    pub fn is_wanted(&self, now: DateTime<Utc>) -> bool {
        now - self.since < PATIENCE
    }
}
