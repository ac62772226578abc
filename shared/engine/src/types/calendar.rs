//! Dates and times as people write them, when the rules give no `formats`.

use chrono::{NaiveDate, NaiveTime};
use trommel_formats::is_space;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Written {
    pub day: Day,
    pub time: NaiveTime,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Day {
    Sure(NaiveDate),
    /// What it is with the day first, and with the month first.
    ByOrder([Option<NaiveDate>; 2]),
    /// As `ByOrder`, but by custom the day is first.
    Dotted([Option<NaiveDate>; 2]),
    /// As `ByOrder`, but the year could be first too: `10-11-12`.
    AnyOrder([Option<NaiveDate>; 2]),
    /// A real day, but for its century.
    NoCentury,
}

/// The year that two digits mean, in the hundred years from `years_from`.
pub(crate) fn full_year(two_digits: i32, years_from: i32) -> i32 {
    years_from + (two_digits - years_from).rem_euclid(100)
}

pub(crate) fn parse(value: &str, years_from: Option<i32>) -> Option<Written> {
    let mut cursor = Cursor(value);
    let day = cursor.day(years_from)?;
    let (time, offset) = if cursor.0.is_empty() { (NaiveTime::MIN, None) } else { cursor.time()? };
    cursor.0.is_empty().then_some(Written { day, time, offset })
}

#[derive(Clone, Copy)]
enum Part {
    Digits { value: u32, length: usize },
    Month(u32),
}

/// The place of the name that starts with these letters. Which it is cannot be foreseen, so no branch depends on that.
#[inline(always)]
fn place_of<const N: usize>(letters: [u8; 3], names: &[&str; N]) -> Option<usize> {
    let word = |letters: &[u8]| u32::from_le_bytes([letters[0], letters[1], letters[2], 0]);
    let mut places = 0_u32;
    for (place, name) in names.iter().enumerate() {
        places |= u32::from(word(name.as_bytes()) == word(&letters) | 0x20_2020) << place;
    }
    (places != 0).then_some(places.trailing_zeros() as usize)
}

#[inline(always)]
pub(super) fn month_of(letters: [u8; 3]) -> Option<usize> {
    place_of(letters, &MONTHS).map(|place| place + 1)
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.bytes().take_while(wanted).count());
        taken
    }

    /// Takes a word, in any case.
    #[inline(always)]
    fn take(&mut self, word: &str) -> bool {
        let split = self.0.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word));
        split.map(|(_, rest)| self.0 = rest).is_some()
    }

    #[inline(always)]
    fn spaces(&mut self) -> bool {
        let before = self.0.len();
        self.0 = self.0.strip_prefix(' ').unwrap_or(self.0);
        if self.0.bytes().next().is_some_and(|next| !next.is_ascii_graphic()) {
            self.0 = self.0.trim_start_matches(is_space);
        }
        self.0.len() < before
    }

    #[inline(always)]
    fn digits(&mut self, most: usize) -> Option<(u32, usize)> {
        let digits = self.0.bytes().take(most).take_while(u8::is_ascii_digit);
        let (value, length) =
            digits.fold((0, 0), |(value, length), digit| (value * 10 + u32::from(digit - b'0'), length + 1));
        self.0 = &self.0[length..];
        (length > 0).then_some((value, length))
    }

    fn two_digits(&mut self) -> Option<u32> {
        self.digits(2).filter(|(_, length)| *length == 2).map(|(value, _)| value)
    }

    /// The place in `names` of a name, or of its first three letters or more.
    #[inline(always)]
    fn name<const N: usize>(&mut self, names: &[&str; N]) -> Option<u32> {
        let mut ahead = Cursor(self.0);
        let word = ahead.take_while(u8::is_ascii_alphabetic);
        let found = place_of(*word.as_bytes().first_chunk()?, names)?;
        let name = names[found];
        (word.len() == 3 || name.get(..word.len())?.eq_ignore_ascii_case(word)).then_some(())?;
        self.0 = ahead.0;
        Some(found as u32 + 1)
    }

    #[inline(always)]
    fn part(&mut self) -> Option<Part> {
        let Some((value, length)) = self.digits(8) else { return self.name(&MONTHS).map(Part::Month) };
        if length <= 2 && self.0.starts_with(|c: char| c.is_ascii_alphabetic()) {
            _ = ["st", "nd", "rd", "th"].iter().any(|suffix| self.take(suffix));
        }
        Some(Part::Digits { value, length })
    }

    /// The mark between two parts, which may be just a space or nothing.
    #[inline(always)]
    fn separator(&mut self) -> Option<u8> {
        let mark = self.0.bytes().next().filter(|mark| b"-/.,".contains(mark));
        self.0 = &self.0[usize::from(mark.is_some())..];
        self.spaces();
        mark
    }

    fn day(&mut self, years_from: Option<i32>) -> Option<Day> {
        use Part::{Digits, Month};
        if self.name(&WEEKDAYS).is_some() {
            self.separator();
        }
        let date =
            |year: u32, month: u32, day: u32| NaiveDate::from_ymd_opt(year as i32, month, day).filter(|_| year > 0);
        let first = self.part()?;
        if let Digits { value, length: 8 } = first {
            return date(value / 10_000, value / 100 % 100, value % 100).filter(|_| value >= 10_000_000).map(Day::Sure);
        }
        let (mark, second, next_mark, third) = (self.separator(), self.part()?, self.separator(), self.part()?);
        let Digits { value: last, length: last_length } = third else { return None };
        let is_marked_alike = mark == next_mark && matches!(mark, Some(b'-' | b'/' | b'.'));
        if mark == Some(b'.') {
            self.take(".");
        }
        // A leap year stands in for an unknown one, to tell a day without a century from one that cannot be.
        let year_of = |digits: u32| years_from.map_or(2000, |from| full_year(digits as i32, from) as u32);
        let year = if last_length == 2 { year_of(last) } else { last };
        let day = match (first, second, last_length) {
            (Digits { value: year, length: 4 }, Digits { value: month, length: 1..=2 }, 1..=2) if is_marked_alike => {
                return date(year, month, last).map(Day::Sure);
            }
            (Digits { value: year, length: 4 }, Month(month), 1..=2) => return date(year, month, last).map(Day::Sure),
            (Digits { value: day, length: 1..=2 }, Month(month), 2 | 4)
            | (Month(month), Digits { value: day, length: 1..=2 }, 2 | 4) => Day::Sure(date(year, month, day)?),
            (Digits { value: a, length: 1..=2 }, Digits { value: b, length: 1..=2 }, 2 | 4) if is_marked_alike => {
                match [date(year, b, a), date(year, a, b)] {
                    [None, None] => return None,
                    both if mark == Some(b'.') => Day::Dotted(both),
                    both if mark == Some(b'-') && last_length == 2 && date(year_of(a), b, last).is_some() => {
                        Day::AnyOrder(both)
                    }
                    both => Day::ByOrder(both),
                }
            }
            _ => return None,
        };
        Some(if last_length == 2 && years_from.is_none() { Day::NoCentury } else { day })
    }

    fn time(&mut self) -> Option<(NaiveTime, Option<i32>)> {
        let is_iso = self.take("T");
        if !is_iso {
            self.take(",");
            self.spaces().then_some(())?;
        }
        let (mut hour, _) = self.digits(2)?;
        let (mut minute, mut second, mut nanosecond) = (None, 0, 0);
        if self.take(":") || is_iso {
            minute = Some(self.two_digits()?);
            if self.take(":") || is_iso && self.0.starts_with(|c: char| c.is_ascii_digit()) {
                second = self.two_digits()?;
                if self.take(".") || self.take(",") {
                    let (fraction, length) = self.digits(9)?;
                    nanosecond = fraction * 10_u32.pow(9 - length as u32);
                    self.take_while(|digit| *digit == b'0');
                }
            }
        }
        self.spaces();
        if let Some(half) =
            [["am", "a.m."], ["pm", "p.m."]].iter().position(|words| words.iter().any(|word| self.take(word)))
        {
            hour = (1..=12).contains(&hour).then_some(hour % 12 + 12 * half as u32)?;
            minute.get_or_insert(0);
            self.spaces();
        }
        let time = NaiveTime::from_hms_nano_opt(hour, minute?, second, nanosecond)?;
        Some((time, if self.0.is_empty() { None } else { Some(self.offset()?) }))
    }

    fn offset(&mut self) -> Option<i32> {
        if self.take("Z") || (self.take("UTC") || self.take("GMT")) && self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.take("+") { 1 } else { (self.take("-") || self.take("−")).then_some(-1)? };
        let (hours, _) = self.digits(2)?;
        let minutes = if self.take(":") || !self.0.is_empty() { self.two_digits()? } else { 0 };
        (hours < 24 && minutes < 60).then_some(sign * (hours * 3600 + minutes * 60) as i32)
    }
}
