//! A rule set, and binding its table's columns to a header.

use globset::{Glob, GlobMatcher};

use crate::{
    Header, Located, ReadSettings, RulesError, Table,
    file::DeclaredRuleSet,
    header::{key, normalise},
};

/// One way to fill a table: a declared rule set, or the plain one that each table implies.
#[derive(Debug)]
pub struct RuleSet {
    /// `None` for a table's plain rule set.
    pub name: Option<String>,
    pub table: usize,
    /// Its own settings, over the flags and the top level's.
    pub read: ReadSettings,
    pub(crate) path: Option<GlobMatcher>,
    pub(crate) header_keys: Vec<String>,
    pub(crate) wants: Vec<Want>,
}

/// Where a rule set looks for one of its table's columns.
#[derive(Debug)]
pub(crate) enum Want {
    Constant(Located<String>),
    Heading { spellings: Vec<Spelling>, optional: bool },
}

#[derive(Debug)]
pub(crate) struct Spelling {
    text: String,
    pub key: String,
}

/// Where one of a table's columns comes from in one dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Absent,
    Constant,
    Field(usize),
}

/// A header that satisfies a rule set.
#[derive(Clone, Debug)]
pub struct Binding {
    /// One for each of the table's columns.
    pub inputs: Vec<Input>,
    /// The fields that no column reads.
    pub unused: Vec<usize>,
    /// Pairs of a field that is read and an unused one under the same heading.
    pub shadowed: Vec<(usize, usize)>,
}

/// Why a header does not satisfy a rule set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// The headings that are lacking, and how many of those wanted were found.
    Lacks { headings: Vec<String>, found: usize },
    /// The table's column at `column` matches two fields.
    Twice { column: usize, fields: [usize; 2] },
}

impl RuleSet {
    pub(crate) fn plain(position: usize, table: &Table, read: &ReadSettings) -> Self {
        let wants = table
            .columns
            .iter()
            .map(|column| Want::heading(std::iter::once(&column.name).chain(&column.aliases), column.optional));
        let wants = wants.collect();
        Self { name: None, table: position, read: read.clone(), path: None, header_keys: Vec::new(), wants }
    }

    pub(crate) fn declared(
        name: &str,
        declared: &Located<DeclaredRuleSet>,
        file: &str,
        tables: &[Table],
        read: &ReadSettings,
    ) -> Result<Self, RulesError> {
        let error = |cause: String| declared.error(file, format!("rule set {name}: {cause}"));
        let position = tables.iter().position(|table| table.name == declared.table);
        let position = position.ok_or_else(|| error(format!("there is no table named {}", declared.table)))?;
        let table = &tables[position];
        let mut set = Self::plain(position, table, &declared.read.or(read));
        set.read.check().map_err(error)?;
        set.name = Some(name.to_owned());
        set.header_keys = declared.condition.headers.iter().map(|heading| key(heading)).collect();
        if let Some(path) = &declared.condition.path {
            set.path = Some(Glob::new(path).map_err(|cause| error(cause.to_string()))?.compile_matcher());
        }
        for (target, mapping) in &declared.map {
            let error = |cause: &str| mapping.error(file, format!("rule set {name}, column {target}: {cause}"));
            let column = table.columns.iter().position(|column| column.name == *target);
            let column = column.ok_or_else(|| error(&format!("table {} has no such column", table.name)))?;
            set.wants[column] = match (&mapping.from[..], &mapping.value.value) {
                ([], Some(value)) => Want::Constant(Located { line: mapping.line, value: value.clone() }),
                ([heading], None) => Want::heading([heading], table.columns[column].optional),
                _ => return Err(error("give either one heading in `from`, or a `value`")),
            };
        }
        Ok(set)
    }

    /// The value that this rule set gives to every row in a column, if it does.
    pub fn constant(&self, column: usize) -> Option<&Located<String>> {
        match &self.wants[column] {
            Want::Constant(value) => Some(value),
            Want::Heading { .. } => None,
        }
    }

    /// Whether it has a `match`, and so claims the datasets that meet it.
    pub fn is_conditional(&self) -> bool {
        self.path.is_some() || !self.header_keys.is_empty()
    }

    /// Whether the header has the headings that `match` asks for.
    pub fn recognises(&self, header: &Header) -> bool {
        self.header_keys.iter().all(|key| !header.with_key(key).is_empty())
    }

    pub fn bind(&self, header: &Header) -> Result<Binding, Mismatch> {
        let (mut inputs, mut lacking, mut twice) = (Vec::with_capacity(self.wants.len()), Vec::new(), None);
        for (column, want) in self.wants.iter().enumerate() {
            let Want::Heading { spellings, optional } = want else {
                inputs.push(Input::Constant);
                continue;
            };
            let fields = find(spellings, header);
            match fields[..] {
                [] if !optional => lacking.push(spellings[0].text.clone()),
                [first, second, ..] => twice = twice.or(Some(Mismatch::Twice { column, fields: [first, second] })),
                _ => {}
            }
            inputs.push(fields.first().map_or(Input::Absent, |&field| Input::Field(field)));
        }
        let binding = Binding::new(inputs, header);
        let found = binding.fields().count();
        if !lacking.is_empty() {
            return Err(Mismatch::Lacks { headings: lacking, found });
        }
        // Optional columns alone must not let a table swallow any file at all.
        if found == 0 && binding.inputs.contains(&Input::Absent) {
            let headings = self.wants.iter().filter_map(|want| match want {
                Want::Heading { spellings, .. } => Some(spellings[0].text.clone()),
                Want::Constant(_) => None,
            });
            return Err(Mismatch::Lacks { headings: headings.collect(), found });
        }
        twice.map_or(Ok(binding), Err)
    }
}

impl Want {
    fn heading<'a>(spellings: impl IntoIterator<Item = &'a String>, optional: bool) -> Self {
        let spellings = spellings.into_iter().map(|text| Spelling { text: text.clone(), key: key(text) });
        Self::Heading { spellings: spellings.collect(), optional }
    }
}

/// The fields that any of a column's spellings match.
fn find(spellings: &[Spelling], header: &Header) -> Vec<usize> {
    let mut fields: Vec<usize> =
        spellings.iter().flat_map(|spelling| header.with_key(&spelling.key)).copied().collect();
    fields.sort_unstable();
    fields.dedup();
    for field in &mut fields {
        let is_spelt = |&field: &usize| spellings.iter().any(|spelling| header.is_spelt(field, &spelling.text));
        let by_suffix = |spelling: &Spelling| normalise(&spelling.text) == header.names()[*field];
        let mut repeats = header.repeats_of(*field).peekable();
        let is_first = repeats.peek().is_some_and(|&other| other > *field);
        if (is_first || !spellings.iter().any(by_suffix))
            && let Some(exact) = repeats.find(is_spelt)
            && !is_spelt(field)
        {
            *field = exact;
        }
    }
    fields.dedup();
    fields
}

impl Binding {
    fn new(inputs: Vec<Input>, header: &Header) -> Self {
        let mut binding = Self { inputs, unused: Vec::new(), shadowed: Vec::new() };
        let mut used = vec![false; header.names().len()];
        binding.fields().for_each(|field| used[field] = true);
        binding.unused = (0..used.len()).filter(|&field| !used[field]).collect();
        let shadow = |field: usize| {
            let heading = header.written().get(field).filter(|heading| !heading.trim().is_empty())?;
            let twin = header.repeats_of(field).find(|&other| !used[other] && header.is_spelt(other, heading))?;
            Some((field, twin))
        };
        binding.shadowed = binding.fields().filter_map(shadow).collect();
        binding
    }

    /// The fields that columns read.
    pub fn fields(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Field(field) => Some(*field),
            _ => None,
        })
    }
}
