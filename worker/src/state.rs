//! A load's progress, and what follows from it.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use serde::{Deserialize, Serialize};
use trommel_formats::Error;
use trommel_report::{Code, DatasetReport};

use crate::{
    ChunkJob, ChunkResult, Load, Opened,
    open::Closed,
    survey::{Cut, Survey, Tries},
};

/// A job whose result goes into the [`State`]. The third kind, [`reduce`](crate::Worker::reduce), takes the state.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Open {
        uploads: Range<usize>,
    },
    Chunk(ChunkJob),
    /// Opens again, whole, an upload in which a chunk met a column that the plan did not have.
    Uncut {
        upload: usize,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobResult {
    Opened(Opened),
    Chunk(Box<ChunkResult>),
    Uncut(Opened),
    /// These uploads are to be opened one by one, to find out which of them cannot be.
    Scattered(Range<usize>),
}

impl Job {
    /// What stands for the result of a job that cannot be done. It holds one upload at most.
    pub fn given_up(&self, load: &Load, cause: &str) -> JobResult {
        let error = Error::new(Code::Unreadable, cause);
        let held = |upload: usize| {
            let report = DatasetReport::unread(&load.uploads[upload].source, "", error.clone().into());
            let mut opened = Opened { uploads: upload..upload + 1, ..Opened::default() };
            opened.found.datasets.push(Closed::held(report));
            opened
        };
        match self {
            Self::Open { uploads } if uploads.len() > 1 => JobResult::Scattered(uploads.clone()),
            Self::Open { uploads } => JobResult::Opened(held(uploads.start)),
            Self::Uncut { upload } => JobResult::Uncut(held(*upload)),
            Self::Chunk(job) => JobResult::Chunk(Box::new(ChunkResult::unread(job, error))),
        }
    }
}

/// The results so far. Neither their order nor repeats change what the load comes to.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// By their first upload.
    pub(crate) opened: BTreeMap<usize, Opened>,
    pub(crate) tries: BTreeMap<usize, Tries>,
    /// The batches that were scattered, by their first upload.
    scattered: BTreeSet<usize>,
}

impl State {
    pub fn record(&mut self, result: JobResult) {
        match result {
            JobResult::Opened(opened) => _ = self.opened.entry(opened.uploads.start).or_insert(opened),
            JobResult::Uncut(whole) => {
                if self.opened.get(&whole.uploads.start).is_none_or(|opened| opened.cut.is_some()) {
                    self.opened.insert(whole.uploads.start, whole);
                }
            }
            JobResult::Chunk(result) => {
                let tries = self.tries.entry(result.job.upload).or_default().entry(result.job.chunk).or_default();
                if tries.iter().all(|earlier| earlier.job != result.job) {
                    // Of two tries from one start, the one that could read its upload counts, whichever came first.
                    let sound = tries.iter().filter(|earlier| earlier.counts.is_ok()).count();
                    tries.insert(if result.counts.is_ok() { sound } else { tries.len() }, *result);
                }
            }
            JobResult::Scattered(uploads) => _ = self.scattered.insert(uploads.start),
        }
    }

    /// The jobs whose results are wanted now, repairs included. When there are none, the load can be reduced.
    pub fn next_jobs(&self, load: &Load) -> Vec<Job> {
        let wanted = |uploads: Range<usize>| match self.opened.get(&uploads.start).map(|opened| opened.cut.as_deref()) {
            None => vec![Job::Open { uploads }],
            Some(cut) => match cut.map(|cut| self.survey(cut)) {
                Some(Survey::Waiting(jobs)) => jobs.into_iter().map(Job::Chunk).collect(),
                Some(Survey::Broken(error)) if error.wants_thorough_look() => {
                    vec![Job::Uncut { upload: uploads.start }]
                }
                _ => Vec::new(),
            },
        };
        let unless_scattered = |batch: Range<usize>| {
            let step = if self.scattered.contains(&batch.start) { 1 } else { batch.len() };
            batch.step_by(step).map(move |first| first..first + step)
        };
        load.batches().into_iter().flat_map(unless_scattered).flat_map(wanted).collect()
    }

    pub(crate) fn survey(&self, cut: &Cut) -> Survey<'_> {
        static NONE: Tries = Tries::new();
        cut.survey(self.tries.get(&cut.upload).unwrap_or(&NONE))
    }

    /// How many chunks have run, and how many times one has run again.
    pub fn chunks_and_repairs(&self) -> (u64, u64) {
        let tries = self.tries.values().flat_map(BTreeMap::values);
        let repairs = |tries: &Vec<ChunkResult>| {
            let scouts = tries.iter().filter(|result| result.job.is_scout).count();
            (scouts.saturating_sub(1) + (tries.len() - scouts).saturating_sub(1)) as u64
        };
        (tries.clone().count() as u64, tries.map(repairs).sum())
    }
}
