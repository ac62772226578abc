//! The closed lists: why a record is rejected, why a cell is invalid, and what can be wrong with a dataset.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a record was rejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    TooFewCells,
    TooManyCells,
    BrokenQuote,
    UnclosedQuote,
    RecordTooLong,
    BadEncoding,
    AboveHeader,
    UnitsRow,
    TotalsRow,
    Footnote,
    ReorderedHeader,
    BadJson,
    DuplicateKey,
    Unselected,
    NoParent,
    InvalidCell,
    NullNotAllowed,
}

impl Reason {
    /// What happened, and the setting that deals with it.
    pub fn advice(self) -> &'static str {
        match self {
            Self::TooFewCells => "too few cells; `short_rows: pad` loads such rows",
            Self::TooManyCells => "too many cells; `long_rows: cut` loads such rows",
            Self::BrokenQuote => "a stray quote inside a quoted cell; check `quote` and `escape`",
            Self::UnclosedQuote => "a quote that is never closed; `quote: none` reads quotes as text",
            Self::RecordTooLong => "a quote that is still open at the record limit, `max_record_bytes`",
            Self::BadEncoding => {
                "bytes that the encoding does not allow; set `encoding`, often to windows-1252 or utf-16le"
            }
            Self::AboveHeader => "a full row above the header; set `header` or `skip_first` to skip it",
            Self::UnitsRow => "units under the header; `skip_after_header: 1` skips them",
            Self::TotalsRow => "a totals row; `totals: skip` skips such rows, and `totals: keep` loads them",
            Self::Footnote => "a footnote; `skip_last` or `comment` skips such lines",
            Self::ReorderedHeader => "the header again, in another order",
            Self::BadJson => "a line that is not a JSON object; `comment` or `skip_first` skips such lines",
            Self::DuplicateKey => "a key that stands twice with different values",
            Self::Unselected => {
                "a line that no rule set's `lines` or `starts_with` selects; `skip_first` or `comment` skips it"
            }
            Self::NoParent => "no parent record before it, or one that was rejected",
            Self::InvalidCell => "an invalid cell in a column with `on_invalid: reject`",
            Self::NullNotAllowed => "no value in a column with `nullable: false`; a `default` would fill it",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why a cell is invalid. Finer than its [`reason`](Fault::reason), so that a message can name the right setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    NotInt,
    NotFloat,
    NotDecimal,
    NotBool,
    NotInValues,
    NotDate,
    NotDatetime,
    NotTimestamp,
    OutOfRange,
    TooPrecise,
    TooLong,
    PatternMismatch,
    NoTimezone,
    DaylightSaving,
    ErrorCell,
    StepFailed,
    Cut,
    UnsettledOrder,
    UnsettledMark,
    UnsettledCentury,
    MixedCurrencies,
    MixedPercentages,
}

impl Fault {
    /// Its name in `losses.jsonl` and the report.
    pub fn reason(self) -> &'static str {
        self.wording().0
    }

    pub fn advice(self) -> &'static str {
        self.wording().1
    }

    pub fn is_ambiguous(self) -> bool {
        self.reason() == "ambiguous"
    }

    /// Whether the text is not of the column's type at all.
    pub fn is_misfit(self) -> bool {
        self.reason().starts_with("not_")
    }

    fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::NotInt => ("not_int", "is not a whole number; check `type`, or list it in `nulls`"),
            Self::NotFloat => ("not_float", "is not a number; check `decimal_mark`, or list it in `nulls`"),
            Self::NotDecimal => ("not_decimal", "is not a number; check `decimal_mark`, or list it in `nulls`"),
            Self::NotBool => ("not_bool", "is not true or false; check `type`, or list it in `nulls`"),
            Self::NotInValues => ("not_in_values", "is not in the column's `values`"),
            Self::NotDate => {
                ("not_date", "is not a date; check `date_order` and `formats` (`excel` reads serial numbers)")
            }
            Self::NotDatetime => ("not_datetime", "is not a date and time without an offset; check `formats`"),
            Self::NotTimestamp => ("not_timestamp", "is not a timestamp; check `formats`"),
            Self::OutOfRange => ("out_of_range", "is out of range; check `min`, `max`, `precision` and `type`"),
            Self::TooPrecise => ("too_precise", "has more digits than the column keeps; check `scale` and `type`"),
            Self::TooLong => ("too_long", "is longer than `max_length`"),
            Self::PatternMismatch => ("pattern_mismatch", "does not match `pattern`"),
            Self::NoTimezone => ("no_timezone", "has no offset; set `timezone`"),
            Self::DaylightSaving => ("daylight_saving", "is skipped or repeated by daylight saving; see `fold`"),
            Self::ErrorCell => ("error_cell", "is an error, or a formula that was saved without its result"),
            Self::StepFailed => ("step_failed", "does not fit one of the column's `steps`"),
            Self::Cut => ("cut", "lies past the last column, and `long_rows: cut` dropped it"),
            Self::UnsettledOrder => ("ambiguous", "may have the day or the month first; set `date_order`"),
            Self::UnsettledMark => ("ambiguous", "may hold a decimal mark or a group mark; set `decimal_mark`"),
            Self::UnsettledCentury => ("ambiguous", "has a two-digit year; set `years_from`, such as 1950"),
            Self::MixedCurrencies => ("ambiguous", "is in one of several currencies; load the column as a string"),
            Self::MixedPercentages => ("ambiguous", "is a percentage among plain numbers; load the column as a string"),
        }
    }
}

/// The kind of a [`Problem`](crate::Problem).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Assumed,
    RescuedQuotes,
    InvalidCells,
    RejectedRecords,
    CutCells,
    BeyondHeader,
    PossibleRename,
    RepeatedHeading,
    SuspectQuote,
    ColumnLost,
    TooManyRejected,
    Ambiguous,
    BadEncoding,
    ReorderedHeader,
    NoMatch,
    SeveralMatches,
    DuplicateColumn,
    Empty,
    Unreadable,
    Corrupt,
    Encrypted,
    Trailer,
    TooFewRows,
    HeldTogether,
    Missing,
    OverLimit,
    Strict,
    Duplicate,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Code {
    /// Whether such a problem in one member or sheet puts the others in doubt too.
    pub fn spoils_upload(self) -> bool {
        matches!(self, Self::Corrupt | Self::Encrypted | Self::OverLimit)
    }

    /// The status that a dataset with such a problem has at best.
    pub fn status(self) -> crate::Status {
        use crate::Status;
        match self {
            Self::Assumed | Self::RescuedQuotes => Status::Ok,
            Self::InvalidCells
            | Self::RejectedRecords
            | Self::CutCells
            | Self::BeyondHeader
            | Self::PossibleRename
            | Self::RepeatedHeading
            | Self::SuspectQuote => Status::Warn,
            _ => Status::Held,
        }
    }
}
