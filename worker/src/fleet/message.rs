//! What travels through the broker. Any message may be lost, repeated or late.

use std::fmt;

use serde::{Deserialize, Serialize};
use trommel_transport::fingerprint;

use super::{LoadId, encode};
use crate::Job;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Job(Job),
    /// Merges the results, commits and publishes.
    Reduce,
}

impl Work {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Job(Job::Open { .. } | Job::Uncut { .. }) => "open",
            Self::Job(Job::Chunk(job)) if job.is_scout => "scout",
            Self::Job(Job::Chunk(_)) => "chunk",
            Self::Reduce => "reduce",
        }
    }
}

/// Its name in the ledger. A repair assumes something else, and so has a name of its own.
impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind())?;
        match self {
            Self::Job(Job::Open { uploads }) => write!(f, "-{}-{}", uploads.start, uploads.end),
            Self::Job(Job::Uncut { upload }) => write!(f, "-{upload}-uncut"),
            Self::Job(Job::Chunk(job)) => write!(f, "-{}-{}-{}", job.upload, job.chunk, fingerprint(encode(job))),
            Self::Reduce => Ok(()),
        }
    }
}

/// Asks for one attempt at some work. Whoever records the attempt's start makes it; anyone else drops the message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub load: LoadId,
    pub work: Work,
    /// From 1.
    pub attempt: u32,
    /// How often the worker is to show that it lives.
    pub beat_millis: u64,
}

/// Says that an attempt is over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hint {
    pub load: LoadId,
    pub work: Work,
}
