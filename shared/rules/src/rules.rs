//! Rules that have been parsed and checked.

use std::collections::{HashMap, HashSet};

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Candidates, Limits, Located, ReadSettings, RuleSet, RulesError, Table, file::Document, index::Index,
    located::in_file, rule_set::Context,
};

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
    ignore: GlobSet,
    pub(crate) declared: Index,
    pub(crate) plain: Index,
}

/// The one value of a top-level key that several files could give.
fn only<T>(key: &str, mut values: impl Iterator<Item = Located<T>>) -> Result<Option<Located<T>>, RulesError> {
    match (values.next(), values.next()) {
        (_, Some(second)) => {
            Err(second.error(format!("the top-level `{key}` applies to every file, and another gives it too")))
        }
        (first, None) => Ok(first),
    }
}

fn tables(declared: impl Iterator<Item = (String, Located<Table>)>, limits: Limits) -> Result<Vec<Table>, RulesError> {
    let mut names = HashSet::new();
    let table = |(name, mut table): (String, Located<Table>)| {
        table.value.name = name;
        table.check()?;
        // Some file systems ignore case.
        if !names.insert(table.name.to_lowercase()) {
            return Err(table.error(format!("there are two tables named {}", table.name)));
        }
        let mut table = table.value;
        table.limits = table.limits.or(limits);
        table.columns.iter_mut().for_each(|column| column.value.limits = column.limits.or(table.limits));
        Ok(table)
    };
    declared.map(table).collect()
}

impl Rules {
    pub fn parse(files: &[RulesFile], flags: &ReadSettings) -> Result<Self, RulesError> {
        let mut documents = files.iter().map(parse_yaml).collect::<Result<Vec<_>, _>>()?;
        let whole =
            |cause: String| RulesError { file: files.first().map_or("the rules", |file| &file.name).into(), cause };
        if documents.iter().all(|document| document.tables.is_none()) {
            return Err(whole("line 1: the rules declare no `tables`".into()));
        }
        let top_level = only("read", documents.iter_mut().filter_map(|document| document.read.take()))?;
        let read = top_level.as_ref().map_or_else(|| flags.clone(), |top_level| flags.or(top_level));
        top_level.iter().try_for_each(|top_level| read.check().map_err(|cause| top_level.error(cause)))?;
        let limits = only("limits", documents.iter_mut().filter_map(|document| document.limits.take()))?;
        limits.iter().try_for_each(|limits| limits.check().map_err(|cause| limits.error(cause)))?;
        let limits = limits.map_or_else(Limits::default, |limits| limits.value);
        let tables = tables(documents.iter_mut().filter_map(|document| document.tables.take()).flatten(), limits)?;

        let mut context = Context {
            tables: &tables,
            read: &read,
            table_names: HashMap::new(),
            rule_sets: HashMap::new(),
            mappings: HashMap::new(),
        };
        context.table_names.extend(tables.iter().enumerate().map(|(position, table)| (table.name.as_str(), position)));
        for (file, document) in files.iter().zip(&documents) {
            if let Some((name, _)) =
                document.mappings.iter().find(|(name, map)| context.mappings.insert(name, map).is_some())
            {
                return Err(RulesError {
                    file: file.name.clone(),
                    cause: format!("there are two mappings named {name}"),
                });
            }
        }
        let declared = || documents.iter().flat_map(|document| &document.rule_sets);
        for (position, (name, set)) in declared().enumerate() {
            if context.rule_sets.insert(name, (position, set)).is_some() {
                return Err(set.error(format!("there are two rule sets named {name}")));
            }
        }
        let mut rule_sets =
            declared().map(|(name, set)| RuleSet::declared(name, set, &context)).collect::<Result<Vec<_>, _>>()?;
        rule_sets.extend(tables.iter().enumerate().map(|(position, table)| RuleSet::plain(position, table, &read)));
        let index =
            |named: bool| Index::new(rule_sets.iter().enumerate().filter(|(_, set)| set.name.is_some() == named));
        let (declared, plain) = (index(true), index(false));

        let globs = documents
            .iter()
            .flat_map(|document| &document.ignore)
            .map(|glob| Glob::new(glob).map_err(|cause| glob.error(cause)));
        let ignore = GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?).map_err(|cause| whole(cause.to_string()))?;
        let digest = files.iter().fold(Sha256::new(), |digest, file| digest.chain_update(&file.text)).finalize();
        let digest = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { tables, rule_sets, read, digest, ignore, declared, plain })
    }

    /// The names of the rule sets that each load must give a dataset.
    pub fn required(&self) -> impl Iterator<Item = &String> {
        self.rule_sets.iter().filter(|set| set.required).filter_map(|set| set.name.as_ref())
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.ignore.is_match(path)
    }

    /// The declared rule sets to try on a dataset, grouped by how they read it.
    pub fn declared_for(&self, paths: &[&str]) -> Vec<Candidates<'_>> {
        self.declared.candidates(&self.rule_sets, paths)
    }

    /// Whether some rule set's `match.path` holds for the dataset at `path` in the upload `source`.
    pub fn names_path(&self, path: &str, source: &str) -> bool {
        self.declared_for(&[source, path]).iter().any(Candidates::has_path)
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

fn parse_yaml(RulesFile { name, text }: &RulesFile) -> Result<Document, RulesError> {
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
    let document = in_file(name, || serde_saphyr::from_str_with_options(text, options));
    document.map_err(|error| RulesError { file: name.clone(), cause: error.to_string() })
}
