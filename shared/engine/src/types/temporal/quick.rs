//! The commonest spellings of dates and times, read in place.

use chrono::{NaiveDate, NaiveTime};
use trommel_formats::{Cell, Text};
use trommel_rules::ColumnType;

use super::{DATE, DATETIME, Numeric, Temporal, spell};
use crate::{
    types::{calendar, shape::digits},
    votes::{Ballot, Doubt, Side},
};

impl Temporal {
    #[inline(always)]
    pub(super) fn quick_shape(&self, text: &mut Text, cell: Cell, ballot: &mut Ballot) -> Option<Cell> {
        let bytes = *text.peek::<16>(cell.start())?;
        let digits = digits(&bytes) & 0x3FF;
        let is_date = self.kind == ColumnType::Date;
        if if is_date { cell.len() != DATE } else { cell.len() < DATETIME } {
            return if is_date && self.formats.is_none() { quick_named(&bytes, cell.len(), text) } else { None };
        }
        if digits == 0b11_1101_1011 {
            return self.quick_numeric(bytes, text, ballot);
        }
        let is_iso =
            self.takes_iso & (digits == 0b11_0110_1111) & (bytes[4] == b'-') & (bytes[7] == b'-') & (bytes[0] != b'0');
        if !(is_iso && is_in_every_year(two_digits(&bytes, 5), two_digits(&bytes, 8))) {
            return None;
        }
        if is_date { Some(cell) } else { self.quick_time(text, cell) }
    }

    /// `01/02/2025` or `01.02.2025`.
    #[inline(always)]
    fn quick_numeric(&self, bytes: [u8; 16], text: &mut Text, ballot: &mut Ballot) -> Option<Cell> {
        let (mark, pair) = (bytes[2], |at: usize| u16::from_le_bytes([bytes[at], bytes[at + 1]]));
        let (side, is_open) = match self.takes_numeric {
            Numeric::Only { mark: only, side } if mark == only => (side, false),
            Numeric::Any if mark == b'.' => (ballot.declared.unwrap_or(Side::First), ballot.declared.is_none()),
            Numeric::Any if mark == b'/' || mark == b'-' => {
                let side =
                    ballot.peek(Doubt::ONE_ORDER).filter(|side| Some(*side) == ballot.peek(Doubt::EITHER_ORDER))?;
                (side, ballot.declared.is_none())
            }
            _ => return None,
        };
        let (day_at, month_at) = if side == Side::First { (0, 3) } else { (3, 0) };
        let (day, month) = (two_digits(&bytes, day_at), two_digits(&bytes, month_at));
        if bytes[5] != mark || bytes[6] == b'0' || !is_in_every_year(month, day) {
            return None;
        }
        ballot.vote_if(side, is_open & (day > 12));
        if is_open && mark != b'.' {
            ballot.rely_if(Doubt::ONE_ORDER, day > 12);
            ballot.rely_if(Doubt::EITHER_ORDER, (day <= 12) & (day != month));
        }
        let year = u32::from_le_bytes([bytes[6], bytes[7], bytes[8], bytes[9]]);
        Some(push_date(year, [pair(month_at), pair(day_at)], text))
    }

    /// The time of `2025-10-01T09:30:00`, `2025-10-01 09:30:00` or either with a `Z`.
    #[inline(always)]
    fn quick_time(&self, text: &mut Text, cell: Cell) -> Option<Cell> {
        let time = *text.peek::<16>(cell.start() + DATE)?;
        let is_time = (digits(&time) & 0x1FF == 0b1_1011_0110) & (time[3] == b':') & (time[6] == b':');
        let is_whole = match self.kind {
            ColumnType::Datetime => cell.len() == DATETIME,
            _ => cell.len() == DATETIME + 1 && time[9] == b'Z',
        };
        if !(is_time && two_digits(&time, 1) < 24 && time[4] < b'6' && time[7] < b'6') {
            return None;
        }
        match time[0] {
            b'T' | b' ' if !is_whole => self.quick_respelt(text, cell),
            b'T' => Some(cell),
            b' ' => {
                let copy = text.push_window(&text.window::<32>(cell.start()), cell.len());
                text.0[copy.start() + DATE] = b'T';
                Some(copy)
            }
            _ => None,
        }
    }

    /// An ISO date and time, known to be valid up to its seconds, with a fraction, an offset or a zone to apply.
    #[inline(never)]
    fn quick_respelt(&self, text: &mut Text, cell: Cell) -> Option<Cell> {
        let bytes = text.bytes(cell);
        let number = |digits: &[u8]| digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit & 15));
        let (mut rest, mut nanosecond) = (&bytes[DATETIME..], 0);
        if let [b'.', fraction @ ..] = rest {
            let length = fraction.iter().take(9).take_while(|byte| byte.is_ascii_digit()).count();
            (nanosecond, rest) = (number(&fraction[..length]) * 10_u32.pow(9 - length as u32), &fraction[length..]);
            (length > 0).then_some(())?;
        }
        let offset = match *rest {
            [] => None,
            [b'Z'] => Some(0),
            [sign @ (b'+' | b'-'), a @ b'0'..=b'1', b @ b'0'..=b'9', b':', c @ b'0'..=b'5', d @ b'0'..=b'9'] => {
                Some((i32::from(b',') - i32::from(sign)) * (number(&[a, b]) * 3600 + number(&[c, d]) * 60) as i32)
            }
            _ => return None,
        };
        let field = |at: usize| number(&bytes[at..at + 2]);
        let date = NaiveDate::from_ymd_opt(number(&bytes[..4]) as i32, field(5), field(8))?;
        let time = NaiveTime::from_hms_nano_opt(field(11), field(14), field(17), nanosecond)?;
        let (spelt, length) = spell(self.moment(date.and_time(time), offset).ok()?, self.kind);
        Some(text.push_window(&spelt, length))
    }
}

/// `01 Oct 2025`, `01-OCT-2025` or `Oct 01, 2025`.
#[inline(never)]
fn quick_named(bytes: &[u8; 16], length: usize, text: &mut Text) -> Option<Cell> {
    let (day_at, month_at) = match (length, digits(bytes) & ((1 << length.min(16)) - 1), bytes) {
        (11, 0b111_1000_0011, [_, _, b' ' | b'-', _, _, _, b' ' | b'-', ..]) => (0, 3),
        (12, 0b1111_0011_0000, [_, _, _, b' ', _, _, b',', b' ', ..]) => (4, 0),
        _ => return None,
    };
    let month = calendar::month_of([bytes[month_at], bytes[month_at + 1], bytes[month_at + 2]])? as u8;
    let year = u32::from_le_bytes(*bytes[length - 4..].first_chunk()?);
    let pairs = [[b'0' + month / 10, b'0' + month % 10], [bytes[day_at], bytes[day_at + 1]]];
    let is_day = bytes[length - 4] != b'0' && is_in_every_year(month, two_digits(bytes, day_at));
    is_day.then(|| push_date(year, pairs.map(u16::from_le_bytes), text))
}

/// Each part is its digits, in little-endian order.
#[inline(always)]
fn push_date(year: u32, [month, day]: [u16; 2], text: &mut Text) -> Cell {
    let dashes = u128::from(b'-') << 32 | u128::from(b'-') << 56;
    let iso = u128::from(year) | dashes | u128::from(month) << 40 | u128::from(day) << 64;
    text.push_window(&iso.to_le_bytes(), DATE)
}

#[inline(always)]
fn two_digits(bytes: &[u8; 16], at: usize) -> u8 {
    (bytes[at] & 15) * 10 + (bytes[at + 1] & 15)
}

#[inline(always)]
fn is_in_every_year(month: u8, day: u8) -> bool {
    const DAYS: [u8; 13] = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    DAYS.get(usize::from(month)).is_some_and(|days| day.wrapping_sub(1) < *days)
}
