//! Dates and times in the `formats` that the rules declare.

use chrono::{
    DateTime, Datelike, NaiveDate, NaiveTime, TimeDelta,
    format::{Item, Numeric, Pad, Parsed, StrftimeItems},
};

use super::calendar::{Day, Written, full_year};
use crate::votes::Side;

pub(super) struct Formats {
    formats: Vec<Format>,
    /// Whether values in UTC are instants, rather than wall-clock times.
    are_instants: bool,
}

enum Format {
    Pattern {
        items: Vec<Item<'static>>,
        /// Its order, if another format is the same but for having day and month the other way round.
        twin: Option<Side>,
        /// The length of its longest run of digits with nothing between their fields, which so must all be padded.
        packed_digits: usize,
        /// Whether it spells out that its times are in UTC.
        is_utc: bool,
    },
    /// Days since this one, with the time as a fraction.
    Serial(NaiveDate),
    /// So many to a second, since 1970.
    Epoch(i64),
}

const UTC_NAMES: [&str; 3] = ["UTC", "GMT", "Z"];
const EXCEL_EPOCH: NaiveDate = NaiveDate::from_ymd_opt(1899, 12, 30).unwrap();
const EXCEL_1904_EPOCH: NaiveDate = NaiveDate::from_ymd_opt(1904, 1, 1).unwrap();

impl Formats {
    pub fn new(patterns: &[String], are_instants: bool) -> Result<Self, String> {
        // Zone names are not unique (there are three `CST`s), so without an offset beside it `%Z` reads only UTC's.
        let spelt_out =
            |pattern: &String| match pattern.contains("%Z") && !pattern.contains("%z") && !pattern.contains(":z") {
                true => UTC_NAMES.map(|name| pattern.replace("%Z", name)).to_vec(),
                false => vec![pattern.clone()],
            };
        let patterns: Vec<String> = patterns.iter().flat_map(spelt_out).collect();
        let format = |pattern: &String| {
            Ok(match pattern.as_str() {
                "excel" => Format::Serial(EXCEL_EPOCH),
                "excel_1904" => Format::Serial(EXCEL_1904_EPOCH),
                "epoch" | "%s" => Format::Epoch(1),
                "epoch_ms" => Format::Epoch(1000),
                _ => {
                    let swapped =
                        pattern.split("%d").map(|part| part.replace("%m", "%d")).collect::<Vec<_>>().join("%m");
                    let side = if pattern.find("%d") < pattern.find("%m") { Side::First } else { Side::Second };
                    let twin = (swapped != *pattern && patterns.contains(&swapped)).then_some(side);
                    let items = items(pattern)?;
                    let is_utc = items
                        .iter()
                        .any(|item| matches!(item, Item::OwnedLiteral(text) if UTC_NAMES.contains(&&**text)));
                    Format::Pattern { packed_digits: packed_digits(&items), items, twin, is_utc }
                }
            })
        };
        Ok(Self { formats: patterns.iter().map(format).collect::<Result<_, String>>()?, are_instants })
    }

    /// The order of the first format that has a twin.
    pub fn first_order(&self) -> Option<Side> {
        self.formats.iter().find_map(|format| match format {
            Format::Pattern { twin, .. } => *twin,
            _ => None,
        })
    }

    pub fn parse(&self, value: &str, years_from: Option<i32>) -> Option<Written> {
        let mut fits = self.formats.iter().filter_map(|format| match format {
            Format::Pattern { items, twin, packed_digits, is_utc } => {
                let is_padded = *packed_digits == 0
                    || value.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() >= *packed_digits);
                let written = parse_pattern(value, items, years_from).filter(|_| is_padded)?;
                let offset = written.offset.or((*is_utc && self.are_instants).then_some(0));
                Some(with_twin(Written { offset, ..written }, *twin))
            }
            Format::Serial(epoch) => parse_serial(value, *epoch),
            Format::Epoch(per_second) => parse_epoch(value, *per_second, self.are_instants),
        });
        let is_in_range = |written: &Written| !matches!(written.day, Day::Sure(date) if date.year() > 9999);
        let first = fits.next()?;
        if is_in_range(&first) { Some(first) } else { fits.find(is_in_range).or(Some(first)) }
    }
}

fn packed_digits(items: &[Item<'_>]) -> usize {
    let width = |item: &Item<'_>| match item {
        Item::Numeric(Numeric::Year | Numeric::IsoYear, _) => Some(4),
        Item::Numeric(Numeric::Ordinal, Pad::Zero) => Some(3),
        Item::Numeric(_, Pad::Zero) => Some(2),
        _ => None,
    };
    let runs = items.split(|item| width(item).is_none()).filter(|run| run.len() > 1);
    runs.map(|run| run.iter().filter_map(width).sum()).max().unwrap_or(0)
}

fn items(pattern: &str) -> Result<Vec<Item<'static>>, String> {
    // In other languages `%f` after a point is a fraction of any length, and `%z` also reads `Z` and `+02`.
    let usual = pattern.replace(".%f", "%.f").replace("%z", "%#z");
    let items =
        StrftimeItems::new(&usual).parse_to_owned().map_err(|_| format!("{pattern:?} is not a strftime pattern"))?;
    let is_year = |item: &Item<'_>| {
        use chrono::format::Fixed::{RFC2822, RFC3339};
        matches!(
            item,
            Item::Numeric(Numeric::Year | Numeric::YearMod100 | Numeric::IsoYear, _) | Item::Fixed(RFC2822 | RFC3339)
        )
    };
    match items.iter().any(is_year) {
        true => Ok(items),
        false => Err(format!("the format {pattern:?} has no year; write formats like \"%d/%m/%Y\"")),
    }
}

fn parse_pattern(value: &str, items: &[Item<'static>], years_from: Option<i32>) -> Option<Written> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, value, items.iter()).ok()?;
    let short_year = parsed.year_mod_100().filter(|_| parsed.year().is_none() && parsed.year_div_100().is_none());
    if let Some(digits) = short_year {
        parsed.set_year(full_year(digits, years_from.unwrap_or(2000)).into()).ok()?;
    }
    if parsed.month().is_some() && parsed.day().is_none() {
        parsed.set_day(1).ok()?;
    }
    // `%Y` takes any number of digits, which would put 01/02/25 in the first century.
    let date = parsed
        .to_naive_date()
        .ok()
        .filter(|date| date.year() >= 1000 || value.contains(&format!("{:04}", date.year())))?;
    let time = match parsed.hour_mod_12() {
        None => NaiveTime::MIN,
        Some(_) if parsed.second() == Some(60) => return None,
        Some(_) => {
            parsed.set_minute(parsed.minute().unwrap_or(0).into()).ok()?;
            parsed.to_naive_time().ok()?
        }
    };
    let day = if short_year.is_some() && years_from.is_none() { Day::NoCentury } else { Day::Sure(date) };
    Some(Written { day, time, offset: parsed.offset() })
}

fn with_twin(written: Written, twin: Option<Side>) -> Written {
    let (Day::Sure(date), Some(side)) = (written.day, twin) else { return written };
    let mut both = [NaiveDate::from_ymd_opt(date.year(), date.day(), date.month()); 2];
    both[side as usize] = Some(date);
    Written { day: Day::ByOrder(both), ..written }
}

fn parse_serial(value: &str, epoch: NaiveDate) -> Option<Written> {
    let is_plain = value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let mut days: f64 = value.parse().ok().filter(|days| is_plain && *days < 3e6)?;
    // Excel counts a 29 February 1900, which never was.
    if epoch == EXCEL_EPOCH && days < 61.0 {
        days = (1.0..60.0).contains(&days).then_some(days + 1.0)?;
    }
    let moment = epoch.and_time(NaiveTime::MIN) + TimeDelta::milliseconds((days * 86_400_000.0).round() as i64);
    Some(Written { day: Day::Sure(moment.date()), time: moment.time(), offset: None })
}

fn parse_epoch(value: &str, per_second: i64, has_offset: bool) -> Option<Written> {
    let (whole, fraction) = value.split_once('.').unwrap_or((value, "0"));
    let is_exact = fraction.len() <= 9 && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let billionths = fraction.parse::<i128>().ok().filter(|_| is_exact)? * 10_i128.pow(9 - fraction.len() as u32);
    let sign = if whole.starts_with('-') { -1 } else { 1 };
    let scaled = i128::from(whole.parse::<i64>().ok()?) * 1_000_000_000 + sign * billionths;
    let nanoseconds = (scaled % i128::from(per_second) == 0).then(|| scaled / i128::from(per_second))?;
    let seconds = i64::try_from(nanoseconds.div_euclid(1_000_000_000)).ok()?;
    let moment = DateTime::from_timestamp(seconds, nanoseconds.rem_euclid(1_000_000_000) as u32)?.naive_utc();
    Some(Written { day: Day::Sure(moment.date()), time: moment.time(), offset: has_offset.then_some(0) })
}
