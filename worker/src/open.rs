//! The open job: matches each of its uploads to the rules, and cleans all that are not to be cut.

use std::{io, ops::Range};

mod upload;

use serde::{Deserialize, Serialize};
use trommel_engine::{Account, Counts, ordered, write::Segment};
use trommel_formats::Error;
use trommel_report::{DatasetReport, Status, Tally};

use crate::{
    Asked, Scratch, Upload, Worker, early,
    scratch::Piece,
    sink::{Buffered, Sink, Spooled, Undo, Written},
    survey::Cut,
};

/// Uploads up to this size are cleaned side by side, each on one thread. Larger ones take all threads in turn.
pub const SMALL_UPLOAD: u64 = 1 << 20;
/// How much a run of them may come to in memory. Compressed ones can be a thousand times their size.
const MOST_KEPT: usize = 32 << 20;
/// How much of an upload is read for votes while all of its chunks wait.
const LONGEST_CANVASS: u64 = 8 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Opened {
    pub(crate) uploads: Range<usize>,
    pub(crate) found: Found,
    pub(crate) pieces: Vec<Piece>,
    /// The job's only upload, if it is left to chunk jobs.
    pub(crate) cut: Option<Box<Cut>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Found {
    pub datasets: Vec<Closed>,
    pub ignored: Vec<String>,
}

/// A dataset that has been judged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Closed {
    pub report: DatasetReport,
    /// Its table and what it adds to it, unless it is held.
    pub loaded: Option<(usize, Tally)>,
}

impl Closed {
    /// `parts` has the number of data records in each part of the same text.
    pub fn new(account: Account, counts: Counts, parts: &[u64], worker: &Worker<'_>) -> Self {
        let table = account.table;
        let report = account.close(&worker.program.rules, &counts, parts, worker.load.options.strict);
        Self { loaded: (report.status != Status::Held).then_some((table, counts.tally)), report }
    }

    pub fn held(report: DatasetReport) -> Self {
        Self { report, loaded: None }
    }

    /// A dataset that broke off. What was read of it depends on how it was cut, so none of that counts.
    pub fn broken(report: &DatasetReport, error: Error) -> Self {
        let mut report = DatasetReport { problems: Vec::new(), ..report.clone() };
        report.raise(error.into());
        Self::held(report)
    }
}

impl Found {
    fn extend(&mut self, later: Self) {
        self.datasets.extend(later.datasets);
        self.ignored.extend(later.ignored);
    }
}

/// What a thread made of a run of uploads.
enum Step {
    Done(Found, Vec<Written<Segment>>),
    /// This upload is too large to be cleaned in memory.
    Deferred(usize, Asked),
}

impl Worker<'_> {
    pub(crate) fn open(&self, uploads: Range<usize>, scratch: &mut Scratch) -> io::Result<Opened> {
        let mut sink = Spooled::new(self.program, &self.load.options, scratch);
        match self.cut(uploads.start, &mut sink)? {
            Some(cut) => Ok(Opened { uploads, found: Found::default(), pieces: sink.pieces, cut: Some(Box::new(cut)) }),
            None => self.open_whole(uploads, scratch),
        }
    }

    pub(crate) fn open_whole(&self, uploads: Range<usize>, scratch: &mut Scratch) -> io::Result<Opened> {
        let mut sink = Spooled::new(self.program, &self.load.options, scratch);
        // Enough runs to keep every thread busy, of a size that still makes a good segment.
        let bytes: u64 = self.load.uploads[uploads.clone()].iter().map(|upload| upload.object.size).sum();
        let options = &self.load.options;
        let run_bytes = (bytes / 8).max(SMALL_UPLOAD).min(options.block_size(options.format.block_size()) as u64);
        let mut runs = self.load.runs(uploads.clone(), run_bytes, usize::MAX).into_iter();
        let threads = self.threads.min(runs.len());
        let mut all = Found::default();
        let mut commit = |step| {
            match step {
                Step::Done(found, written) => {
                    all.extend(found);
                    written.into_iter().try_for_each(|written| sink.write(written))?;
                }
                Step::Deferred(upload, content) => {
                    all.extend(self.clean_upload(&self.load.uploads[upload], content, self.threads, &mut sink)?);
                }
            }
            self.inputs.check()
        };
        let work = |run| self.clean_in_memory(run, threads);
        ordered(threads, || Ok(runs.next()), work, |steps: Vec<Step>| steps.into_iter().try_for_each(&mut commit))?;
        Ok(Opened { uploads, found: all, pieces: sink.pieces, cut: None })
    }

    fn cut(&self, upload: usize, sink: &mut Spooled<'_>) -> io::Result<Option<Cut>> {
        let Upload { source, object, .. } = &self.load.uploads[upload];
        let chunk_size =
            self.load.options.chunk_size.filter(|size| object.size > *size && !self.program.rules.ignores(source));
        let Some(chunk_size) = chunk_size else { return Ok(None) };
        let Ok(plan) = self.plan_lines(&self.load.uploads[upload]) else { return Ok(None) };
        let Some(extent) = plan.layout.extent().filter(|extent| !extent.is_empty()) else { return Ok(None) };
        let preamble = self.clean_preamble(&plan, sink)?;
        let forecast = plan.canvass(extent.start + chunk_size.min(LONGEST_CANVASS), self.threads);
        Ok(Some(Cut::new(upload, plan, forecast, preamble, extent.end, chunk_size)))
    }

    fn clean_in_memory(&self, run: Range<usize>, threads: usize) -> Vec<Step> {
        let (mut steps, mut kept) = (Vec::new(), 0);
        let (mut all, mut sink) = (Found::default(), Buffered::default());
        let ask = |position: usize| match &self.load.uploads[position] {
            upload if self.program.rules.ignores(&upload.source) => (position, self.inputs.later(&upload.object)),
            upload => (position, self.inputs.ask(&upload.object)),
        };
        for (position, mut content) in early(run.map(ask), threads) {
            let upload = &self.load.uploads[position];
            let mark = sink.mark();
            kept += sink.renew_allowance();
            if upload.object.size <= SMALL_UPLOAD.min(self.load.options.grain()) && kept < MOST_KEPT {
                if let Ok(found) = self.clean_upload(upload, content, 1, &mut sink) {
                    all.extend(found);
                    continue;
                }
                content = self.inputs.later(&upload.object);
            }
            _ = sink.undo(mark, Undo::Everything);
            steps.push(Step::Done(std::mem::take(&mut all), std::mem::take(&mut sink).seal()));
            steps.push(Step::Deferred(position, content));
        }
        steps.push(Step::Done(all, sink.seal()));
        steps
    }
}
