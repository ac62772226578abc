//! What the ledger says of a load as a whole, in the order that it comes to say it. Each is written once.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use trommel_report::{Report, Status};
use trommel_transport::Location;

use super::LoadId;
use crate::{Load, Manifest, Upload};

pub trait Record: Serialize + DeserializeOwned {
    const FILE: &str;
}

/// Marks a load as open, and its output prefix as taken.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub out: Location,
}

/// A load that has been accepted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub id: LoadId,
    /// A fingerprint of what was asked for, to tell a repeat from another use of the id.
    pub request: String,
    pub out: Location,
    pub load: Load,
    /// The feed that started it, or the load that it retries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feed: Option<String>,
    /// Uploads that are held without being read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub duplicates: Vec<Duplicate>,
}

/// An upload that its feed has had before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Duplicate {
    pub upload: Upload,
    /// The name that it had then.
    pub original: String,
}

impl Order {
    pub fn uploads(&self) -> usize {
        self.load.uploads.len() + self.duplicates.len()
    }
}

/// What is to become of a load. No file has its final name before this.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Commit(Box<Manifest>),
    Cancelled,
    Failed(String),
}

/// Whether a committed load's files all took their names. Only then may the report follow.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seal {
    Whole,
    Broken(String),
}

/// Nothing more will happen to the load, and its scratch objects may go.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ending {
    pub out: Location,
    pub uploads: usize,
    pub submitted: DateTime<Utc>,
    pub ended: DateTime<Utc>,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Outcome {
    Done { status: Status, rows: u64, held: usize },
    Cancelled,
    Failed { error: String },
}

impl Outcome {
    /// In one word.
    pub fn name(&self) -> String {
        match self {
            Self::Done { status, .. } => status.to_string(),
            Self::Cancelled => "cancelled".into(),
            Self::Failed { .. } => "failed".into(),
        }
    }

    pub fn of(report: &Report) -> Self {
        Self::Done {
            status: report.status,
            rows: report.tables.values().map(|table| table.rows).sum(),
            held: report.datasets.iter().filter(|dataset| dataset.status == Status::Held).count(),
        }
    }
}

impl Verdict {
    /// How the load ends, unless it has files to publish first.
    pub fn outcome(&self) -> Option<Outcome> {
        match self {
            Self::Commit(_) => None,
            Self::Cancelled => Some(Outcome::Cancelled),
            Self::Failed(error) => Some(Outcome::Failed { error: error.clone() }),
        }
    }
}

impl Record for Order {
    const FILE: &str = "order.json";
}

impl Record for Verdict {
    const FILE: &str = "verdict.json";
}

impl Record for Seal {
    const FILE: &str = "seal.json";
}

impl Record for Ending {
    const FILE: &str = "ending.json";
}
