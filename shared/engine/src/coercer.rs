//! One column's rules, compiled, and applied to a batch of its cells.

use std::{borrow::Cow, cmp::Ordering, collections::HashSet};

use regex::Regex;
use trommel_formats::{Cell, Kind, Text};
use trommel_report::Fault;
use trommel_rules::{Column, ColumnType, OnInvalid, ReadSettings};

use crate::{
    logs::LoggedColumn,
    types::{Bool, Decimal, Enum, Float, Int, Str, Temporal, ValueType},
    votes::{Ballot, Franchise, Question, Side},
};

pub(crate) const NULL_WORDS: [&str; 18] = [
    "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>", "N/A", "NA", "NULL",
    "NaN", "n/a", "nan", "null", r"\N",
];

enum Type {
    Str(Str),
    Int(Int),
    Float(Float),
    Decimal(Decimal),
    Bool(Bool),
    Enum(Enum),
    Temporal(Temporal),
}

/// Compiles `$body` once for each type, so that no cell pays for the choice.
macro_rules! with_type {
    ($type:expr, $name:ident => $body:expr) => {
        match $type {
            Type::Str($name) => $body,
            Type::Int($name) => $body,
            Type::Float($name) => $body,
            Type::Decimal($name) => $body,
            Type::Bool($name) => $body,
            Type::Enum($name) => $body,
            Type::Temporal($name) => $body,
        }
    };
}

impl Type {
    fn new(column: &Column, resolution: u32) -> Result<Self, String> {
        Ok(match column.kind {
            ColumnType::String => Self::Str(Str { trim: column.trim }),
            ColumnType::Int => Self::Int(Int),
            ColumnType::Float => Self::Float(Float),
            ColumnType::Decimal => Self::Decimal(Decimal {
                precision: column.precision.unwrap_or(Column::MAX_PRECISION),
                scale: column.scale.unwrap_or(0),
            }),
            ColumnType::Bool => Self::Bool(Bool),
            ColumnType::Enum => Self::Enum(Enum::new(column.values.as_deref().unwrap_or_default())),
            ColumnType::Date | ColumnType::Datetime | ColumnType::Timestamp => {
                Self::Temporal(Temporal::new(column, resolution)?)
            }
        })
    }
}

/// A cell that is invalid, or a null that may not be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Finding {
    pub row: usize,
    pub column: usize,
    /// The fault and the cell as written; `None` for a null.
    pub invalid: Option<(Fault, Cell)>,
    pub rejects_row: bool,
}

/// Where a pass over one column puts what it finds.
pub(crate) struct Pass<'a> {
    pub text: &'a mut Text,
    pub column: usize,
    pub ballot: Ballot,
    pub nulls: u64,
    pub findings: &'a mut Vec<Finding>,
    pub scratch: &'a mut String,
}

pub(crate) struct Coercer {
    pub column: Column,
    pub logged: LoggedColumn,
    kind: Type,
    /// The same without `formats`, for dates that a format or the rules have written in ISO 8601.
    unformatted: Option<Temporal>,
    nulls: Vec<String>,
    /// For each first byte, the lengths (modulo 64) of the null words that start with it.
    null_lengths: Box<[u64; 256]>,
    /// These four are canonical text.
    default: Option<String>,
    min: Option<String>,
    max: Option<String>,
    values: Option<HashSet<String>>,
    pattern: Option<Regex>,
    /// Whether the type alone decides what is valid.
    is_plain: bool,
}

impl Coercer {
    /// `resolution` is the finest step of time that the output keeps, in nanoseconds.
    pub fn new(column: &Column, resolution: u32) -> Result<Self, String> {
        let kind = Type::new(column, resolution)?;
        let usual = NULL_WORDS.iter().filter(|_| column.kind != ColumnType::String).map(|word| word.to_string());
        let mut nulls = column.nulls.clone().unwrap_or_else(|| usual.collect());
        if let Type::Enum(values) = &kind {
            nulls.retain(|word| !values.has_exactly(word));
        }
        let mut null_lengths = Box::new([0; 256]);
        nulls
            .iter()
            .filter(|word| !word.is_empty())
            .for_each(|word| null_lengths[usize::from(word.as_bytes()[0])] |= 1 << (word.len() % 64));
        let unformatted = (!column.formats.is_empty())
            .then(|| Temporal::new(&Column { formats: Vec::new(), ..column.clone() }, resolution));
        let unformatted = unformatted.transpose()?;
        let pattern = |pattern: &String| Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$")));
        let pattern =
            column.pattern.as_ref().map(pattern).transpose().map_err(|cause| format!("`pattern`: {cause}"))?;
        let mut coercer = Self {
            column: column.clone(),
            logged: LoggedColumn::new(&column.name),
            kind,
            unformatted,
            nulls,
            null_lengths,
            default: None,
            min: None,
            max: None,
            values: None,
            pattern,
            is_plain: false,
        };

        let literal = |key: &str, value: &String| coercer.canonical(value).map_err(|cause| format!("`{key}`: {cause}"));
        let min = column.min.as_ref().map(|min| literal("min", min)).transpose()?;
        let max = column.max.as_ref().map(|max| literal("max", max)).transpose()?;
        let values = column.values.as_ref().filter(|_| column.kind != ColumnType::Enum);
        let values = values.map(|values| values.iter().map(|value| literal("values", value)).collect()).transpose()?;
        if min.as_ref().zip(max.as_ref()).is_some_and(|(min, max)| coercer.compare(min, max).is_gt()) {
            return Err("`min` is above `max`".into());
        }
        coercer.is_plain = [&min, &max, &column.pattern].iter().all(|key| key.is_none())
            && values.is_none()
            && column.max_length.is_none();
        (coercer.min, coercer.max, coercer.values) = (min, max, values);
        let default = column.default.as_ref().map(|default| coercer.literal(default));
        coercer.default = default.transpose().map_err(|cause| format!("`default`: {cause}"))?;
        Ok(coercer)
    }

    /// The canonical text of a value that the rules give, which must be valid.
    pub fn literal(&self, value: &str) -> Result<String, String> {
        if value.is_empty() {
            return Ok(String::new());
        }
        let canonical = self.canonical(value)?;
        self.check(value, &canonical).map_err(|fault| format!("{value:?} {}", fault.advice()))?;
        Ok(canonical)
    }

    /// The rules may write a value as the output would, or in the column's own `formats`.
    fn canonical(&self, value: &str) -> Result<String, String> {
        let mut ballot = if self.column.kind.is_number() { Ballot::for_typed() } else { Ballot::default() };
        let mut out = String::new();
        let parsed = with_type!(&self.kind, kind => kind.parse(value, &mut ballot, &mut out));
        let parsed = parsed.or_else(|fault| {
            self.unformatted.as_ref().map_or(Err(fault), |kind| kind.parse(value, &mut ballot, &mut out))
        });
        parsed.map(|()| out).map_err(|fault| format!("{value:?} {}", fault.advice()))
    }

    /// `delimiter` is the dataset's: a `;` is there because commas are taken, so it leaves nothing to assume.
    pub fn franchise(&self, read: &ReadSettings, delimiter: Option<&str>) -> Franchise {
        let point = Some(Side::First).filter(|_| !delimiter.is_some_and(|delimiter| delimiter.starts_with(';')));
        let mark = self.column.decimal_mark.or(read.decimal_mark).map(Side::from);
        let (question, declared, assumed) = match &self.kind {
            Type::Int(_) => (Question::DecimalMark, mark, [None, point]),
            Type::Float(_) | Type::Decimal(_) => (Question::DecimalMark, mark, [point, None]),
            Type::Temporal(kind) => (Question::DateOrder, read.date_order.map(Side::from), [kind.assumed_order(); 2]),
            Type::Str(_) | Type::Bool(_) | Type::Enum(_) => return Franchise::default(),
        };
        Franchise { question: Some(question), declared, assumed }
    }

    /// Makes each cell canonical, or null.
    pub fn coerce<'a>(&self, cells: impl Iterator<Item = &'a mut Cell>, pass: &mut Pass<'_>) {
        with_type!(&self.kind, kind => self.coerce_as(kind, cells, pass));
    }

    #[inline(never)]
    fn coerce_as<'a>(&self, kind: &impl ValueType, cells: impl Iterator<Item = &'a mut Cell>, pass: &mut Pass<'_>) {
        if !self.is_plain {
            return cells.enumerate().for_each(|(row, cell)| *cell = self.coerce_one(kind, row, *cell, pass));
        }
        // The usual null words fit no type's quick path, but a column's own may.
        let has_own_nulls = self.column.nulls.is_some();
        let (in_bulk, mut votes_for_point) = (pass.ballot.counts_points_in_bulk() && !has_own_nulls, 0);
        let mut as_typed = Ballot::for_typed();
        for (row, cell) in cells.enumerate() {
            if in_bulk && kind.is_vote_for_point(pass.text, *cell) {
                votes_for_point += u64::from(!cell.is_typed());
                continue;
            }
            let quick = if cell.is_typed() {
                let is_sound = matches!(cell.kind(), Kind::Number | Kind::Moment) && !has_own_nulls;
                is_sound.then(|| kind.quick(pass.text, *cell, &mut as_typed)).flatten()
            } else if has_own_nulls && self.may_be_null(pass.text, *cell) {
                None
            } else {
                kind.quick(pass.text, *cell, &mut pass.ballot)
            };
            *cell = quick.unwrap_or_else(|| {
                std::hint::cold_path();
                self.coerce_one(kind, row, *cell, pass)
            });
        }
        pass.ballot.add_votes_for_point(votes_for_point);
        pass.ballot.votes.above_one |= as_typed.votes.above_one;
    }

    #[inline]
    fn may_be_null(&self, text: &mut Text, cell: Cell) -> bool {
        let trimmed = text.trimmed(cell);
        self.is_like_null(text.bytes(trimmed)) || trimmed.len() != cell.len()
    }

    #[inline]
    fn is_like_null(&self, value: &[u8]) -> bool {
        value.first().is_none_or(|first| self.null_lengths[usize::from(*first)] >> (value.len() % 64) & 1 == 1)
    }

    pub fn is_null(&self, value: &[u8]) -> bool {
        value.is_empty() || self.is_like_null(value) && self.nulls.iter().any(|word| word.as_bytes() == value)
    }

    #[inline(never)]
    fn coerce_one(&self, kind: &impl ValueType, row: usize, written: Cell, pass: &mut Pass<'_>) -> Cell {
        match self.value(kind, written, pass) {
            Ok(Some(value)) => value,
            Ok(None) => self.without_value(row, None, pass),
            Err(fault) => self.without_value(row, Some((fault, written)), pass),
        }
    }

    /// What takes the place of a cell that is invalid, or else null.
    fn without_value(&self, row: usize, invalid: Option<(Fault, Cell)>, pass: &mut Pass<'_>) -> Cell {
        pass.nulls += u64::from(invalid.is_none());
        let takes_default = invalid.is_none() || self.column.on_invalid == OnInvalid::Default;
        let default = self.default.as_ref().filter(|_| takes_default);
        let cell = default.map_or(Cell::NULL, |default| pass.text.push(default.as_bytes()));
        let rejects_row = invalid.is_some() && self.column.on_invalid == OnInvalid::Reject
            || cell.is_empty() && !self.column.nullable;
        if invalid.is_some() || rejects_row {
            pass.findings.push(Finding { row, column: pass.column, invalid, rejects_row });
        }
        cell
    }

    fn value(&self, kind: &impl ValueType, written: Cell, pass: &mut Pass<'_>) -> Result<Option<Cell>, Fault> {
        let Pass { text, ballot, scratch, .. } = pass;
        let cell = if self.column.trim { text.trimmed(written) } else { written };
        let cell = text.unescaped(cell);
        if self.is_null(text.bytes(cell)) {
            return Ok(None);
        }
        let mut as_typed = Ballot::for_typed();
        let used = match written.kind() {
            Kind::Error => return Err(Fault::ErrorCell),
            Kind::Rounded if self.column.kind == ColumnType::Int => return Err(Fault::NotInt),
            Kind::Rounded if self.column.kind == ColumnType::Decimal => return Err(Fault::NotDecimal),
            Kind::Number | Kind::Rounded | Kind::Moment => &mut as_typed,
            Kind::Text | Kind::Quoted | Kind::Escaped => &mut *ballot,
        };
        let unformatted = self.unformatted.as_ref().filter(|_| written.kind() == Kind::Moment);
        let has_declined =
            self.is_plain && self.column.nulls.is_none() && !written.is_typed() && cell.len() == written.len();
        let value = match (unformatted.is_none() && !has_declined).then(|| kind.quick(text, cell, used)).flatten() {
            Some(value) => value,
            None => {
                scratch.clear();
                let written = match text.short_ascii(cell) {
                    Some(ascii) => ascii.into(),
                    None if matches!(self.kind, Type::Str(_) | Type::Enum(_)) => text.str(cell),
                    None => narrowed(text.str(cell)),
                };
                match unformatted {
                    Some(kind) => kind.parse(&written, used, scratch)?,
                    None => kind.parse(&written, used, scratch)?,
                }
                text.push(scratch.as_bytes())
            }
        };
        ballot.votes.above_one |= as_typed.votes.above_one;
        if !self.is_plain {
            self.check(&text.str(cell), &text.str(value))?;
        }
        Ok(Some(value))
    }

    fn check(&self, written: &str, canonical: &str) -> Result<(), Fault> {
        let is_beyond =
            |bound: &Option<String>, side| bound.as_ref().is_some_and(|bound| self.compare(canonical, bound) == side);
        if is_beyond(&self.min, Ordering::Less) || is_beyond(&self.max, Ordering::Greater) {
            Err(Fault::OutOfRange)
        } else if self.values.as_ref().is_some_and(|values| !values.contains(canonical)) {
            Err(Fault::NotInValues)
        } else if self.column.max_length.is_some_and(|most| written.len() > most && written.chars().count() > most) {
            Err(Fault::TooLong)
        } else if self.pattern.as_ref().is_some_and(|pattern| !pattern.is_match(written)) {
            Err(Fault::PatternMismatch)
        } else {
            Ok(())
        }
    }

    /// Orders two canonical values.
    fn compare(&self, a: &str, b: &str) -> Ordering {
        match self.kind {
            Type::Float(_) => a.parse::<f64>().ok().partial_cmp(&b.parse().ok()).unwrap_or(Ordering::Equal),
            // These have no leading zeros, and the same number of digits after any point.
            Type::Int(_) | Type::Decimal(_) => match (a.starts_with('-'), b.starts_with('-')) {
                (false, false) => (a.len(), a).cmp(&(b.len(), b)),
                (true, true) => (b.len(), b).cmp(&(a.len(), a)),
                (a_is_negative, b_is_negative) => b_is_negative.cmp(&a_is_negative),
            },
            _ => a.trim_end_matches('Z').cmp(b.trim_end_matches('Z')),
        }
    }
}

/// East Asian keyboards type digits and marks in their full-width forms.
fn narrowed(text: Cow<'_, str>) -> Cow<'_, str> {
    let narrow = |c: char| ('！'..='～').contains(&c).then(|| char::from((c as u32 - '！' as u32) as u8 + b'!'));
    if text.is_ascii() { text } else { text.chars().map(|c| narrow(c).unwrap_or(c)).collect() }
}
