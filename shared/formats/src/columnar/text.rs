//! Arrow's plain values as text. Dates and numbers are spelt as trommel writes them, so they pass its quick checks.

use std::{fmt::Write, ops::Range};

use arrow_array::{
    Array, BooleanArray, Date32Array, FixedSizeBinaryArray, Float32Array, Float64Array, Int32Array, Int64Array,
    StringArray, StringViewArray, cast::AsArray,
};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Field};
use chrono::Datelike;
use uuid::Uuid;

use super::strings;
use crate::{Cell, Error, Kind, Text};

pub(super) struct Column<'a> {
    array: &'a dyn Array,
    values: Values<'a>,
    is_valid: Option<BooleanArray>,
}

enum Values<'a> {
    Strings(&'a StringArray),
    Views(&'a StringViewArray),
    Bools(&'a BooleanArray),
    Int32(&'a Int32Array),
    Int64(&'a Int64Array),
    Float32(&'a Float32Array),
    Float64(&'a Float64Array),
    Dates(&'a Date32Array),
    Uuids(&'a FixedSizeBinaryArray),
    /// Text if they are text, and otherwise in hexadecimal as PostgreSQL writes them.
    Bytes,
    Other(ArrayFormatter<'a>, Kind),
}

fn undecodable(error: impl std::fmt::Display) -> Error {
    Error::unreadable(format_args!("it holds a value that cannot be written as text: {error}"))
}

/// As the Parquet reader marks it, or the Avro reader.
fn is_uuid(field: &Field) -> bool {
    field.extension_type_name() == Some("arrow.uuid")
        || field.metadata().get("logicalType").is_some_and(|it| it == "uuid")
}

impl<'a> Column<'a> {
    pub fn new(field: &Field, array: &'a dyn Array) -> Result<Self, Error> {
        const OPTIONS: FormatOptions<'_> = FormatOptions::new().with_display_error(false);
        let values = match array.data_type() {
            DataType::Utf8 => Values::Strings(array.as_string()),
            DataType::Utf8View => Values::Views(array.as_string_view()),
            DataType::Boolean => Values::Bools(array.as_boolean()),
            DataType::Int32 => Values::Int32(array.as_primitive()),
            DataType::Int64 => Values::Int64(array.as_primitive()),
            DataType::Float32 => Values::Float32(array.as_primitive()),
            DataType::Float64 => Values::Float64(array.as_primitive()),
            DataType::Date32 => Values::Dates(array.as_primitive()),
            DataType::FixedSizeBinary(16) if is_uuid(field) => Values::Uuids(array.as_fixed_size_binary()),
            DataType::Binary | DataType::BinaryView | DataType::FixedSizeBinary(_) => Values::Bytes,
            other => {
                let kind = match other {
                    DataType::Timestamp(..) | DataType::Date64 => Kind::Moment,
                    other if other.is_numeric() => Kind::Number,
                    _ => Kind::Text,
                };
                Values::Other(ArrayFormatter::try_new(array, &OPTIONS).map_err(undecodable)?, kind)
            }
        };
        let is_valid = array.logical_nulls().map(|valid| BooleanArray::new(valid.into_inner(), None));
        Ok(Self { array, values, is_valid })
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.is_valid.as_ref().is_some_and(|valid| !valid.value(row))
    }

    /// Whether JSON would write its values without quotes.
    pub fn is_bare_in_json(&self) -> bool {
        self.array.data_type().is_numeric() || matches!(self.values, Values::Bools(_))
    }

    /// Gives `take` the text of a value that is not null.
    #[inline(always)]
    pub fn with_text<T>(&self, row: usize, take: impl FnOnce(&str, Kind) -> T) -> T {
        match &self.values {
            Values::Strings(values) => take(values.value(row), Kind::Text),
            Values::Views(values) => take(values.value(row), Kind::Text),
            Values::Bools(values) => take(["false", "true"][usize::from(values.value(row))], Kind::Text),
            Values::Int32(values) => take(itoa::Buffer::new().format(values.value(row)), Kind::Number),
            Values::Int64(values) => take(itoa::Buffer::new().format(values.value(row)), Kind::Number),
            Values::Float32(values) => take(zmij::Buffer::new().format(values.value(row)), Kind::Number),
            Values::Float64(values) => take(zmij::Buffer::new().format(values.value(row)), Kind::Number),
            Values::Dates(values) => match iso_date(values.value(row)) {
                Some(date) => take(str::from_utf8(&date).unwrap_or_default(), Kind::Moment),
                None => take(&format!("{} days from 1970", values.value(row)), Kind::Error),
            },
            Values::Uuids(values) => {
                let id = Uuid::from_slice(values.value(row)).unwrap_or_default();
                take(id.hyphenated().encode_lower(&mut Uuid::encode_buffer()), Kind::Text)
            }
            Values::Bytes => {
                let bytes = match self.array.data_type() {
                    DataType::Binary => self.array.as_binary::<i32>().value(row),
                    DataType::BinaryView => self.array.as_binary_view().value(row),
                    _ => self.array.as_fixed_size_binary().value(row),
                };
                match str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) {
                    Some(text) => take(text, Kind::Text),
                    None => take(&hexadecimal(bytes), Kind::Text),
                }
            }
            Values::Other(formatter, kind) => match formatter.value(row).try_to_string() {
                Ok(text) => take(&text, *kind),
                Err(error) => take(&error.to_string(), Kind::Error),
            },
        }
    }

    /// Fills every `width`th of the `cells`, which are null so far.
    pub fn push_all(&self, rows: Range<usize>, text: &mut Text, cells: &mut [Cell], width: usize) {
        if !strings::push(self.array, rows.clone(), text, cells.iter_mut().step_by(width)) {
            for (row, cell) in rows.zip(cells.iter_mut().step_by(width)).filter(|(row, _)| !self.is_null(*row)) {
                *cell = self.with_text(row, |value, kind| text.push_value(value, kind));
            }
        }
    }
}

#[inline]
fn iso_date(days: i32) -> Option<[u8; 10]> {
    let date = chrono::NaiveDate::from_epoch_days(days).filter(|date| (1..=9999).contains(&date.year()))?;
    let (year, month, day) = (date.year() as u32, date.month(), date.day());
    let digit = |number: u32| b'0' + (number % 10) as u8;
    Some([
        digit(year / 1000),
        digit(year / 100),
        digit(year / 10),
        digit(year),
        b'-',
        digit(month / 10),
        digit(month),
        b'-',
        digit(day / 10),
        digit(day),
    ])
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().fold(String::from("\\x"), |mut text, byte| {
        _ = write!(text, "{byte:02x}");
        text
    })
}
