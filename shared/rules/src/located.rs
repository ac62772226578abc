//! Places in a rules file, so that a fault found after parsing still names its file and line.

use std::{borrow::Cow, cell::RefCell, fmt, ops::Deref, sync::Arc};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer};

/// Rules that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct RulesError {
    pub file: String,
    pub cause: String,
}

/// A value, with the place in the rules at which it starts.
#[derive(Clone, Debug)]
pub struct Located<T> {
    file: Arc<str>,
    line: u64,
    pub value: T,
}

thread_local! {
    /// Serde has no way to hand a context down to a derived `Deserialize`.
    static FILE: RefCell<Arc<str>> = RefCell::default();
}

/// Whatever `parse` deserializes is located in `file`.
pub(crate) fn in_file<T>(file: &str, parse: impl FnOnce() -> T) -> T {
    FILE.set(file.into());
    parse()
}

impl<T> Located<T> {
    pub fn error(&self, cause: impl fmt::Display) -> RulesError {
        RulesError { file: self.file.to_string(), cause: format!("line {}: {cause}", self.line) }
    }

    pub(crate) fn with<U>(&self, value: U) -> Located<U> {
        Located { file: self.file.clone(), line: self.line, value }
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
        Ok(Self { file: FILE.with_borrow(Arc::clone), line: spanned.referenced.line(), value: spanned.value })
    }
}

impl<T: JsonSchema> JsonSchema for Located<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}
