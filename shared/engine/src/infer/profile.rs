//! What a column's values look like, counted over every one of them.

use std::sync::LazyLock;

use trommel_formats::{Batch, Cell, Fate, Kind, Text};
use trommel_report::{Fault, Occurrences, Sample, Tally};
use trommel_rules::{Column, ColumnType, ReadSettings};

use crate::{
    Consumer, Reading, Votes,
    coercer::NULL_WORDS,
    types::{Bool, Float, Int, Temporal, ValueType, calendar, number::Number},
    votes::{Ballot, Side},
};

/// What a value is beyond doubt, short of how its marks and its order are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Bool,
    /// Or a two-way number.
    Whole,
    /// Whole, and more than a float holds exactly.
    Long,
    Fraction,
    Date,
    Datetime,
    Timestamp,
    Text,
}

impl Class {
    pub const ALL: [Self; 8] =
        [Self::Bool, Self::Whole, Self::Long, Self::Fraction, Self::Date, Self::Datetime, Self::Timestamp, Self::Text];
}

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// For each class.
    pub(super) counts: [u64; 8],
    pub(super) firsts: [Option<Box<Sample>>; 8],
    /// The cells that no type would keep.
    pub(super) errors: Occurrences,
    pub(super) marks: Votes,
    pub(super) orders: Votes,
}

impl Profile {
    pub(super) fn count(&self, class: Class) -> u64 {
        self.counts[class as usize]
    }

    /// Whether it has no value but nulls.
    pub(super) fn is_empty(&self) -> bool {
        self.counts == [0; 8] && self.errors.count == 0
    }

    pub(super) fn merge(&mut self, later: Self) {
        for (class, first) in later.firsts.into_iter().enumerate() {
            self.counts[class] += later.counts[class];
            self.firsts[class] = self.firsts[class].take().or(first);
        }
        self.errors.merge(later.errors, 0);
        self.marks.merge(&later.marks);
        self.orders.merge(&later.orders);
    }

    /// Once most of a block's values are text, nothing is to be learnt from the rest.
    fn is_plainly_text(&self) -> bool {
        self.count(Class::Text) > 16 && 2 * self.count(Class::Text) > self.counts.iter().sum()
    }
}

/// Profiles each column of a dataset.
pub(super) struct Profiler {
    pub width: usize,
    pub mark: Option<Side>,
    pub order: Option<Side>,
}

impl Profiler {
    pub fn new(width: usize, read: &ReadSettings) -> Self {
        Self { width, mark: read.decimal_mark.map(Side::from), order: read.date_order.map(Side::from) }
    }

    pub fn add(&self, profile: &mut Profile, text: &mut Text, cells: impl Iterator<Item = (u64, Cell)>) {
        let mut judge = Judge {
            marks: Ballot { declared: self.mark, reading: Reading::LITERAL_NUMBERS, votes: profile.marks },
            orders: Ballot { declared: self.order, reading: Reading::DAY_FIRST, votes: profile.orders },
            last: Class::Whole,
            scratch: String::new(),
        };
        for (line, cell) in cells {
            let Some(class) = judge.classify(text, cell) else {
                if cell.kind() == Kind::Error {
                    profile.errors.add(line);
                }
                continue;
            };
            profile.counts[class as usize] += 1;
            profile.firsts[class as usize]
                .get_or_insert_with(|| Box::new(Sample { line, value: start_of(text, cell) }));
            if class == Class::Text && profile.is_plainly_text() {
                break;
            }
        }
        (profile.marks, profile.orders) = (judge.marks.votes, judge.orders.votes);
    }
}

impl Consumer for Profiler {
    type Part<'a> = (&'a Self, Self::Made);
    /// With the records that a load would reject whatever the types.
    type Made = (Vec<Profile>, Tally);

    fn begin(&self, _: usize) -> Self::Part<'_> {
        (self, (vec![Profile::default(); self.width], Tally::default()))
    }

    fn take((profiler, (profiles, tally)): &mut Self::Part<'_>, batch: &mut Batch) {
        tally.rows += batch.rows.len() as u64;
        for aside in &batch.asides {
            if let Fate::Rejected(reason) = aside.fate {
                tally.rejects.entry(reason).or_default().add(aside.row.line);
            }
        }
        for (column, profile) in profiles.iter_mut().enumerate() {
            let cells = batch
                .rows
                .iter()
                .zip(batch.cells.chunks_exact(batch.width))
                .map(|(row, cells)| (row.line, cells[column]));
            if profile.is_plainly_text() {
                profile.counts[Class::Text as usize] += batch.rows.len() as u64;
            } else {
                profiler.add(profile, &mut batch.text, cells);
            }
        }
    }

    fn end(&self, (_, made): Self::Part<'_>) -> Self::Made {
        made
    }
}

/// A fraction finer than Parquet keeps would be lost in one format and not in another.
static TEMPORALS: LazyLock<[Temporal; 3]> = LazyLock::new(|| {
    [ColumnType::Date, ColumnType::Datetime, ColumnType::Timestamp]
        .map(|kind| Temporal::new(&Column::new("", kind), 1000).expect("a column with no keys is valid"))
});

/// The most digits that a float always holds exactly.
const FLOAT_DIGITS: usize = 15;

/// No number that a float holds is written longer, nor any date.
const LONGEST_VALUE: usize = 400;

fn start_of(text: &Text, cell: Cell) -> String {
    const CHARACTERS: usize = 40;
    let start = Cell::new(cell.start()..cell.end().min(cell.start() + 4 * CHARACTERS)).of_kind(cell.kind());
    text.str(start).chars().take(CHARACTERS).collect()
}

struct Judge {
    marks: Ballot,
    orders: Ballot,
    /// The next value is most likely the same.
    last: Class,
    scratch: String,
}

impl Judge {
    /// `None` for a null, and for an error, which no type would keep.
    #[inline]
    fn classify(&mut self, text: &mut Text, cell: Cell) -> Option<Class> {
        let is_short = cell.len() <= FLOAT_DIGITS && cell.kind() != Kind::Error;
        let is_same = match self.last {
            Class::Whole => is_short && Int.quick(text, cell, &mut self.marks).is_some(),
            Class::Fraction
                if is_short
                    && Float.is_vote_for_point(text, cell)
                    && (cell.is_typed() || self.marks.declared != Some(Side::Second)) =>
            {
                self.marks.add_votes_for_point((!cell.is_typed()).into());
                true
            }
            Class::Bool => Bool.quick(text, cell, &mut self.marks).is_some(),
            class @ (Class::Date | Class::Datetime | Class::Timestamp) => {
                TEMPORALS[class as usize - Class::Date as usize].quick(text, cell, &mut self.orders).is_some()
            }
            _ => false,
        };
        if is_same {
            return Some(self.last);
        }
        let trimmed = text.trimmed(cell);
        if trimmed.len() > LONGEST_VALUE && cell.kind() != Kind::Error {
            return Some(Class::Text);
        }
        let value = text.str(trimmed);
        let class = match cell.kind() {
            _ if value.is_empty() || NULL_WORDS.contains(&&*value) => return None,
            Kind::Error => return None,
            Kind::Rounded => Class::Text,
            _ if ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(&value)) => Class::Bool,
            kind => self.number(&value, kind == Kind::Number).or_else(|| self.moment(&value)).unwrap_or(Class::Text),
        };
        self.last = if class == Class::Text { self.last } else { class };
        Some(class)
    }

    /// Digits alone are a number or text, and never a date.
    fn number(&mut self, value: &str, is_typed: bool) -> Option<Class> {
        let before = if is_typed { Ballot::for_typed() } else { self.marks };
        let mut ballot = before;
        let number = Number::parse(value, &mut ballot, Fault::NotFloat).ok()?;
        let unsigned = value.strip_prefix('-').unwrap_or(value);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, ""));
        let is_bare = mantissa.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
            && value.ends_with(|c: char| c.is_ascii_digit());
        let has_leading_zero = matches!(mantissa.as_bytes(), [b'0', b'0'..=b'9', ..]) || value == "-0";
        // `12E3` is as likely a code.
        let is_code =
            !is_typed && !exponent.is_empty() && !exponent.starts_with(['+', '-']) && !mantissa.contains(['.', ',']);
        if !is_bare || has_leading_zero || is_code {
            return Some(Class::Text);
        }
        let significant = number.digits().skip_while(|digit| *digit == b'0').count();
        let is_two_way = ballot.declared.is_none()
            && ballot.votes.count(Side::First) + ballot.votes.count(Side::Second)
                == before.votes.count(Side::First) + before.votes.count(Side::Second);
        let is_whole = exponent.is_empty() && (number.point() == number.digits().count() as i64 || is_two_way);
        self.scratch.clear();
        let class = match is_whole {
            true if significant <= FLOAT_DIGITS => Class::Whole,
            true if Int.parse(value, &mut before.clone(), &mut self.scratch).is_ok() => Class::Long,
            false
                if Float.parse(value, &mut before.clone(), &mut self.scratch).is_ok()
                    && (significant <= FLOAT_DIGITS || is_exact(&self.scratch, &number)) =>
            {
                Class::Fraction
            }
            _ => return Some(Class::Text),
        };
        if !is_typed {
            self.marks = ballot;
        }
        Some(class)
    }

    fn moment(&mut self, value: &str) -> Option<Class> {
        let written = calendar::parse(value, None)?;
        let has_time = value.contains(':') || written.time != chrono::NaiveTime::MIN;
        let kind = if written.offset.is_some() { 2 } else { usize::from(has_time) };
        let mut parse = |ballot: &mut Ballot| TEMPORALS[kind].parse(value, ballot, &mut self.scratch);
        // A day that fits only with the month first has voted, though it is not valid under this reading.
        let fits = parse(&mut self.orders).is_ok()
            || self.orders.declared.is_none()
                && matches!(written.day, calendar::Day::ByOrder(_))
                && parse(&mut Ballot { declared: Some(Side::Second), ..Ballot::default() }).is_ok();
        self.scratch.clear();
        fits.then_some([Class::Date, Class::Datetime, Class::Timestamp][kind])
    }
}

/// Whether a float gives back all the digits, as it does those that a program printed from one.
fn is_exact(canonical: &str, number: &Number<'_>) -> bool {
    let digits: String = number.digits().map(char::from).collect();
    let digits = digits.trim_matches('0');
    let printed = canonical
        .parse::<f64>()
        .map(|float| format!("{:.*e}", digits.len().max(1) - 1, float.abs()))
        .unwrap_or_default();
    digits.len() <= 17 && printed.replace('.', "").starts_with(digits) || digits.is_empty()
}
