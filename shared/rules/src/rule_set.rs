//! A rule set, checked and with its names resolved.

use std::{collections::HashMap, sync::OnceLock};

use globset::{Glob, GlobMatcher};
use indexmap::IndexMap;

use crate::{
    Column, Filter, Header, Located, ReadSettings, RulesError, Step, Table,
    declared::{DeclaredRuleSet, Map, Mapping},
    header::key,
};

/// One way to fill a table: a declared rule set, or the plain one that each table implies.
#[derive(Debug)]
pub struct RuleSet {
    /// `None` for a table's plain rule set.
    pub name: Option<String>,
    pub table: usize,
    /// Its own settings, over the flags and the top level's.
    pub read: ReadSettings,
    /// One for each of the table's columns.
    pub wants: Vec<Want>,
    pub filters: Vec<Located<Filter>>,
    pub parent: Option<usize>,
    pub min_rows: u64,
    pub required: bool,
    pub(crate) path: Option<PathGlob>,
    pub(crate) header_keys: Vec<String>,
    /// For each filter that has `from`.
    pub(crate) filter_headings: Vec<Heading>,
}

/// Where a rule set looks for one of its table's columns.
#[derive(Debug)]
pub struct Want {
    pub constant: Option<Located<String>>,
    pub steps: Option<Located<Vec<Step>>>,
    pub(crate) headings: Vec<Heading>,
    pub(crate) optional: bool,
}

#[derive(Debug)]
pub(crate) struct Heading {
    pub spellings: Vec<Spelling>,
    /// Named by `from`, so that its exact name outranks others with the same key.
    pub is_chosen: bool,
}

#[derive(Debug)]
pub(crate) struct Spelling {
    pub text: String,
    pub key: String,
}

/// Compiled when first needed: of thousands, most never are.
#[derive(Debug)]
pub(crate) struct PathGlob(Glob, OnceLock<GlobMatcher>);

impl PathGlob {
    const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

    pub fn is_match(&self, path: &str) -> bool {
        match self.0.glob().split_once('*') {
            _ if self.literal_start() == self.0.glob() => path == self.0.glob(),
            Some((start, end)) if start == self.literal_start() && end == self.literal_end() => {
                path.strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
            }
            _ => self.1.get_or_init(|| self.0.compile_matcher()).is_match(path),
        }
    }

    pub fn literal_start(&self) -> &str {
        self.0.glob().split(Self::SPECIAL).next().unwrap_or_default()
    }

    pub fn literal_end(&self) -> &str {
        self.0.glob().rsplit(Self::SPECIAL).next().unwrap_or_default()
    }

    /// Whether nothing in their literal starts and ends rules out a path that both match.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let ([a, b], [y, z]) = ([self, other].map(Self::literal_start), [self, other].map(Self::literal_end));
        match (a == self.0.glob(), b == other.0.glob()) {
            (true, _) => other.is_match(a),
            (_, true) => self.is_match(b),
            _ => (a.starts_with(b) || b.starts_with(a)) && (y.ends_with(z) || z.ends_with(y)),
        }
    }
}

/// What a rule set may name.
pub(crate) struct Context<'a> {
    pub tables: &'a [Table],
    pub read: &'a ReadSettings,
    pub table_names: HashMap<&'a str, usize>,
    pub rule_sets: HashMap<&'a str, (usize, &'a DeclaredRuleSet)>,
    pub mappings: HashMap<&'a str, &'a Map>,
}

impl RuleSet {
    pub(crate) fn plain(position: usize, table: &Table, read: &ReadSettings) -> Self {
        Self {
            name: None,
            table: position,
            read: read.clone(),
            wants: table.columns.iter().map(|column| Want::by_name(column)).collect(),
            filters: Vec::new(),
            parent: None,
            min_rows: 0,
            required: false,
            path: None,
            header_keys: Vec::new(),
            filter_headings: Vec::new(),
        }
    }

    pub(crate) fn declared(
        name: &str,
        declared: &Located<DeclaredRuleSet>,
        context: &Context<'_>,
    ) -> Result<Self, RulesError> {
        let error = |cause: String| declared.error(format!("rule set {name}: {cause}"));
        let unknown = |what: &str, name: &str| error(format!("there is no {what} named {name}"));
        let position = *context.table_names.get(&*declared.table).ok_or_else(|| unknown("table", &declared.table))?;
        let table = &context.tables[position];
        let glob = |path: &String| {
            Glob::new(path).map(|glob| PathGlob(glob, OnceLock::new())).map_err(|cause| error(cause.to_string()))
        };
        let mut set = Self {
            name: Some(name.to_owned()),
            filters: declared.filters.clone(),
            min_rows: declared.min_rows,
            required: declared.required,
            path: declared.condition.path.as_ref().map(glob).transpose()?,
            header_keys: declared.condition.headers.iter().map(|heading| key(heading)).collect(),
            ..Self::plain(position, table, &declared.read.or(context.read))
        };
        set.read.check().map_err(error)?;
        if let Some(parent_name) = &declared.parent {
            let (position, parent) =
                context.rule_sets.get(&**parent_name).ok_or_else(|| unknown("rule set", parent_name))?;
            if parent_name == name || !(set.read.selects_lines() && parent.read.selects_lines()) {
                return Err(error(
                    "`parent` joins two rule sets that each read some lines, by `lines` or `starts_with`; \
                    nested JSON and XML records carry their parents' fields without it"
                        .into(),
                ));
            }
            set.parent = Some(*position);
        }

        let used = declared
            .uses
            .iter()
            .map(|name| context.mappings.get(&**name).copied().ok_or_else(|| unknown("mapping", name)));
        let map: IndexMap<_, _> =
            used.collect::<Result<Vec<_>, _>>()?.into_iter().chain([&declared.map]).flatten().collect();
        for (target, mapping) in map {
            let error = |cause: &str| mapping.error(format!("rule set {name}, column {target}: {cause}"));
            let column = table.columns.iter().position(|column| column.name == *target);
            let column = column.ok_or_else(|| error(&format!("table {} has no such column", table.name)))?;
            set.wants[column] = Want::mapped(mapping, &table.columns[column]).map_err(error)?;
        }
        for filter in &declared.filters {
            filter.check(table).map_err(|cause| filter.error(format!("rule set {name}: {cause}")))?;
            set.filter_headings.extend(filter.from.iter().map(Heading::chosen));
        }
        Ok(set)
    }

    /// Whether it has a `match`, and so claims the datasets that meet it.
    pub fn is_conditional(&self) -> bool {
        self.path.is_some() || !self.header_keys.is_empty()
    }

    /// Whether the header has the headings that `match` asks for.
    pub fn recognises(&self, header: &Header) -> bool {
        self.header_keys.iter().all(|key| !header.with_key(key).is_empty())
    }

    /// The headings that a header must have, besides those of `match`.
    pub(crate) fn required(&self) -> impl Iterator<Item = &Heading> {
        self.wants.iter().filter(|want| !want.optional).flat_map(|want| &want.headings).chain(&self.filter_headings)
    }
}

impl Heading {
    fn new<'a>(spellings: impl IntoIterator<Item = &'a String>, is_chosen: bool) -> Self {
        Self {
            spellings: spellings.into_iter().map(|text| Spelling { text: text.clone(), key: key(text) }).collect(),
            is_chosen,
        }
    }

    fn chosen(spelling: &String) -> Self {
        Self::new([spelling], true)
    }
}

impl Want {
    fn by_name(column: &Column) -> Self {
        let heading = Heading::new(std::iter::once(&column.name).chain(&column.aliases), false);
        Self { constant: None, steps: None, headings: vec![heading], optional: column.optional }
    }

    fn mapped(mapping: &Located<Mapping>, column: &Column) -> Result<Self, &'static str> {
        let Mapping { from, value, steps } = &mapping.value;
        let multiply = steps.iter().position(|step| matches!(step, Step::Multiply(_)));
        let faults = [
            (value.is_some() && !(from.is_empty() && steps.is_empty()), "`value` goes with neither `from` nor `steps`"),
            (value.is_none() && from.is_empty() && steps.is_empty(), "give `from`, `steps` or `value`"),
            (
                from.len() > 1 && !steps.iter().any(|step| matches!(step, Step::Join(_) | Step::First)),
                "several headings need a `join` or `first` step",
            ),
            (
                multiply.is_some_and(|at| at + 1 < steps.len() || !column.kind.is_number()),
                "`multiply` is the last step, in a column of numbers",
            ),
            (
                steps.iter().any(|step| matches!(step, Step::Split { on, take } if on.is_empty() || *take == 0)),
                "`split` needs some text in `on`, and `take` from 1 or -1",
            ),
        ];
        if let Some((_, cause)) = faults.iter().find(|(found, _)| *found) {
            return Err(cause);
        }
        let mut want = Self::by_name(column);
        want.constant = value.clone().map(|value| mapping.with(value));
        want.steps = (!steps.is_empty()).then(|| mapping.with(steps.clone()));
        if value.is_some() || !from.is_empty() {
            want.headings = from.iter().map(Heading::chosen).collect();
        }
        Ok(want)
    }
}

impl Filter {
    fn check(&self, table: &Table) -> Result<(), String> {
        let tests =
            [self.keep.is_some(), self.drop.is_some(), self.keep_matching.is_some(), self.drop_matching.is_some()];
        match &self.column {
            _ if self.column.is_some() == self.from.is_some() => Err("a filter has either `column` or `from`".into()),
            _ if tests.iter().filter(|given| **given).count() != 1 => {
                Err("a filter has one of `keep`, `drop`, `keep_matching` and `drop_matching`".into())
            }
            Some(name) if table.columns.iter().all(|column| column.name != *name) => {
                Err(format!("table {} has no column {name} to filter by; `from` names a heading", table.name))
            }
            _ => Ok(()),
        }
    }
}
