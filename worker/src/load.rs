//! What a load is: everything that its jobs need to know, fixed before the first one runs.

use std::{collections::BTreeSet, ops::Range};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use trommel_engine::{Program, write::OutputFormat};
use trommel_rules::{ReadSettings, Rules, RulesError, RulesFile};
use trommel_transport::Object;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Load {
    pub id: String,
    pub started: DateTime<Utc>,
    pub rules: Vec<RulesFile>,
    pub flags: ReadSettings,
    /// In the order that their rows take.
    pub uploads: Vec<Upload>,
    pub options: Options,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upload {
    /// Its name in the report.
    pub source: String,
    pub object: Object,
    /// The only datasets to load, for an upload whose others have been.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub datasets: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub format: OutputFormat,
    /// Uploads larger than this are cut, if they can be.
    pub chunk_size: Option<u64>,
    pub part_size: Option<u64>,
    pub strict: bool,
    pub dry_run: bool,
    /// For a retry, the rule sets that earlier loads gave a dataset, and that so are no longer `required`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub satisfied: BTreeSet<String>,
}

impl Options {
    /// The name of a table's file, or of one of its parts, counted from 0.
    pub fn path(&self, table: &str, part: usize) -> String {
        match self.part_size {
            Some(_) => format!("{table}/part-{:05}.{}", part + 1, self.format),
            None => format!("{table}.{}", self.format),
        }
    }

    /// The most that adjacent segments are joined to. Parts are packed from pieces of this size, so they come out
    /// nearly full.
    pub(crate) fn grain(&self) -> u64 {
        self.part_size.map_or(u64::MAX, |part_size| (part_size / 8).max(1))
    }

    /// `best` is the size that suits the table or the format.
    pub(crate) fn block_size(&self, best: usize) -> usize {
        self.grain().min(best as u64) as usize
    }
}

impl Load {
    /// One open job takes uploads up to this size in all, and this many.
    const BATCH_BYTES: u64 = 64 << 20;
    const BATCH_UPLOADS: usize = 1000;

    pub fn compile(&self) -> Result<Program, RulesError> {
        Program::new(Rules::parse(&self.rules, &self.flags)?, self.options.format)
    }

    /// The uploads of each open job. One that may be cut has a job to itself.
    pub fn batches(&self) -> Vec<Range<usize>> {
        let bytes = self.options.chunk_size.unwrap_or(Self::BATCH_BYTES);
        self.runs(0..self.uploads.len(), bytes, Self::BATCH_UPLOADS)
    }

    /// Splits uploads into runs of at most so many bytes and uploads. A larger upload is a run of its own.
    pub(crate) fn runs(&self, uploads: Range<usize>, most_bytes: u64, most_uploads: usize) -> Vec<Range<usize>> {
        let (mut runs, mut bytes): (Vec<Range<usize>>, u64) = (Vec::new(), 0);
        for upload in uploads {
            let size = self.uploads[upload].object.size;
            bytes += size;
            match runs.last_mut().filter(|run| bytes <= most_bytes && run.len() < most_uploads) {
                Some(run) => run.end += 1,
                None => {
                    runs.push(upload..upload + 1);
                    bytes = size;
                }
            }
        }
        runs
    }
}
