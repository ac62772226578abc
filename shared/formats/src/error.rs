use std::io;

use serde::{Deserialize, Serialize};
use trommel_report::{Code, Problem, Reason};
use trommel_rules::ReadSettings;

const LATE_COLUMN: &str = "a column first appears far from the start";

/// Why a dataset cannot be read at all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}{cause}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct Error {
    pub code: Code,
    pub line: Option<u64>,
    pub cause: String,
}

impl Error {
    pub fn new(code: Code, cause: impl Into<String>) -> Self {
        Self { code, line: None, cause: cause.into() }
    }

    pub(crate) fn unreadable(cause: impl std::fmt::Display) -> Self {
        Self::new(Code::Unreadable, cause.to_string())
    }

    /// For a file of a known format that breaks that format's rules.
    pub(crate) fn corrupt(format: impl std::fmt::Display, cause: impl std::fmt::Display) -> Self {
        Self::new(Code::Corrupt, format!("it is cut off or corrupt, as {format}: {cause}; ask for it again"))
    }

    pub(crate) fn foreign(what: &str) -> Self {
        Self::unreadable(format_args!("it is {what}, not a format that trommel reads; `ignore` passes over such files"))
    }

    /// Ends a reading that has gone far enough.
    pub(crate) fn enough() -> Self {
        Self::unreadable("")
    }

    pub(crate) fn is_enough(&self) -> bool {
        self.cause.is_empty()
    }

    pub(crate) fn late_column() -> Self {
        Self::unreadable(LATE_COLUMN)
    }

    /// Whether the dataset has columns that its start did not show, and would be read under [`Look::Thorough`](crate::Look).
    pub fn wants_thorough_look(&self) -> bool {
        self.cause == LATE_COLUMN
    }

    pub(crate) fn over_limit(what: &str, limit: impl std::fmt::Display, setting: &str) -> Self {
        Self::new(Code::OverLimit, format!("{what} is over the limit of {limit}; `{setting}` raises it"))
    }

    pub(crate) fn too_many_columns(read: &ReadSettings) -> Self {
        Self::over_limit("the number of its columns", read.column_limit(), "max_columns")
    }

    pub(crate) fn too_deep(read: &ReadSettings) -> Self {
        Self::over_limit("the depth of its nesting", read.depth_limit(), "max_depth")
    }

    pub(crate) fn bad_encoding() -> Self {
        Self::new(Code::BadEncoding, format!("it has {}", Reason::BadEncoding.advice()))
    }

    /// For an archive or a workbook without a dataset.
    pub fn holds_nothing() -> Self {
        Self::new(Code::Empty, "it holds no file or sheet with anything in it")
    }

    pub(crate) fn encrypted() -> Self {
        Self::new(Code::Encrypted, "it has a password; ask for it without one")
    }

    pub(crate) fn record_too_long(limit: usize) -> Self {
        Self::over_limit("a record", format_args!("{limit} bytes"), "max_record_bytes")
    }

    pub(crate) fn at(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::unreadable(format_args!("it cannot be read: {error}")))
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::new(error.code, error.to_string())
    }
}
