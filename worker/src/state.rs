//! A load's progress, and what follows from it.

use std::{collections::BTreeMap, ops::Range};

use serde::{Deserialize, Serialize};

use crate::{
    ChunkJob, ChunkResult, Load, Opened,
    survey::{Cut, Survey, Tries},
};

/// A job whose result goes into the [`State`]. The third kind, [`reduce`](crate::Worker::reduce), takes the state.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Open { uploads: Range<usize> },
    Chunk(ChunkJob),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobResult {
    Opened(Opened),
    Chunk(ChunkResult),
}

/// The results so far. Neither their order nor repeats change what the load comes to.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// By their first upload.
    pub(crate) opened: BTreeMap<usize, Opened>,
    pub(crate) tries: BTreeMap<usize, Tries>,
}

impl State {
    pub fn record(&mut self, result: JobResult) {
        match result {
            JobResult::Opened(opened) => _ = self.opened.entry(opened.uploads.start).or_insert(opened),
            JobResult::Chunk(result) => {
                let tries = self.tries.entry(result.job.upload).or_default().entry(result.job.chunk).or_default();
                if tries.iter().all(|earlier| earlier.job != result.job) {
                    tries.push(result);
                }
            }
        }
    }

    /// The jobs whose results are wanted now, repairs included. When there are none, the load can be reduced.
    pub fn next_jobs(&self, load: &Load) -> Vec<Job> {
        let wanted = |uploads: Range<usize>| match self.opened.get(&uploads.start).map(|opened| opened.cut.as_deref()) {
            None => vec![Job::Open { uploads }],
            Some(cut) => match cut.map(|cut| self.survey(cut)) {
                Some(Survey::Waiting(jobs)) => jobs.into_iter().map(Job::Chunk).collect(),
                _ => Vec::new(),
            },
        };
        load.batches().into_iter().flat_map(wanted).collect()
    }

    pub(crate) fn survey(&self, cut: &Cut) -> Survey<'_> {
        static NONE: Tries = Tries::new();
        cut.survey(self.tries.get(&cut.upload).unwrap_or(&NONE))
    }

    /// How many chunks have run, and how many times one has run again.
    pub fn chunks_and_repairs(&self) -> (u64, u64) {
        let tries = self.tries.values().flat_map(BTreeMap::values);
        tries.fold((0, 0), |(chunks, repairs), tries| (chunks + 1, repairs + tries.len() as u64 - 1))
    }
}
