//! A rule set's row filters, compiled.

use std::collections::HashSet;

use regex::bytes::Regex;
use trommel_rules::Filter;

use crate::coercer::Coercer;

pub(crate) struct RowFilter {
    /// The table's column that it tests, unless it tests a field as written.
    pub column: Option<usize>,
    keeps_matches: bool,
    test: Test,
}

enum Test {
    Values(HashSet<Vec<u8>>),
    Pattern(Regex),
}

impl RowFilter {
    pub fn new(filter: &Filter, coercers: &[Coercer]) -> Result<Self, String> {
        let column = coercers.iter().position(|coercer| Some(&coercer.column.name) == filter.column.as_ref());
        // A value that is not valid can still be named: an invalid cell is tested as written.
        let value = |value: &String| {
            column.and_then(|column| coercers[column].literal(value).ok()).unwrap_or_else(|| value.clone()).into_bytes()
        };
        let test = match filter.keep_matching.as_ref().or(filter.drop_matching.as_ref()) {
            Some(pattern) => Test::Pattern(Regex::new(pattern).map_err(|cause| cause.to_string())?),
            None => Test::Values(filter.keep.iter().chain(&filter.drop).flatten().map(value).collect()),
        };
        Ok(Self { column, keeps_matches: filter.keep.is_some() || filter.keep_matching.is_some(), test })
    }

    pub fn keeps(&self, value: &[u8]) -> bool {
        self.keeps_matches
            == match &self.test {
                Test::Values(values) => values.contains(value),
                Test::Pattern(pattern) => pattern.is_match(value),
            }
    }
}
