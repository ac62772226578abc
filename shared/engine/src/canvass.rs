//! Reads ahead without cleaning: for votes where the first rows settle nothing, and for where lines start. That costs
//! far less than cleaning under a wrong guess.

use std::convert::Infallible;

use trommel_formats::{Batch, Error};

use crate::{BLOCK_SIZE, Consumer, Counts, Covered, Plan, Reading, Stretch, Votes, poll::Poll, votes::Question};

/// The likeliest readings.
pub struct Forecast {
    pub readings: Vec<Reading>,
    /// Whether some value waits on a question that nobody has voted on.
    pub is_in_doubt: bool,
}

impl Plan<'_> {
    /// Reads the body up to `stop`, or until the doubts of the first rows are settled.
    pub fn canvass(&self, stop: u64, threads: usize) -> Forecast {
        let election = &self.account.election;
        let open = election.open_questions(&self.first_votes);
        if open.is_empty() {
            return Forecast { readings: self.guess.clone(), is_in_doubt: false };
        }
        let (mut votes, poll) = (self.first_votes.clone(), self.poll(|question| open.contains(&question)));
        let is_in_doubt = |votes: &[Votes]| !election.open_questions(votes).is_empty();
        let add = |more: Vec<Votes>| {
            Votes::merge_all(&mut votes, &more);
            if is_in_doubt(&votes) { Ok(()) } else { Err(()) }
        };
        // Whatever is wrong with the data will be wrong again when it is cleaned.
        _ = Stretch { stop, ..Stretch::whole(&self.layout) }.read(&self.layout, BLOCK_SIZE, threads, &poll, add);
        Forecast { readings: election.settle(&votes), is_in_doubt: is_in_doubt(&votes) }
    }

    /// Where the stretch starts and ends, and no counts but its votes.
    pub fn scout(&self, stretch: Stretch, threads: usize) -> (Covered, Result<Counts, Error>) {
        let mut counts = self.no_counts();
        let add = |votes: Vec<Votes>| {
            Votes::merge_all(&mut counts.votes, &votes);
            Ok::<_, Infallible>(())
        };
        let Ok((covered, error)) = stretch.read(&self.layout, BLOCK_SIZE, threads, &self.poll(|_| true), add);
        (covered, error.map_or(Ok(counts), Err))
    }

    fn poll(&self, is_asked: impl Fn(Question) -> bool) -> Poll<'_> {
        let election = &self.account.election;
        let votes = |column: usize, _| election.0[column].question.is_some_and(&is_asked);
        Poll::new(self.coercers, &self.sources, election, votes).reading(&self.guess)
    }
}

impl Consumer for Poll<'_> {
    type Part<'a>
        = (&'a Self, Vec<Votes>)
    where
        Self: 'a;
    type Made = Vec<Votes>;

    fn begin(&self, _: usize) -> Self::Part<'_> {
        (self, self.no_votes())
    }

    fn take((poll, votes): &mut Self::Part<'_>, batch: &mut Batch) {
        Votes::merge_all(votes, &poll.ask(&mut batch.text, batch.cells.chunks_exact(batch.width.max(1))).votes);
    }

    fn end(&self, (_, votes): Self::Part<'_>) -> Vec<Votes> {
        votes
    }
}
