//! The cells of an xlsx, put right where calamine gives them another type than a spreadsheet would.

use std::sync::OnceLock;

use calamine::{DataRef, ExcelDateTime, ExcelDateTimeType, Xlsx, XlsxFormulaMetadata};

use super::{
    EachCell, Kind, Sheet, Stored, failure,
    styles::{Places, cells_whose_format, has_bare_unit, is_time_alone},
    unless_empty,
};
use crate::{Error, content::Seeker};

impl Sheet {
    pub(super) fn xlsx_cells(&self, book: &mut Xlsx<Seeker>, each: &mut EachCell<'_>) -> Result<(), Error> {
        self.find(&self.units, has_bare_unit, book)?;
        let Some(given) = self.give_from(0, book, each)? else { return Ok(()) };
        self.find(&self.times, is_time_alone, book)?;
        self.give_from(given, book, each).map(drop)
    }

    fn find(
        &self,
        places: &OnceLock<Places>,
        is_wanted: fn(&str) -> bool,
        book: &mut Xlsx<Seeker>,
    ) -> Result<(), Error> {
        if places.get().is_none() {
            _ = places
                .set(cells_whose_format(is_wanted, book, &self.name).map_err(|error| failure(self.format, error))?);
        }
        Ok(())
    }

    /// Only its format tells 24:00 from a day in 1900, and finding formats takes a pass of its own. So until the `times`
    /// are known this stops at such a value, and returns its number.
    fn give_from(
        &self,
        first: usize,
        book: &mut Xlsx<Seeker>,
        each: &mut EachCell<'_>,
    ) -> Result<Option<usize>, Error> {
        let is_in =
            |places: &OnceLock<Places>, place| places.get().is_some_and(|all| all.binary_search(&place).is_ok());
        let is_in_1900 = |time: &ExcelDateTime| !time.is_duration() && (1.0..367.0).contains(&time.as_f64());
        let mut cells = book.worksheet_cells_reader(&self.name).map_err(|error| failure(self.format, error))?;
        for number in 0.. {
            let next = cells.next_cell_with_formula_metadata().map_err(|error| failure(self.format, error))?;
            let Some(cell) = next else { break };
            match (cell.value, cell.formula) {
                _ if number < first => {}
                (DataRef::Empty, Some(formula)) => each(cell.pos, unworked(formula))?,
                (DataRef::Float(0.0), Some(formula)) if self.kind == (Kind::Xlsx { has_false_zeros: true }) => {
                    each(cell.pos, unworked(formula))?
                }
                (DataRef::DateTime(amount), _) if is_in(&self.units, cell.pos) => {
                    each(cell.pos, Stored::Value(DataRef::Float(amount.as_f64())))?
                }
                (DataRef::DateTime(time), _) if is_in_1900(&time) && self.times.get().is_none() => {
                    return Ok(Some(number));
                }
                (DataRef::DateTime(time), _) if is_in_1900(&time) && is_in(&self.times, cell.pos) => {
                    let hours = ExcelDateTime::new(time.as_f64(), ExcelDateTimeType::TimeDelta, false);
                    each(cell.pos, Stored::Value(DataRef::DateTime(hours)))?
                }
                (value, _) => unless_empty(cell.pos, value, each)?,
            }
        }
        Ok(None)
    }
}

fn unworked(formula: XlsxFormulaMetadata) -> Stored<'static> {
    Stored::Formula(match formula {
        XlsxFormulaMetadata::Normal { formula } | XlsxFormulaMetadata::Shared { formula, .. } => format!("={formula}"),
        _ => "=".into(),
    })
}
