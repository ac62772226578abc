//! Reads ahead for votes where the first rows settle nothing. That costs far less than cleaning under a wrong guess.

use trommel_formats::{Batch, Cell};

use crate::{
    Consumer, Plan, Reading, Stretch, Votes,
    coercer::Pass,
    plan::Source,
    votes::{Ballot, Question},
};

impl Plan<'_> {
    /// As [`guess`](Self::guess), but from as much of the body as it takes to settle the doubts of the first rows.
    pub fn canvass(&self, threads: usize) -> Vec<Reading> {
        let election = &self.account.election;
        let open = election.open_questions(&self.first_votes);
        if open.is_empty() {
            return self.guess.clone();
        }
        let mut votes = self.first_votes.clone();
        let add = |more: Vec<Votes>| {
            votes.iter_mut().zip(&more).for_each(|(sum, more)| sum.merge(more));
            if election.open_questions(&votes).is_empty() { Err(()) } else { Ok(()) }
        };
        // Whatever is wrong with the data will be wrong again when it is cleaned.
        _ = Stretch::whole(&self.layout).read(&self.layout, 256 << 10, threads, &Canvass { plan: self, open }, add);
        election.settle(&votes)
    }
}

struct Canvass<'a> {
    plan: &'a Plan<'a>,
    open: Vec<Question>,
}

impl Consumer for Canvass<'_> {
    type Part<'a>
        = (&'a Self, Vec<Votes>)
    where
        Self: 'a;
    type Made = Vec<Votes>;

    fn begin(&self, _: usize) -> Self::Part<'_> {
        (self, vec![Votes::default(); self.plan.coercers.len()])
    }

    fn take((Self { plan, open }, votes): &mut Self::Part<'_>, batch: &mut Batch) {
        let (mut findings, mut scratch) = (Vec::new(), String::new());
        for (column, franchise) in plan.account.election.0.iter().enumerate() {
            let is_asked = franchise.question.is_some_and(|question| open.contains(&question));
            let (Source::Field(field), true) = (&plan.sources[column], is_asked) else { continue };
            let ballot = Ballot { declared: franchise.declared, reading: plan.guess[column], votes: votes[column] };
            let mut pass = Pass {
                text: &mut batch.text,
                column,
                ballot,
                nulls: 0,
                findings: &mut findings,
                scratch: &mut scratch,
            };
            let cells = batch.cells.chunks_exact_mut(batch.width).map(|row: &mut [Cell]| &mut row[*field]);
            plan.coercers[column].coerce(cells, &mut pass);
            votes[column] = pass.ballot.votes;
        }
    }

    fn end(&self, (_, votes): Self::Part<'_>) -> Vec<Votes> {
        votes
    }
}
