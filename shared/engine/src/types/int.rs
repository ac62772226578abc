use trommel_formats::{Cell, Text};
use trommel_report::Fault;

use super::{ValueType, number::Number, shape::digits};
use crate::votes::Ballot;

pub(crate) struct Int;

impl ValueType for Int {
    fn parse(&self, value: &str, ballot: &mut Ballot, out: &mut String) -> Result<(), Fault> {
        // Only the votes on the decimal mark are kept: currencies and percentages are simply not ints.
        let mut cast = *ballot;
        let parsed = Number::parse(value, &mut cast, Fault::NotInt);
        ballot.votes = cast.votes.on_sides_only();
        let number = parsed.ok().filter(|number| !number.is_dressed());
        let number = number.ok_or(if matches!(parsed, Err(Fault::UnsettledMark)) {
            Fault::UnsettledMark
        } else {
            Fault::NotInt
        })?;
        let whole = number.scaled(0).map_err(|fault| if fault == Fault::TooPrecise { Fault::NotInt } else { fault })?;
        out.push_str(itoa::Buffer::new().format(i64::try_from(whole).map_err(|_| Fault::OutOfRange)?));
        Ok(())
    }

    #[inline(always)]
    fn quick(&self, text: &mut Text, cell: Cell, _: &mut Ballot) -> Option<Cell> {
        if cell.len() > 16 {
            return is_long_canonical(text.bytes(cell)).then_some(cell);
        }
        let bytes = text.peek::<16>(cell.start())?;
        let minus = usize::from(bytes[0] == b'-');
        let end = (!(digits(bytes) | minus as u32)).trailing_zeros() as usize;
        ((end >= cell.len()) & (cell.len() > minus) & ((bytes[minus] != b'0') | (cell.len() == 1))).then_some(cell)
    }
}

#[inline(never)]
fn is_long_canonical(bytes: &[u8]) -> bool {
    matches!(bytes.first(), Some(b'1'..=b'9')) && str::from_utf8(bytes).is_ok_and(|text| text.parse::<i64>().is_ok())
}
