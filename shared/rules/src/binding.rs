//! Finds a rule set's columns in a header.

use crate::{
    Header, RuleSet,
    header::normalise,
    rule_set::{Heading, Spelling},
};

/// A header that satisfies a rule set.
#[derive(Clone, Debug)]
pub struct Binding {
    /// For each of the table's columns, the fields that it reads. None, if it is constant or absent.
    pub columns: Vec<Vec<usize>>,
    /// The field of each filter that has `from`.
    pub filters: Vec<usize>,
    /// The fields that nothing reads.
    pub unused: Vec<usize>,
    /// Pairs of a field that is read and an unused one under the same heading.
    pub shadowed: Vec<(usize, usize)>,
}

/// Why a header does not satisfy a rule set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// The headings that are lacking, and the fields of those that were found.
    Lacks {
        headings: Vec<String>,
        found: Vec<usize>,
    },
    Twice {
        heading: String,
        fields: [usize; 2],
    },
}

impl RuleSet {
    pub fn bind(&self, header: &Header) -> Result<Binding, Mismatch> {
        let (mut lacking, mut absent, mut twice) = (Vec::new(), Vec::new(), None);
        let mut field = |heading: &Heading, optional: bool| {
            let (mut fields, name) =
                (heading.find(header, |field| self.names(header, field)), || heading.spellings[0].text.clone());
            fields.retain(|&field| !self.is_anothers(heading, header, field));
            match fields[..] {
                [] => if optional { &mut absent } else { &mut lacking }.push(name()),
                [first, second, ..] => {
                    _ = twice.get_or_insert_with(|| Mismatch::Twice { heading: name(), fields: [first, second] })
                }
                [_] => {}
            }
            fields.first().copied()
        };
        let columns = self
            .wants
            .iter()
            .map(|want| want.headings.iter().filter_map(|heading| field(heading, want.optional)).collect());
        let columns = columns.collect();
        let filters = self.filter_headings.iter().filter_map(|heading| field(heading, false)).collect();
        let mut binding = Binding { columns, filters, unused: Vec::new(), shadowed: Vec::new() };
        // Optional columns alone must not let a table swallow any file at all.
        if lacking.is_empty() && binding.fields().next().is_none() {
            lacking = absent;
        }
        if !lacking.is_empty() {
            return Err(Mismatch::Lacks { headings: lacking, found: binding.fields().collect() });
        }
        binding.note_unused(header);
        twice.map_or(Ok(binding), Err)
    }

    /// Whether some column goes by the field's own name.
    fn names(&self, header: &Header, field: usize) -> bool {
        self.spellings().any(|spelling| header.with_key(&spelling.key).contains(&field))
    }

    fn spellings(&self) -> impl Iterator<Item = &Spelling> {
        self.wants.iter().flat_map(|want| &want.headings).flat_map(|heading| &heading.spellings)
    }

    /// `Margin %` does not take a lone `Margin $` for which another column has that very spelling.
    fn is_anothers(&self, heading: &Heading, header: &Header, field: usize) -> bool {
        let Some(written) = header.written().get(field).filter(|written| written.contains(is_unit)) else {
            return false;
        };
        let has_other_unit = |text: &str| text.chars().any(|c| is_unit(c) && !written.contains(c));

        heading
            .spellings
            .iter()
            .filter(|own| header.with_key(&own.key).contains(&field))
            .any(|own| has_other_unit(&own.text))
            && !heading.spellings.iter().any(|own| header.is_spelt(field, &own.text))
            && self.spellings().any(|other| header.is_spelt(field, &other.text))
    }

    /// For a part of a file that has no records, and so no header either.
    pub fn bind_nothing(&self) -> Binding {
        Binding {
            columns: vec![Vec::new(); self.wants.len()],
            filters: Vec::new(),
            unused: Vec::new(),
            shadowed: Vec::new(),
        }
    }
}

/// The signs that normalising drops, though they tell headings apart.
fn is_unit(c: char) -> bool {
    "%$#+<>*".contains(c)
}

impl Heading {
    /// The fields that any of its spellings match. A repeat that a column names, as `MARGIN_2`, is left to that column.
    fn find(&self, header: &Header, has_own_column: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut fields: Vec<usize> =
            self.spellings.iter().flat_map(|spelling| header.with_key(&spelling.key)).copied().collect();
        fields.sort_unstable();
        fields.dedup();
        let is_named = |field: &usize| {
            self.spellings.iter().any(|Spelling { text, .. }| normalise(text) == header.names()[*field])
        };
        if self.is_chosen && fields.len() > 1 && fields.iter().any(is_named) {
            fields.retain(is_named);
        }
        // Among repeats, such as `Margin %` and `Margin $`, a spelling that is exactly one's picks it.
        let is_spelt = |field: &usize| self.spellings.iter().any(|spelling| header.is_spelt(*field, &spelling.text));
        for field in &mut fields {
            let is_meant = |exact: &usize| *exact > *field && !is_spelt(field) && !has_own_column(*exact);
            *field = header.repeats_of(*field).find(is_spelt).filter(is_meant).unwrap_or(*field);
        }
        fields.dedup();
        fields
    }
}

impl Binding {
    fn note_unused(&mut self, header: &Header) {
        let mut used = vec![false; header.names().len()];
        self.fields().for_each(|field| used[field] = true);
        self.unused = (0..used.len()).filter(|&field| !used[field]).collect();
        let shadow = |field: usize| {
            let heading =
                header.written().get(field).filter(|heading| !heading.trim().is_empty() && !self.unused.is_empty())?;
            let twin = header.repeats_of(field).find(|&other| !used[other] && header.is_spelt(other, heading))?;
            Some((field, twin))
        };
        self.shadowed = self.fields().filter_map(shadow).collect();
    }

    /// The fields that are read.
    pub fn fields(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().flatten().chain(&self.filters).copied()
    }
}
