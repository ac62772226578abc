//! What a journal can say.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use trommel_rules::RulesFile;
use trommel_transport::{Location, Object};
use trommel_worker::{
    Load, Options, Upload,
    fleet::{Duplicate, Ending, LoadId, Order, Summary},
};

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub at: DateTime<Utc>,
    /// Keeps two dispatchers that write the same at the same time from both believing that they came first.
    pub nonce: String,
    pub event: Event,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// These were there before the feed began, and are not to load.
    Skipped(Vec<Arrival>),
    Began,
    /// These are sound, and stay in force if later ones are not.
    Rules(Vec<RulesFile>),
    /// The entry is the load: whoever reads it can write its order.
    Started(Box<Start>),
    /// The listing that began then served the schedule, and found nothing new.
    Idle(DateTime<Utc>),
    Ended(Box<End>),
    /// The writer is about to announce the load, so no one else need.
    Calling(LoadId),
    Called {
        load: LoadId,
        was_heard: bool,
    },
    Dismissed(LoadId),
    /// Of the uploads that the feed knows, just these are no longer there.
    Missing(Vec<String>),
}

/// One version of one object under the watched prefix.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arrival {
    pub source: String,
    pub size: u64,
    pub version: String,
    pub written: DateTime<Utc>,
    /// The upload that it is held as a duplicate of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Start {
    pub id: LoadId,
    pub watch: Location,
    pub out: Location,
    pub rules: Vec<RulesFile>,
    pub options: Options,
    pub arrivals: Vec<Arrival>,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Arrival,
    /// As [`Event::Idle`], but these were the last that the listing found.
    Schedule(DateTime<Utc>),
    Reload,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct End {
    pub id: LoadId,
    pub ending: Ending,
    pub summary: Summary,
    pub is_to_announce: bool,
}

impl Start {
    pub fn into_order(self, feed: &str, started: DateTime<Utc>) -> Order {
        let Self { id, watch, out, rules, options, arrivals, .. } = self;
        let (mut uploads, mut duplicates) = (Vec::new(), Vec::new());
        for Arrival { source, size, version, original, .. } in arrivals {
            let upload =
                Upload { object: Object { location: watch.join(&source), size, version }, source, datasets: None };
            match original {
                Some(original) => duplicates.push(Duplicate { upload, original }),
                None => uploads.push(upload),
            }
        }
        let load = Load { id: id.to_string(), started, rules, flags: Default::default(), uploads, options };
        Order { id, request: format!("feed {feed}"), out, load, feed: Some(feed.into()), duplicates }
    }
}
