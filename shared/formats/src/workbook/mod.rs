//! Workbooks, read by calamine: xlsx and xlsb cell by cell, xls and ods whole.

mod parts;
mod rows;
mod styles;
mod value;
mod xlsx;

use std::sync::{Arc, OnceLock};

use calamine::{Data, DataRef, Ods, Reader, SheetType, Sheets, Xls, Xlsb, Xlsx};
use parking_lot::Mutex;
use trommel_rules::Format;

pub(crate) use self::parts::{check_part, unusual};
use self::styles::Places;
use crate::{Content, Error, content::Seeker, producer::guard};

/// Takes a cell with its row and column.
type EachCell<'a> = dyn FnMut((u32, u32), Stored<'_>) -> Result<(), Error> + 'a;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Some libraries write a zero for each formula, and leave the spreadsheet to work out its result.
    Xlsx {
        has_false_zeros: bool,
    },
    Xlsb,
    Xls,
    Ods,
}

pub(crate) struct Sheet {
    pub name: String,
    format: Format,
    kind: Kind,
    book: Arc<Mutex<Sheets<Seeker>>>,
    /// The numbers that have a unit, and the times that show no day.
    units: OnceLock<Places>,
    times: OnceLock<Places>,
}

/// A cell that is not empty.
enum Stored<'a> {
    Value(DataRef<'a>),
    /// A formula that was saved without its result.
    Formula(String),
}

pub(crate) fn no_workbook() -> Error {
    Error::foreign("an office document other than a workbook")
}

fn failure(format: Format, error: impl Into<calamine::Error>) -> Error {
    use calamine::{Error as E, OdsError, XlsError, XlsbError, XlsxError};
    match error.into() {
        E::Xlsx(XlsxError::Password)
        | E::Xlsb(XlsbError::Password)
        | E::Xls(XlsError::Password)
        | E::Ods(OdsError::Password) => Error::encrypted(),
        // The library does not export this error's type.
        E::Xls(XlsError::Cfb(error)) if error.to_string().contains("'Workbook' not found") => no_workbook(),
        error => Error::corrupt(format, error),
    }
}

/// The sheets that can hold cells, hidden or not, in the workbook's order.
pub(crate) fn sheets(kind: Kind, content: Arc<dyn Content>) -> Result<Vec<Sheet>, Error> {
    let bytes = || Seeker::new(content.clone(), 0);
    let (format, book) = guard(|| {
        let (format, book) = match kind {
            Kind::Xlsx { .. } => (Format::Xlsx, Xlsx::new(bytes()).map(Sheets::Xlsx).map_err(calamine::Error::from)),
            Kind::Xlsb => (Format::Xlsb, Xlsb::new(bytes()).map(Sheets::Xlsb).map_err(Into::into)),
            Kind::Ods => (Format::Ods, Ods::new(bytes()).map(Sheets::Ods).map_err(Into::into)),
            // An xlsx with a password is wrapped in the same container as an xls.
            Kind::Xls => match (Xls::new(bytes()), || Xlsx::new(bytes()).err()) {
                (Err(_), as_xlsx) if matches!(as_xlsx(), Some(calamine::XlsxError::Password)) => {
                    (Format::Xlsx, Err(calamine::XlsxError::Password.into()))
                }
                (book, _) => (Format::Xls, book.map(Sheets::Xls).map_err(Into::into)),
            },
        };
        Ok((format, book.map_err(|error| failure(format, error))?))
    })?;
    let worksheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let names: Vec<String> = worksheets.map(|sheet| sheet.name.clone()).collect();
    let book = Arc::new(Mutex::new(book));
    Ok(names
        .into_iter()
        .map(|name| Sheet { name, format, kind, book: book.clone(), units: OnceLock::new(), times: OnceLock::new() })
        .collect())
}

impl Sheet {
    pub fn has_cells(&self) -> Result<bool, Error> {
        match self.cells(&mut |_, _| Err(Error::enough())) {
            Err(error) if !error.is_enough() => Err(error),
            outcome => Ok(outcome.is_err()),
        }
    }

    /// Gives `each` the cells that are not empty, row by row, with their row and column from 0.
    fn cells(&self, each: &mut EachCell<'_>) -> Result<(), Error> {
        guard(|| match &mut *self.book.lock() {
            Sheets::Xlsx(book) => self.xlsx_cells(book, each),
            Sheets::Xlsb(book) => {
                let mut cells = book.worksheet_cells_reader(&self.name).map_err(|error| failure(self.format, error))?;
                while let Some(cell) = cells.next_cell().map_err(|error| failure(self.format, error))? {
                    unless_empty(cell.get_position(), cell.get_value().clone(), each)?;
                }
                Ok(())
            }
            book => {
                let range = book.worksheet_range(&self.name).map_err(|error| failure(self.format, error))?;
                let (top, left) = range.start().unwrap_or_default();
                range.used_cells().try_for_each(|(row, column, value)| {
                    unless_empty((top + row as u32, left + column as u32), borrowed(value), each)
                })
            }
        })
    }
}

fn unless_empty(place: (u32, u32), value: DataRef<'_>, each: &mut EachCell<'_>) -> Result<(), Error> {
    match value {
        DataRef::Empty | DataRef::SharedString("") => Ok(()),
        DataRef::String(text) if text.is_empty() => Ok(()),
        value => each(place, Stored::Value(value)),
    }
}

fn borrowed(value: &Data) -> DataRef<'_> {
    match value {
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::String(text) => DataRef::SharedString(text),
        Data::Bool(truth) => DataRef::Bool(*truth),
        Data::DateTime(moment) => DataRef::DateTime(*moment),
        Data::DateTimeIso(text) => DataRef::DateTimeIso(text.clone()),
        Data::DurationIso(text) => DataRef::DurationIso(text.clone()),
        Data::Error(error) => DataRef::Error(error.clone()),
        Data::Empty => DataRef::Empty,
    }
}
