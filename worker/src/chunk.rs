//! The chunk job: cleans the records that start in a range, and says where they really started and ended.

use std::{io, ops::Range};

use serde::{Deserialize, Serialize};
use trommel_engine::{Counts, Covered, Reading, Stretch};
use trommel_formats::{Error, Start};
use trommel_report::Code;

use crate::{Scratch, Worker, scratch::Piece, sink::Spooled};

/// A range and what is assumed of it. A repair assumes something else, and so is another job.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ChunkJob {
    pub upload: usize,
    pub chunk: u64,
    pub(crate) stretch: Stretch,
    pub(crate) readings: Vec<Reading>,
    /// A scout writes nothing. It finds where its chunk starts and ends, and takes its votes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_scout: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChunkResult {
    pub job: ChunkJob,
    pub(crate) covered: Covered,
    /// Neither means anything until the start is proven.
    pub(crate) counts: Result<Counts, Error>,
    pub(crate) pieces: Vec<Piece>,
}

impl ChunkResult {
    /// For a job that could read nothing of its stretch.
    pub(crate) fn unread(job: &ChunkJob, error: Error) -> Self {
        let (Start::At(start) | Start::Near(start)) = job.stretch.start;
        Self { job: job.clone(), covered: Covered { start, end: start }, counts: Err(error), pieces: Vec::new() }
    }
}

impl Worker<'_> {
    pub(crate) fn chunk(&mut self, job: &ChunkJob, scratch: &mut Scratch) -> io::Result<ChunkResult> {
        let known = self.last_plan.take().filter(|(upload, _)| *upload == job.upload);
        let plan = match known.map_or_else(|| self.plan_lines(&self.load.uploads[job.upload]), |(_, plan)| Ok(plan)) {
            Ok(plan) => plan,
            // It opened before, so it has since changed or gone.
            Err(report) => {
                let problem = report.and_then(|report| report.problems.into_iter().next());
                let cause = problem.map_or("it no longer opens".into(), |problem| problem.message);
                return Ok(ChunkResult::unread(job, Error::new(Code::Unreadable, cause)));
            }
        };
        let (Start::At(start) | Start::Near(start)) = job.stretch.start;
        // A line has a byte at least.
        let is_inside =
            |body: Range<u64>| (body.start..=body.end).contains(&start.offset) && start.line <= body.end + 1;
        if job.readings.len() != plan.guess.len() || !plan.layout.extent().is_some_and(is_inside) {
            return Ok(ChunkResult::unread(job, Error::new(Code::Unreadable, "a job for it does not fit it")));
        }
        let mut sink = Spooled::new(self.program, &self.load.options, scratch);
        let (covered, counts) = match job.is_scout {
            true => plan.scout(job.stretch, self.threads),
            false => self.clean(&plan, job.stretch, &job.readings, self.threads, &mut sink)?,
        };
        self.last_plan = Some((job.upload, plan));
        Ok(ChunkResult { job: job.clone(), covered, counts, pieces: sink.pieces })
    }
}
