//! `date`, `datetime` and `timestamp`.

mod quick;

use chrono::{Datelike, FixedOffset, MappedLocalTime, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeZone, Timelike};
use chrono_tz::Tz;
use trommel_formats::{Cell, Text};
use trommel_report::Fault;
use trommel_rules::{Column, ColumnType, Fold};

use super::{
    ValueType,
    calendar::{self, Day, Written},
    formats::Formats,
};
use crate::votes::{Ballot, Doubt, Side};

pub(crate) struct Temporal {
    kind: ColumnType,
    formats: Option<Formats>,
    years_from: Option<i32>,
    zone: Option<Tz>,
    fold: Option<Fold>,
    /// The finest step that the output keeps, in nanoseconds.
    resolution: u32,
    /// The shapes that `quick` may take as `parse` would.
    takes_iso: bool,
    takes_numeric: Numeric,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Numeric {
    None,
    Any,
    Only { mark: u8, side: Side },
}

impl Temporal {
    pub fn new(column: &Column, resolution: u32) -> Result<Self, String> {
        let zone =
            |name: &String| name.parse().map_err(|_| format!("{name:?} is not a time zone such as Europe/Berlin"));
        let is_free = column.formats.is_empty();
        let is_date = column.kind == ColumnType::Date;
        let takes_numeric = match column.formats.iter().map(String::as_bytes).collect::<Vec<_>>()[..] {
            _ if !is_date => Numeric::None,
            [] => Numeric::Any,
            [&[b'%', first, mark @ (b'-' | b'/' | b'.'), b'%', second, again, b'%', b'Y']] if mark == again => {
                match [first, second] {
                    [b'd', b'm'] => Numeric::Only { mark, side: Side::First },
                    [b'm', b'd'] => Numeric::Only { mark, side: Side::Second },
                    _ => Numeric::None,
                }
            }
            _ => Numeric::None,
        };
        let has_iso_first = column.formats.first().is_some_and(|first| first == "%Y-%m-%d")
            && !column.formats.contains(&"%Y-%d-%m".into());
        Ok(Self {
            kind: column.kind,
            formats: (!is_free)
                .then(|| Formats::new(&column.formats, column.kind == ColumnType::Timestamp))
                .transpose()?,
            years_from: column.years_from,
            zone: column.timezone.as_ref().map(zone).transpose()?,
            fold: column.fold,
            resolution,
            takes_iso: is_free || is_date && has_iso_first,
            takes_numeric,
        })
    }

    /// The order to assume when nothing votes.
    pub fn assumed_order(&self) -> Option<Side> {
        self.formats.as_ref().and_then(Formats::first_order)
    }

    fn malformed(&self) -> Fault {
        match self.kind {
            ColumnType::Date => Fault::NotDate,
            ColumnType::Datetime => Fault::NotDatetime,
            _ => Fault::NotTimestamp,
        }
    }

    fn settle(&self, day: Day, ballot: &mut Ballot) -> Result<NaiveDate, Fault> {
        let (both, side) = match (day, ballot.declared) {
            (Day::Sure(date), _) => return Ok(date),
            (Day::NoCentury, _) => return Err(Fault::UnsettledCentury),
            (Day::ByOrder(both) | Day::Dotted(both) | Day::AnyOrder(both), Some(declared)) => (both, Some(declared)),
            (Day::AnyOrder(_), None) => return Err(Fault::UnsettledOrder),
            (Day::Dotted(both), None) => {
                ballot.vote_if(Side::First, both[1].is_none());
                (both, Some(Side::First))
            }
            (Day::ByOrder(both @ [a, b]), None) if a == b => (both, Some(Side::First)),
            (Day::ByOrder(both @ [Some(_), Some(_)]), None) => (both, ballot.resolve(Doubt::EITHER_ORDER)),
            (Day::ByOrder(both), None) => {
                ballot.vote(if both[0].is_some() { Side::First } else { Side::Second });
                (both, ballot.resolve(Doubt::ONE_ORDER))
            }
        };
        both[side.ok_or(Fault::UnsettledOrder)? as usize].ok_or(self.malformed())
    }

    fn in_utc(&self, local: NaiveDateTime, offset: Option<i32>) -> Result<NaiveDateTime, Fault> {
        if let Some(offset) = offset {
            return FixedOffset::east_opt(offset)
                .and_then(|offset| local.checked_sub_offset(offset))
                .ok_or(Fault::OutOfRange);
        }
        // The zones' tables end in 2099. Later years keep the rules of an earlier one whose weekdays fall alike.
        let alike = (2070..2099)
            .take_while(|_| local.year() >= 2099)
            .filter_map(|year| local.with_year(year))
            .find(|earlier| earlier.weekday() == local.weekday())
            .unwrap_or(local);
        match (self.zone.ok_or(Fault::NoTimezone)?.offset_from_local_datetime(&alike), self.fold) {
            (MappedLocalTime::Single(offset), _)
            | (MappedLocalTime::Ambiguous(offset, _), Some(Fold::Earlier))
            | (MappedLocalTime::Ambiguous(_, offset), Some(Fold::Later)) => {
                local.checked_sub_offset(offset.fix()).ok_or(Fault::OutOfRange)
            }
            _ => Err(Fault::DaylightSaving),
        }
    }

    /// The value that is kept of a wall-clock time.
    #[inline(always)]
    fn moment(&self, local: NaiveDateTime, offset: Option<i32>) -> Result<NaiveDateTime, Fault> {
        let moment = match self.kind {
            ColumnType::Date if local.time() == NaiveTime::MIN && offset.unwrap_or(0) == 0 => local,
            ColumnType::Datetime if offset.is_none() => local,
            ColumnType::Timestamp => self.in_utc(local, offset)?,
            _ => return Err(self.malformed()),
        };
        match moment.nanosecond() {
            _ if !(1..=9999).contains(&moment.year()) => Err(Fault::OutOfRange),
            fraction if fraction > 0 && fraction % self.resolution != 0 => Err(Fault::TooPrecise),
            _ => Ok(moment),
        }
    }
}

const DATE: usize = "2025-10-01".len();
const DATETIME: usize = "2025-10-01T09:30:00".len();

impl ValueType for Temporal {
    fn parse(&self, value: &str, ballot: &mut Ballot, out: &mut String) -> Result<(), Fault> {
        let written = match &self.formats {
            Some(formats) => formats.parse(value, self.years_from),
            None => calendar::parse(value, self.years_from),
        };
        let Written { day, time, offset } = written.ok_or(self.malformed())?;
        let (spelt, length) = spell(self.moment(self.settle(day, ballot)?.and_time(time), offset)?, self.kind);
        out.extend(spelt[..length].iter().map(|byte| char::from(byte & 0x7F)));
        Ok(())
    }

    #[inline(always)]
    fn quick(&self, text: &mut Text, cell: Cell, ballot: &mut Ballot) -> Option<Cell> {
        self.quick_shape(text, cell, ballot)
    }
}

/// The canonical text, and its length.
#[inline(always)]
fn spell(moment: NaiveDateTime, kind: ColumnType) -> ([u8; 32], usize) {
    let mut bytes = *b"0000-00-00T00:00:00.000000000   ";
    let mut put =
        |at: usize, pair: u32| (bytes[at], bytes[at + 1]) = (b'0' + (pair / 10) as u8, b'0' + (pair % 10) as u8);
    let year = moment.year() as u32;
    [(0, year / 100), (2, year % 100), (5, moment.month()), (8, moment.day())]
        .into_iter()
        .for_each(|(at, pair)| put(at, pair));
    if kind == ColumnType::Date {
        return (bytes, DATE);
    }
    [(11, moment.hour()), (14, moment.minute()), (17, moment.second())]
        .into_iter()
        .for_each(|(at, pair)| put(at, pair));
    let (mut length, mut fraction) = (DATETIME, moment.nanosecond());
    length += usize::from(fraction > 0);
    while fraction > 0 {
        (bytes[length], fraction) = (b'0' + (fraction / 100_000_000) as u8, fraction % 100_000_000 * 10);
        length += 1;
    }
    bytes[length] = b'Z';
    (bytes, length + usize::from(kind == ColumnType::Timestamp))
}
