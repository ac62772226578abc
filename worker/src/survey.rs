//! Proves the guesses that a cut dataset's chunks made, and says which must run again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trommel_engine::{Account, Counts, Forecast, Plan, Reading, Stretch};
use trommel_formats::{Error, Position, Start};

use crate::{ChunkJob, ChunkResult};

/// After this many tries, a chunk waits for its start to be proven. Repairs from starts that are merely likely run
/// side by side and nearly always hold, but a crafted file could keep them going for a round a chunk.
const HOPEFUL_TRIES: usize = 3;

/// A dataset that is cleaned in chunks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cut {
    pub upload: usize,
    pub account: Account,
    preamble: Counts,
    guess: Vec<Reading>,
    body: Position,
    chunk_size: u64,
    pub chunks: u64,
    /// Whether its rows hold line numbers, which no reducer can shift.
    needs_lines: bool,
    /// Whether its chunks are scouted before they are cleaned. That costs less than cleaning them again for their line
    /// numbers or their readings, and less than a reducer shifting a large log.
    #[serde(default)]
    is_scouted: bool,
}

/// For each chunk, the results of all its tries.
pub(crate) type Tries = BTreeMap<u64, Vec<ChunkResult>>;

pub(crate) enum Survey<'a> {
    Waiting(Vec<ChunkJob>),
    /// The results that count, each with what its line numbers lack, and their sum.
    Proven(Vec<(&'a ChunkResult, u64)>, Box<Counts>),
    Broken(Error),
}

/// A chunk whose start is proven.
#[derive(Clone, Copy)]
struct Link<'a> {
    chunk: u64,
    start: Position,
    tries: &'a [ChunkResult],
}

impl<'a> Link<'a> {
    fn started_right(self) -> impl Iterator<Item = &'a ChunkResult> {
        self.tries.iter().filter(move |result| result.covered.start.offset == self.start.offset)
    }

    fn cleaned(self) -> impl Iterator<Item = &'a ChunkResult> {
        self.started_right().filter(|result| !result.job.is_scout)
    }
}

impl Cut {
    pub fn new(upload: usize, plan: Plan<'_>, forecast: Forecast, preamble: Counts, end: u64, chunk_size: u64) -> Self {
        let (body, needs_lines) = (plan.layout.body, plan.writes_lines());
        let chunks = (end - body.offset).div_ceil(chunk_size);
        let is_scouted = chunks > 1 && (needs_lines || forecast.is_in_doubt || plan.loses_much);
        Self {
            upload,
            account: plan.account,
            preamble,
            guess: forecast.readings,
            body,
            chunk_size,
            chunks,
            needs_lines,
            is_scouted,
        }
    }

    fn offset(&self, chunk: u64) -> u64 {
        if chunk == self.chunks { u64::MAX } else { self.body.offset + chunk * self.chunk_size }
    }

    fn job(&self, chunk: u64, start: Start, readings: &[Reading]) -> ChunkJob {
        let stretch = Stretch { start, stop: self.offset(chunk + 1) };
        ChunkJob { upload: self.upload, chunk, stretch, readings: readings.to_vec(), is_scout: false }
    }

    fn first_try(&self, chunk: u64, start: Start) -> ChunkJob {
        ChunkJob { is_scout: self.is_scouted, ..self.job(chunk, start, &self.guess) }
    }

    /// Boundaries come first: the votes and errors of a chunk that started wrong count for nothing.
    pub fn survey<'a>(&self, tries: &'a Tries) -> Survey<'a> {
        let chain = match self.chain(tries) {
            Ok(chain) => chain,
            Err(survey) => return survey,
        };
        let settled = self.readings(&chain);

        let (mut proven, mut sum, mut jobs) = (Vec::new(), self.preamble.clone(), Vec::new());
        for link @ Link { start, chunk, .. } in chain {
            let is_right = |result: &&ChunkResult| {
                (!self.needs_lines || result.covered.start.line == start.line)
                    && result
                        .counts
                        .as_ref()
                        .map_or(true, |counts| counts.are_indifferent(&result.job.readings, &settled))
            };
            let Some(result) = link.cleaned().find(is_right) else {
                jobs.push(self.job(chunk, Start::At(start), &settled));
                continue;
            };
            let shift = start.line - result.covered.start.line;
            match &result.counts {
                Ok(counts) => sum.merge(counts, shift),
                Err(error) => return broken(error, shift),
            }
            proven.push((result, shift));
        }
        if jobs.is_empty() { Survey::Proven(proven, Box::new(sum)) } else { Survey::Waiting(jobs) }
    }

    /// Until every chunk has been cleaned only scouts vote, so that the jobs which are out stay wanted.
    fn readings(&self, chain: &[Link<'_>]) -> Vec<Reading> {
        let by_scouts = chain.iter().any(|link| link.cleaned().next().is_none());
        let voters = chain.iter().filter_map(|link| {
            link.started_right().find(|result| result.job.is_scout == by_scouts)?.counts.as_ref().ok()
        });
        let mut sum = self.preamble.clone();
        voters.for_each(|counts| sum.merge(counts, 0));
        self.account.election.settle(&sum.votes)
    }

    /// The first chunk starts right. If each starts where the one before ended, all do.
    fn chain<'a>(&self, tries: &'a Tries) -> Result<Vec<Link<'a>>, Survey<'a>> {
        let (mut chain, mut jobs) = (Vec::new(), Vec::new());
        // Proven while there are no jobs; after that only likely, or unknown.
        let mut next = Some(self.body);
        for chunk in 0..self.chunks {
            if next.is_some_and(|next| next.offset >= self.offset(chunk + 1)) {
                continue;
            }
            let results = tries.get(&chunk).map_or(&[][..], Vec::as_slice);
            let is_proven = jobs.is_empty();
            let linked = next.and_then(|next| {
                Some((next, results.iter().find(|result| result.covered.start.offset == next.offset)?))
            });
            if let Some((start, result)) = linked.filter(|_| is_proven) {
                let shift = start.line - result.covered.start.line;
                result.counts.as_ref().map_err(|error| broken(error, shift))?;
                chain.push(Link { chunk, start, tries: results });
                next = Some(Position { line: result.covered.end.line + shift, ..result.covered.end });
                continue;
            }
            // A guess counts its lines from 0, so that it is the same job whenever it is asked for.
            let counted_from_here = |offset| Position { offset, line: 0 };
            match next {
                _ if linked.is_some() => {}
                _ if chunk == 0 => jobs.push(self.first_try(0, Start::At(self.body))),
                _ if results.is_empty() => {
                    jobs.push(self.first_try(chunk, Start::Near(counted_from_here(self.offset(chunk)))))
                }
                Some(next) if is_proven || results.len() < HOPEFUL_TRIES => {
                    jobs.push(self.first_try(chunk, Start::At(counted_from_here(next.offset))));
                }
                _ => {}
            }
            let likeliest = linked.map(|(_, result)| result).or(results.last());
            next = likeliest.filter(|result| result.counts.is_ok()).map(|result| result.covered.end);
        }
        if jobs.is_empty() { Ok(chain) } else { Err(Survey::Waiting(jobs)) }
    }
}

fn broken<'a>(error: &Error, shift: u64) -> Survey<'a> {
    Survey::Broken(Error { line: error.line.map(|line| line + shift), ..error.clone() })
}
