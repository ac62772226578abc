use std::io;

use serde::{Deserialize, Serialize};
use trommel_report::{Code, Problem};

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

    pub(crate) fn over_limit(what: &str, limit: impl std::fmt::Display, setting: &str) -> Self {
        Self::new(Code::OverLimit, format!("{what} is over the limit of {limit}; `{setting}` raises it"))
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
