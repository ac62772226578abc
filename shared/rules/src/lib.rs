//! The rules file: what it may say, and which of its rule sets a header satisfies.
//!
//! This crate sees names, never cells.

mod column;
mod file;
mod header;
mod index;
mod located;
mod read;
mod rule_set;
mod rules;
mod settings;

pub use column::{Column, ColumnType, Fold, OnInvalid};
pub use file::{Limits, Lineage, Table, Thresholds};
pub use header::{Header, normalise};
pub use index::Candidates;
pub use located::{Located, RulesError};
pub use read::ReadSettings;
pub use rule_set::{Binding, Input, Mismatch, RuleSet};
pub use rules::{Rules, RulesFile};
pub use settings::{
    Character, DateOrder, DecimalMark, Delimiter, Encoding, Format, HeaderLine, LineEnd, LongRows, ShortRows, Totals,
};
