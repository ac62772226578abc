//! Exact multiplication, for the `multiply` step.

use trommel_report::Fault;
use trommel_rules::ColumnType;

use super::{decimal::write_scaled, number::Number};
use crate::votes::Ballot;

/// `digits` over ten to the `scale`.
pub(crate) struct Factor {
    digits: i128,
    scale: u8,
}

impl Factor {
    pub fn new(text: &str) -> Option<Self> {
        Self::exactly(&Number::parse(text, &mut Ballot::for_typed(), Fault::NotDecimal).ok()?).ok()
    }

    fn exactly(number: &Number<'_>) -> Result<Self, Fault> {
        let scale =
            u8::try_from((number.digits().count() as i64 - number.point()).max(0)).map_err(|_| Fault::TooPrecise)?;
        Ok(Self { digits: number.scaled(scale)?, scale })
    }

    /// Writes the product with as many digits after the point as its factors have together.
    pub fn multiply(&self, value: &str, ballot: &mut Ballot, kind: ColumnType, out: &mut String) -> Result<(), Fault> {
        let malformed = match kind {
            ColumnType::Int => Fault::NotInt,
            ColumnType::Float => Fault::NotFloat,
            _ => Fault::NotDecimal,
        };
        let other = Self::exactly(&Number::parse(value, ballot, malformed)?)?;
        let product = self.digits.checked_mul(other.digits).ok_or(Fault::OutOfRange)?;
        write_scaled(product, usize::from(self.scale) + usize::from(other.scale), out);
        Ok(())
    }
}
