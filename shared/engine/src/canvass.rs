//! Reads ahead without cleaning: for votes where the first rows settle nothing, and for where lines start. That costs
//! far less than cleaning under a wrong guess.

use std::convert::Infallible;

use trommel_formats::{Batch, Error};

use crate::{BLOCK_SIZE, Consumer, Counts, Covered, Plan, Reading, Stretch, Votes, poll::Poll};

impl Plan<'_> {
    /// Reads the body up to `stop`, or until the doubts of the first rows are settled. Gives the likeliest readings,
    /// and whether any doubt is left.
    pub fn canvass(&self, stop: u64, threads: usize) -> (Vec<Reading>, bool) {
        let election = &self.account.election;
        let is_in_doubt = |votes: &[Votes]| !election.open_questions(votes).is_empty();
        if !is_in_doubt(&self.first_votes) {
            return (self.guess.clone(), false);
        }
        let mut votes = self.first_votes.clone();
        let add = |more: Vec<Votes>| {
            Votes::merge_all(&mut votes, &more);
            if is_in_doubt(&votes) { Ok(()) } else { Err(()) }
        };
        // Whatever is wrong with the data will be wrong again when it is cleaned.
        _ = Stretch { stop, ..Stretch::whole(&self.layout) }.read(&self.layout, BLOCK_SIZE, threads, &self.poll(), add);
        (election.settle(&votes), is_in_doubt(&votes))
    }

    /// Where the stretch starts and ends, and no counts but votes: those of the first rows, and its own on their doubts.
    pub fn scout(&self, stretch: Stretch, threads: usize) -> (Covered, Result<Counts, Error>) {
        let mut votes = self.first_votes.clone();
        let add = |more: Vec<Votes>| {
            Votes::merge_all(&mut votes, &more);
            Ok::<_, Infallible>(())
        };
        let Ok((covered, error)) = stretch.read(&self.layout, BLOCK_SIZE, threads, &self.poll(), add);
        (covered, error.map_or_else(|| Ok(Counts { votes, ..self.no_counts() }), Err))
    }

    fn poll(&self) -> Poll<'_> {
        let election = &self.account.election;
        let open = election.open_questions(&self.first_votes);
        let is_open = |column: usize, _| election.0[column].question.is_some_and(|question| open.contains(&question));
        Poll::new(self.coercers, &self.sources, election, is_open).reading(&self.guess)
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
