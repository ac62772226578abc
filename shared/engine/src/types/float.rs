use trommel_formats::{Cell, Text};
use trommel_report::Fault;

use super::{
    ValueType,
    number::Number,
    plain::{Plain, one_way_point},
};
use crate::votes::Ballot;

pub(crate) struct Float;

/// With fewer digits than this, and no exponent, a number is within a float's range.
const SURELY_IN_RANGE: usize = 300;

impl ValueType for Float {
    fn parse(&self, value: &str, ballot: &mut Ballot, out: &mut String) -> Result<(), Fault> {
        let number = Number::parse(value, ballot, Fault::NotFloat)?;
        out.extend(number.negative.then_some('-'));
        if number.exponent.is_some() {
            out.push_str("0.");
            out.extend(number.digits().map(char::from));
            out.push('e');
            out.push_str(itoa::Buffer::new().format(number.point()));
            let float = in_range(out, &number)?;
            out.clear();
            out.push_str(zmij::Buffer::new().format_finite(float));
            return Ok(());
        }
        let (point, mut digits) = (number.point(), number.digits().map(char::from));
        let start = out.len();
        out.extend(digits.by_ref().take(point.max(0) as usize).skip_while(|digit| *digit == '0'));
        out.push_str(if out.len() == start { "0." } else { "." });
        out.extend((point..0).map(|_| '0').chain(digits));
        out.extend(out.ends_with('.').then_some('0'));
        if out.len() >= SURELY_IN_RANGE {
            in_range(out, &number)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn quick(&self, text: &mut Text, cell: Cell, ballot: &mut Ballot) -> Option<Cell> {
        match Plain::scan(text, cell, ballot) {
            Some(plain) => Some(plain.accept(1, text, ballot)),
            None => Some(Plain::scan_dressed(text, cell, ballot)?.accept(1, text, ballot)),
        }
    }

    #[inline(always)]
    fn is_vote_for_point(&self, text: &Text, cell: Cell) -> bool {
        one_way_point(text, cell).is_some()
    }
}

/// Neither too large for a float, nor so small that it would become zero.
fn in_range(text: &str, number: &Number<'_>) -> Result<f64, Fault> {
    let is_kept = |float: &f64| float.is_finite() && (*float != 0.0 || number.digits().all(|digit| digit == b'0'));
    text.parse().ok().filter(is_kept).ok_or(Fault::OutOfRange)
}
