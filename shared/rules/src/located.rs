//! Places in a rules file, so that a fault found after parsing still names its line.

use std::{fmt, ops::Deref};

use serde::{Deserialize, Deserializer};

/// Rules that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct RulesError {
    pub file: String,
    pub cause: String,
}

/// A value, with the line of the rules file on which it starts.
#[derive(Clone, Debug)]
pub struct Located<T> {
    pub line: u64,
    pub value: T,
}

impl<T> Located<T> {
    pub fn error(&self, file: &str, cause: impl fmt::Display) -> RulesError {
        RulesError { file: file.to_owned(), cause: format!("line {}: {cause}", self.line) }
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = serde_saphyr::Spanned::<T>::deserialize(deserializer)?;
        Ok(Self { line: spanned.referenced.line(), value: spanned.value })
    }
}
