use trommel_formats::{Cell, Text};
use trommel_report::Fault;

use super::{
    ValueType,
    number::Number,
    plain::{Plain, one_way_point},
};
use crate::votes::Ballot;

pub(crate) struct Decimal {
    pub precision: u8,
    pub scale: u8,
}

impl ValueType for Decimal {
    fn parse(&self, value: &str, ballot: &mut Ballot, out: &mut String) -> Result<(), Fault> {
        let scaled = Number::parse(value, ballot, Fault::NotDecimal)?.scaled(self.scale)?;
        if scaled.unsigned_abs() >= 10_u128.pow(self.precision.into()) {
            return Err(Fault::OutOfRange);
        }
        write_scaled(scaled, self.scale.into(), out);
        Ok(())
    }

    #[inline(always)]
    fn quick(&self, text: &mut Text, cell: Cell, ballot: &mut Ballot) -> Option<Cell> {
        let plain = Plain::scan(text, cell, ballot).or_else(|| Plain::scan_dressed(text, cell, ballot))?;
        let scale = usize::from(self.scale);
        let fits = plain.whole - usize::from(plain.is_below_one) + scale <= usize::from(self.precision);
        (fits & (plain.fraction <= scale) & !plain.is_negative_zero(text)).then(|| plain.accept(scale, text, ballot))
    }

    #[inline(always)]
    fn is_vote_for_point(&self, text: &Text, cell: Cell) -> bool {
        one_way_point(text, cell).is_some_and(|(whole, fraction)| {
            let may_be_negative_zero = text.peek(cell.start()) == Some(b"-0");
            fraction == usize::from(self.scale)
                && whole + fraction <= usize::from(self.precision)
                && !may_be_negative_zero
        })
    }
}

/// Writes `scaled` over ten to the `scale`, with that many digits after the point.
pub(super) fn write_scaled(scaled: i128, scale: usize, out: &mut String) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(scaled.unsigned_abs());
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend((scaled < 0).then_some('-'));
    out.push_str(if whole.is_empty() { "0" } else { whole });
    out.extend((scale > 0).then_some('.'));
    out.extend((fraction.len()..scale).map(|_| '0'));
    out.push_str(fraction);
}
