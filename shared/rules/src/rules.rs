//! Rules that have been parsed and checked.

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Candidates, Limits, ReadSettings, RuleSet, RulesError, Table, file::Document, index::Index};

/// A rules file's name and text, as a load keeps them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RulesFile {
    pub name: String,
    pub text: String,
}

#[derive(Debug)]
pub struct Rules {
    /// Their limits, and their columns', have been filled in from the levels above.
    pub tables: Vec<Table>,
    /// The declared rule sets, then each table's plain one.
    pub rule_sets: Vec<RuleSet>,
    /// The flags' settings, over the top level's.
    pub read: ReadSettings,
    pub digest: String,
    /// The file that declares each rule set.
    pub file: String,
    ignore: GlobSet,
    declared: Index,
    plain: Index,
}

impl Rules {
    pub fn parse(files: &[RulesFile], flags: &ReadSettings) -> Result<Self, RulesError> {
        let file = &files[0];
        let name = &file.name;
        let error = |cause: String| RulesError { file: name.clone(), cause };
        let document = parse_yaml(&file.text).map_err(error)?;
        let mut read = flags.clone();
        if let Some(top_level) = &document.read {
            read = flags.or(top_level);
            read.check().map_err(|cause| top_level.error(name, cause))?;
        }
        if let Some(limits) = &document.limits {
            limits.check().map_err(|cause| limits.error(name, cause))?;
        }
        let limits = document.limits.map_or_else(Limits::default, |limits| limits.value);

        let mut tables: Vec<Table> = Vec::new();
        for (table_name, mut table) in document.tables {
            (table.value.name, table.value.file) = (table_name, name.clone());
            table.check()?;
            if tables.iter().any(|other| other.name.to_lowercase() == table.name.to_lowercase()) {
                return Err(table.error(name, format!("there are two tables named {}", table.name)));
            }
            let mut table = table.value;
            table.limits = table.limits.or(limits);
            table.columns.iter_mut().for_each(|column| column.value.limits = column.limits.or(table.limits));
            tables.push(table);
        }
        if tables.is_empty() {
            return Err(error("line 1: the rules declare no `tables`".into()));
        }

        let declared =
            document.rule_sets.iter().map(|(set, rules)| RuleSet::declared(set, rules, name, &tables, &read));
        let mut rule_sets = declared.collect::<Result<Vec<_>, _>>()?;
        rule_sets.extend(tables.iter().enumerate().map(|(position, table)| RuleSet::plain(position, table, &read)));
        let index =
            |named: bool| Index::new(rule_sets.iter().enumerate().filter(|(_, set)| set.name.is_some() == named));
        let (declared, plain) = (index(true), index(false));

        let globs = document.ignore.iter().map(|glob| Glob::new(glob).map_err(|cause| glob.error(name, cause)));
        let ignore = GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?).map_err(|cause| error(cause.to_string()))?;
        let digest = Sha256::digest(&file.text).iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { tables, rule_sets, read, digest, file: name.clone(), ignore, declared, plain })
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.ignore.is_match(path)
    }

    /// The declared rule sets to try on a dataset, grouped by how they read it.
    pub fn declared_for(&self, paths: &[&str]) -> Vec<Candidates<'_>> {
        self.declared.candidates(&self.rule_sets, paths)
    }

    /// The tables' plain rule sets, for a dataset that no declared one claims.
    pub fn plain(&self) -> Vec<Candidates<'_>> {
        self.plain.candidates(&self.rule_sets, &[])
    }

    /// A rule set's name in messages.
    pub fn describe(&self, rule_set: usize) -> String {
        let set = &self.rule_sets[rule_set];
        match &set.name {
            Some(name) => format!("rule set {name}"),
            None => format!("table {}", self.tables[set.table].name),
        }
    }
}

fn parse_yaml(text: &str) -> Result<Document, String> {
    let options = serde_saphyr::options! {
        // `NULL`, `N` and `no` are things that files say, so the rules must be able to name them.
        null_as_string: true,
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: 10_000_000,
            max_events: 20_000_000,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())
}
