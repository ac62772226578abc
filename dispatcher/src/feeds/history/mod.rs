//! What a journal's entries add up to. It is a pure function of them, and every part of it is bounded: by the rules,
//! by what is under the watched prefix, or by time.

mod announcement;
mod concerns;
mod drift;
#[cfg(test)]
mod tests;
mod totals;
mod uploads;

use std::collections::{BTreeMap, VecDeque};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use trommel_report::Status;
use trommel_rules::RulesFile;
use trommel_worker::fleet::{Counts, LoadId, Outcome};

use self::{announcement::Announcement, concerns::Concerns, drift::Headers, uploads::Uploads};
pub use self::{
    concerns::{Hold, Loss},
    drift::Drift,
    totals::Totals,
};
use super::entry::{Cause, End, Entry, Event, Start};
use crate::{LoadStatus, Progress, Stage};

const RECENT_LOADS: usize = 50;
/// Enough to outlast the reminders that slower dispatchers write of loads already recorded.
const RECORDED_LOADS: usize = 2000;
/// How long a loss or a drift is reported.
const NEWS: TimeDelta = TimeDelta::days(1);
/// How long what no one attends to is reported, or announced.
const PATIENCE: TimeDelta = TimeDelta::days(30);
/// How long what is gone is remembered.
const MEMORY: TimeDelta = TimeDelta::days(90);

#[derive(Default, Serialize, Deserialize)]
pub struct History {
    pub began: Option<DateTime<Utc>>,
    /// When the schedule was last served.
    pub served: Option<DateTime<Utc>>,
    pub rules: Vec<RulesFile>,
    pub uploads: Uploads,
    /// The feed's own loads that have not ended.
    pub open: BTreeMap<LoadId, Open>,
    /// The names, in order, that each reload takes, until it is done or cancelled.
    reloading: BTreeMap<LoadId, Vec<String>>,
    /// Each with when it was submitted, since an id can be used again once its records are removed.
    recorded: VecDeque<(LoadId, DateTime<Utc>)>,
    /// The newest first.
    pub recent: VecDeque<FeedLoad>,
    pub last_success: Option<DateTime<Utc>>,
    pub concerns: Concerns,
    pub headers: Headers,
    pub outbox: BTreeMap<LoadId, Announcement>,
    pub totals: Totals,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Open {
    pub entry: u64,
    pub uploads: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeedLoad {
    pub status: LoadStatus,
    /// All zero unless it is done.
    pub counts: Counts,
    /// The rule sets whose header it changed.
    pub drifted: Vec<String>,
}

impl History {
    pub fn apply(&mut self, number: u64, Entry { at, event, .. }: Entry) {
        match event {
            Event::Skipped(arrivals) => {
                arrivals.into_iter().for_each(|arrival| self.uploads.insert(arrival, number, at))
            }
            Event::Began => (self.began, self.served) = (Some(at), Some(at)),
            Event::Rules(rules) => self.rules = rules,
            Event::Started(start) => self.start(*start, number, at),
            Event::Idle(listed) => self.served = Some(listed),
            Event::Ended(end) => self.end(*end, at),
            Event::Calling(load) => self.outbox.get_mut(&load).into_iter().for_each(|it| it.begin_call(at)),
            Event::Called { load, was_heard: true } => _ = self.outbox.remove(&load),
            Event::Called { load, .. } => self.outbox.get_mut(&load).into_iter().for_each(|it| it.end_call(at)),
            Event::Dismissed(load) => {
                self.concerns.dismiss(&load);
                self.headers.dismiss(&load);
                self.reloading.remove(&load.first());
            }
            Event::Missing(sources) => self.uploads.note_missing(sources, at),
        }
    }

    /// Whether it has the ending of a load of this id that was submitted at that time or later.
    pub fn has_recorded(&self, id: &LoadId, since: DateTime<Utc>) -> bool {
        self.recorded.iter().any(|(recorded, submitted)| recorded == id && *submitted >= since)
    }

    /// Whether a reload other than `load` has this upload, or has loaded it since that started.
    pub fn has_reloaded(&self, source: &str, load: &LoadId, started: DateTime<Utc>) -> bool {
        let has = |(id, sources): (&LoadId, &Vec<String>)| {
            *id != load.first() && self.open.contains_key(id) && is_among(sources, source)
        };
        self.reloading.iter().any(has) || self.uploads.get(source).is_some_and(|taken| taken.reloaded > Some(started))
    }

    fn start(&mut self, Start { id, out, arrivals, cause, .. }: Start, number: u64, at: DateTime<Utc>) {
        self.open.insert(id.clone(), Open { entry: number, uploads: arrivals.len() });
        let sources: Vec<String> = arrivals.iter().map(|arrival| arrival.source.clone()).collect();
        if cause == Cause::Reload {
            self.reloading.insert(id.clone(), sources);
        } else {
            self.concerns.supersede(|source| is_among(&sources, source));
        }
        let stage = Stage::Running(Progress::default());
        let status = LoadStatus { id, out, uploads: arrivals.len(), submitted: at, ended: None, stage };
        self.show(FeedLoad { status, counts: Counts::default(), drifted: Vec::new() });
        if let Cause::Schedule(listed) = cause {
            self.served = Some(listed);
        }
        if cause != Cause::Reload {
            arrivals.into_iter().for_each(|arrival| self.uploads.insert(arrival, number, at));
        }
    }

    fn end(&mut self, end: End, at: DateTime<Utc>) {
        let entry = self.open.remove(&end.id).map(|open| open.entry);
        self.end_reload(&end);
        // Its retry may have been recorded first, and has the last word.
        if !self.has_recorded(&end.id.retry(), end.ending.submitted) {
            self.concerns.note_holds(&end, entry, &self.uploads);
        }
        self.concerns.note_losses(&end);
        let drifted = self.headers.compare(&end, entry, &self.uploads);
        self.totals.add(&end);
        let End { id, ending, summary, is_to_announce } = end;
        if matches!(ending.outcome, Outcome::Done { status: Status::Ok | Status::Warn, .. }) {
            self.last_success = self.last_success.max(Some(ending.ended));
        }
        let load = FeedLoad { status: LoadStatus::ended(&id, ending), counts: summary.counts, drifted };
        self.outbox.retain(|_, announcement| at - announcement.since < PATIENCE);
        if is_to_announce {
            self.outbox.insert(id.clone(), Announcement::new(load.clone(), at));
        }
        self.recorded.truncate(RECORDED_LOADS - 1);
        self.recorded.push_front((id, load.status.submitted));
        self.show(load);
    }

    /// A reload answers for its uploads only once it has loaded. Until it is cancelled, a retry may yet do that.
    fn end_reload(&mut self, End { id, ending, summary, .. }: &End) {
        let has_loaded = matches!(ending.outcome, Outcome::Done { .. }) && !summary.is_void;
        if (has_loaded || ending.outcome == Outcome::Cancelled)
            && let Some(sources) = self.reloading.remove(&id.first()).filter(|_| has_loaded)
        {
            sources.iter().for_each(|source| self.uploads.note_reloaded(source, ending.submitted));
            self.concerns.supersede(|source| is_among(&sources, source));
            self.concerns.release(&self.uploads.entries_not_reloaded());
        }
    }

    fn show(&mut self, load: FeedLoad) {
        self.recent.retain(|shown| shown.status.id != load.status.id);
        let place = self.recent.partition_point(|shown| shown.status.submitted > load.status.submitted);
        self.recent.insert(place, load);
        self.recent.truncate(RECENT_LOADS);
    }
}

fn is_among(sorted: &[String], source: &str) -> bool {
    sorted.binary_search_by(|other| other.as_str().cmp(source)).is_ok()
}
