//! A stored value as the text that a spreadsheet would show for it, unformatted.

use std::fmt::Write;

use calamine::{CellErrorType, DataRef, ExcelDateTime};

use super::Stored;
use crate::{Cell, Kind, Text};

/// `scratch` is only a buffer.
pub(super) fn push(stored: Stored<'_>, text: &mut Text, scratch: &mut String) -> Cell {
    scratch.clear();
    let kind = match stored {
        Stored::Formula(formula) => return text.push_value(&formula, Kind::Error),
        Stored::Value(value) => match value {
            DataRef::Empty | DataRef::Error(CellErrorType::NA) => return Cell::NULL,
            DataRef::SharedString(value) => return text.push_value(value, Kind::Text),
            DataRef::String(value) => return text.push_value(&value, Kind::Text),
            DataRef::Bool(truth) => return text.push_value(if truth { "true" } else { "false" }, Kind::Text),
            DataRef::DateTimeIso(value) => return text.push_value(&value, Kind::Moment),
            DataRef::Error(error) => return text.push_value(&error.to_string(), Kind::Error),
            DataRef::Int(number) => return text.push_value(itoa::Buffer::new().format(number), Kind::Number),
            DataRef::Float(number) => write_number(number, scratch),
            DataRef::DateTime(moment) => write_moment(moment, scratch),
            DataRef::DurationIso(duration) => match iso_duration(&duration) {
                Some(days) => write_clock(days, scratch),
                None => return text.push_value(&duration, Kind::Text),
            },
        },
    };
    text.push_value(scratch, kind)
}

/// With the 15 digits that Excel shows, and no exponent on a whole number.
fn write_number(number: f64, out: &mut String) -> Kind {
    const DIGITS: usize = 15;
    if number.fract() == 0.0 && number.abs() < 1e15 {
        out.push_str(itoa::Buffer::new().format(number as i64));
        return Kind::Number;
    }
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format(number);
    if shortest.len() <= DIGITS + 1 && number.abs() < 1e15 && shortest.bytes().all(|byte| byte != b'e') {
        out.push_str(shortest);
        return Kind::Number;
    }
    let shown: f64 = format!("{number:.*e}", DIGITS - 1).parse().unwrap_or(number);
    _ = if shown.abs() < 1e-9 { write!(out, "{shown:e}") } else { write!(out, "{shown}") };
    if shown.abs() < 1e15 { Kind::Number } else { Kind::Rounded }
}

fn write_moment(moment: ExcelDateTime, out: &mut String) -> Kind {
    let days = moment.as_f64();
    if moment.is_duration() && (-2_958_466.0..0.0).contains(&days) {
        out.push('-');
        return write_clock(-days, out);
    }
    if !(0.0..2_958_466.0).contains(&days) {
        return write_number(days, out);
    }
    if moment.is_duration() || days < 1.0 {
        return write_clock(days, out);
    }
    let (year, month, day, hour, minute, second, millisecond) = moment.to_ymd_hms_milli();
    _ = write!(out, "{year:04}-{month:02}-{day:02}");
    if (hour, minute, second, millisecond) != (0, 0, 0, 0) {
        _ = write!(out, "T{hour:02}:{minute:02}:{second:02}");
        write_milliseconds(millisecond.into(), out);
    }
    Kind::Moment
}

/// A time of day, or a duration with as many hours as it takes.
fn write_clock(days: f64, out: &mut String) -> Kind {
    let milliseconds = (days * 86_400_000.0).round() as u64;
    let seconds = milliseconds / 1000;
    _ = write!(out, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    write_milliseconds(milliseconds % 1000, out);
    Kind::Text
}

fn write_milliseconds(milliseconds: u64, out: &mut String) {
    if milliseconds > 0 {
        out.push_str(format!(".{milliseconds:03}").trim_end_matches('0'));
    }
}

/// `PT09H30M00S`, which is how ods stores a time, in days.
fn iso_duration(text: &str) -> Option<f64> {
    let (hours, rest) = text.strip_prefix("PT")?.split_once('H')?;
    let (minutes, seconds) = rest.strip_suffix('S')?.split_once('M')?;
    Some(
        (hours.parse::<f64>().ok()? * 3600.0 + minutes.parse::<f64>().ok()? * 60.0 + seconds.parse::<f64>().ok()?)
            / 86_400.0,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_the_digits_that_excel_shows() {
        for (number, shown, kind) in [
            (0.1 + 0.2, "0.3", Kind::Number),
            (2.999_999_999_999_999_6, "3", Kind::Number),
            (-999_999_999_999_999.0, "-999999999999999", Kind::Number),
            (1.25e-7, "0.000000125", Kind::Number),
            (1.5e-20, "1.5e-20", Kind::Number),
            (1_234_567_890_123_456_800.0, "1234567890123460000", Kind::Rounded),
        ] {
            let mut out = String::new();
            assert_eq!((write_number(number, &mut out), out.as_str()), (kind, shown));
        }
    }
}
