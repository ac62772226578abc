//! Tries a table's types on some rows, for their votes and faults alone.

use trommel_formats::{Cell, Text};
use trommel_rules::ColumnType;

use crate::{
    Election, Reading, Votes,
    coercer::{Coercer, Finding, Pass},
    program::Source,
    votes::Ballot,
};

pub(crate) struct Poll<'a> {
    voters: Vec<Voter<'a>>,
    columns: usize,
}

struct Voter<'a> {
    column: usize,
    field: usize,
    coercer: &'a Coercer,
    ballot: Ballot,
}

pub(crate) struct Polled {
    pub votes: Vec<Votes>,
    /// The cells that are not null.
    pub filled: usize,
    /// Those of them that are not of their column's type at all.
    pub misfits: usize,
}

impl<'a> Poll<'a> {
    /// Of the typed columns that come straight from a field, asks those that `is_asked` admits by column and field.
    pub fn new(
        coercers: &'a [Coercer],
        sources: &[Source<'_>],
        election: &Election,
        is_asked: impl Fn(usize, usize) -> bool,
    ) -> Self {
        let voter = |(column, coercer): (usize, &'a Coercer)| match sources[column] {
            Source::Field(field) if coercer.column.kind != ColumnType::String && is_asked(column, field) => {
                let ballot = Ballot { declared: election.0[column].declared, ..Ballot::default() };
                Some(Voter { column, field, coercer, ballot })
            }
            _ => None,
        };
        Self { voters: coercers.iter().enumerate().filter_map(voter).collect(), columns: coercers.len() }
    }

    /// No vote depends on a reading, but with one the quick paths take more.
    pub fn reading(mut self, readings: &[Reading]) -> Self {
        self.voters.iter_mut().for_each(|voter| voter.ballot.reading = readings[voter.column]);
        self
    }

    pub fn no_votes(&self) -> Vec<Votes> {
        vec![Votes::default(); self.columns]
    }

    pub fn ask<'c>(&self, text: &mut Text, rows: impl Iterator<Item = &'c [Cell]> + Clone) -> Polled {
        let (mut findings, mut scratch, mut cells) = (Vec::new(), String::new(), Vec::new());
        let (mut votes, mut filled) = (self.no_votes(), 0);
        for &Voter { column, field, coercer, ballot } in &self.voters {
            cells.clear();
            cells.extend(rows.clone().map(|row| row[field]));
            let mut pass = Pass { text, column, ballot, nulls: 0, findings: &mut findings, scratch: &mut scratch };
            coercer.coerce(cells.iter_mut(), &mut pass);
            votes[column] = pass.ballot.votes;
            filled += cells.len() - pass.nulls as usize;
        }
        let is_misfit = |finding: &&Finding| finding.invalid.is_some_and(|(fault, _)| fault.is_misfit());
        Polled { votes, filled, misfits: findings.iter().filter(is_misfit).count() }
    }
}

impl Polled {
    /// For one row: whether no typed cell fits, and two or more are invalid.
    pub fn is_units(&self) -> bool {
        self.misfits >= 2 && self.misfits == self.filled
    }
}
