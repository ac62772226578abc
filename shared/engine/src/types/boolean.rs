use trommel_formats::{Cell, Text};
use trommel_report::Fault;

use super::{
    ValueType,
    shape::{pack, packed},
};
use crate::votes::Ballot;

pub(crate) struct Bool;

const SPELLINGS: [[&str; 6]; 2] = [["true", "yes", "t", "y", "1", "1.0"], ["false", "no", "f", "n", "0", "0.0"]];

impl ValueType for Bool {
    fn parse(&self, value: &str, _: &mut Ballot, out: &mut String) -> Result<(), Fault> {
        let spellings = SPELLINGS.iter().find(|words| words.iter().any(|word| word.eq_ignore_ascii_case(value)));
        out.push_str(spellings.ok_or(Fault::NotBool)?[0]);
        Ok(())
    }

    #[inline(always)]
    fn quick(&self, text: &mut Text, cell: Cell, _: &mut Ballot) -> Option<Cell> {
        // A look-up, since a branch on the value would be wrong half the time.
        static BY_LENGTH: [u128; 2] = [pack(b"true"), pack(b"false")];
        (packed(text, cell)? == BY_LENGTH[cell.len() % 2]).then_some(cell)
    }
}
