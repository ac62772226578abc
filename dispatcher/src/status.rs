//! What a client is told of a load.

use std::{collections::BTreeMap, sync::Arc};

use chrono::{DateTime, Utc};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
use trommel_transport::Location;
use trommel_worker::fleet::{Ending, LoadId, Order, Outcome};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoadStatus {
    pub id: LoadId,
    pub out: Location,
    pub uploads: usize,
    pub submitted: DateTime<Utc>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended: Option<DateTime<Utc>>,
    #[serde(flatten)]
    pub stage: Stage,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Stage {
    Ended(Outcome),
    Running(Progress),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(tag = "state", rename = "running")]
pub struct Progress {
    pub jobs_done: usize,
    /// Of those known so far. Opening an upload, or proving its chunks, may call for more.
    pub jobs_left: usize,
    /// What last held the load up, until it moves again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
}

impl LoadStatus {
    pub(crate) fn running(order @ Order { id, out, load, .. }: &Order, progress: Progress) -> Self {
        let (uploads, submitted) = (order.uploads(), load.started);
        Self { id: id.clone(), out: out.clone(), uploads, submitted, ended: None, stage: Stage::Running(progress) }
    }

    pub(crate) fn ended(id: &LoadId, Ending { out, uploads, submitted, ended, outcome }: Ending) -> Self {
        Self { id: id.clone(), out, uploads, submitted, ended: Some(ended), stage: Stage::Ended(outcome) }
    }
}

/// Where the reconciler posts the open loads' progress, for the desk to read.
#[derive(Clone, Default)]
pub struct Board(Arc<Mutex<BTreeMap<LoadId, LoadStatus>>>);

impl Board {
    pub(crate) fn loads(&self) -> MutexGuard<'_, BTreeMap<LoadId, LoadStatus>> {
        self.0.lock()
    }
}
