use trommel_formats::{Cell, Text};
use trommel_report::Fault;

use super::ValueType;
use crate::votes::Ballot;

pub(crate) struct Str {
    pub trim: bool,
}

impl ValueType for Str {
    fn parse(&self, value: &str, _: &mut Ballot, out: &mut String) -> Result<(), Fault> {
        out.push_str(value);
        Ok(())
    }

    #[inline(always)]
    fn quick(&self, text: &mut Text, cell: Cell, _: &mut Ballot) -> Option<Cell> {
        Some(if self.trim { text.trimmed(cell) } else { cell }).filter(|cell| !cell.is_empty())
    }
}
