//! The shape of a rules file.

use std::{collections::HashSet, fmt};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Column, Located, ReadSettings, RulesError,
    declared::{DeclaredRuleSet, Map},
};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Trommel rules")]
pub(crate) struct Document {
    /// The tables to fill, by name.
    pub tables: Option<IndexMap<String, Located<Table>>>,
    pub limits: Option<Located<Limits>>,
    /// Globs on an upload's path, or on path/dataset.
    #[serde(default)]
    pub ignore: Vec<Located<String>>,
    pub read: Option<Located<ReadSettings>>,
    /// How particular partners' files are recognised, read and mapped, by name.
    #[serde(default)]
    pub rule_sets: IndexMap<String, Located<DeclaredRuleSet>>,
    /// Maps that rule sets can `use`, by name.
    #[serde(default)]
    pub mappings: IndexMap<String, Map>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Table {
    #[serde(skip)]
    pub name: String,
    pub columns: Vec<Located<Column>>,
    /// Columns to append, which say where each row came from.
    #[serde(default)]
    pub lineage: Vec<Lineage>,
    #[serde(default)]
    pub limits: Limits,
}

impl Located<Table> {
    pub(crate) fn check(&self) -> Result<(), RulesError> {
        let Table { name, columns, lineage, limits } = &self.value;
        let fail = |cause: &str| Err(self.error(format!("table {name}: {cause}")));
        let fits_a_file_name = |c: char| c.is_alphanumeric() || "_-. ".contains(c);
        if name.is_empty() || name.len() > 200 || name.starts_with('.') || !name.chars().all(fits_a_file_name) {
            return fail("a table's name becomes a file name: use letters, digits, `_` and `-`");
        }
        if ["rejects", "losses"].contains(&name.to_lowercase().as_str()) {
            return fail("that name is taken by one of the load's own files");
        }
        if columns.is_empty() {
            return fail("`columns` is empty");
        }
        let mut names = HashSet::new();
        for column in columns {
            column.check().map_err(|cause| column.error(format!("column {}: {cause}", column.name)))?;
            if !names.insert(column.name.to_lowercase()) {
                return Err(column.error(format!("table {name} has two columns named {}", column.name)));
            }
        }
        if let Some(twice) = lineage.iter().find(|lineage| !names.insert(lineage.to_string())) {
            return fail(&format!("`lineage` would add a second column named {twice}"));
        }
        limits.check().or_else(|cause| fail(&cause))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lineage {
    SourceFile,
    SourceDataset,
    SourceLine,
    RuleSet,
    LoadId,
}

impl fmt::Display for Lineage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// The share of a column's cells that may be invalid before it is flagged [default: 0.01].
    pub alert_above: Option<f64>,
    /// The share of a dataset's records that may be lost before it is held [default: 0.2].
    pub hold_above: Option<f64>,
}

/// [`Limits`] with nothing left open.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    pub alert_above: f64,
    pub hold_above: f64,
}

impl Limits {
    pub fn or(self, fallback: Self) -> Self {
        Self {
            alert_above: self.alert_above.or(fallback.alert_above),
            hold_above: self.hold_above.or(fallback.hold_above),
        }
    }

    pub fn thresholds(self) -> Thresholds {
        Thresholds { alert_above: self.alert_above.unwrap_or(0.01), hold_above: self.hold_above.unwrap_or(0.2) }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        match [self.alert_above, self.hold_above].iter().flatten().find(|share| !(0.0..=1.0).contains(*share)) {
            Some(share) => Err(format!("a limit is a share from 0 to 1, not {share}")),
            None => Ok(()),
        }
    }
}

/// The JSON Schema of a rules file, in draft 7, which is what editors read.
pub fn json_schema() -> String {
    format!(
        "{:#}\n",
        schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Document>().as_value()
    )
}
