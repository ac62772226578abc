//! One file for each column type. Every type turns text into canonical text, which is all that the writers see.

#[cfg(any(test, fuzzing))]
pub(crate) mod agreement;
mod boolean;
pub(crate) mod calendar;
mod decimal;
mod enumeration;
mod factor;
mod float;
mod formats;
mod int;
pub(crate) mod number;
mod plain;
mod shape;
mod string;
mod temporal;
#[cfg(test)]
mod tests;

use trommel_formats::{Cell, Text};
use trommel_report::Fault;

pub(crate) use self::{
    boolean::Bool, decimal::Decimal, enumeration::Enum, factor::Factor, float::Float, int::Int, string::Str,
    temporal::Temporal,
};
use crate::votes::Ballot;

pub(crate) trait ValueType {
    /// The definition of what is valid. Writes the canonical text of a trimmed value that is not null.
    fn parse(&self, value: &str, ballot: &mut Ballot, out: &mut String) -> Result<(), Fault>;

    /// A shortcut for the commonest shapes. It may always decline, leaving the ballot as it was; what it accepts,
    /// `parse` accepts with the same text and the same votes.
    fn quick(&self, text: &mut Text, cell: Cell, ballot: &mut Ballot) -> Option<Cell>;

    /// A shortcut for `quick` in turn: whether the cell is canonical, and says nothing but that `.` is the decimal mark.
    /// It is asked only when that vote can be counted afterwards, in bulk.
    #[inline(always)]
    fn is_vote_for_point(&self, _: &Text, _: Cell) -> bool {
        false
    }
}
