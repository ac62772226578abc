//! The rules file: what it may say, and which of its rule sets a header satisfies.
//!
//! This crate sees names, never cells.

mod binding;
mod column;
mod declared;
mod file;
mod header;
mod index;
mod located;
mod overlap;
mod read;
mod rule_set;
mod rules;
mod schema;
mod settings;

pub use binding::{Binding, Mismatch};
pub use column::{Column, ColumnType, Fold, OnInvalid};
pub use declared::{Case, Filter, Step};
pub use file::{Limits, Lineage, Table, Thresholds, json_schema};
pub use header::key;
pub use header::{Header, normalise};
pub use index::Candidates;
pub use located::{Located, RulesError};
pub use read::ReadSettings;
pub use rule_set::{RuleSet, Want};
pub use rules::{Rules, RulesFile};
pub use settings::{
    Character, DateOrder, DecimalMark, Delimiter, Encoding, Format, HeaderLine, LineEnd, LineRange, LongRows,
    ShortRows, Totals, Trailer, Widths,
};
