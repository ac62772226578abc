//! What matching finds.

use std::{collections::HashSet, sync::Arc};

use trommel_formats::{Cell, Error, Head, HeaderRows, Layout, Part};
use trommel_rules::{Binding, Header, Rules};

/// A dataset read as one rule set says, with the header that satisfies it.
pub(crate) struct Match {
    pub rule_set: usize,
    pub head: Arc<Head>,
    /// The header's row in `head`, if there is one.
    pub choice: Option<HeaderRows>,
    /// With any fields that it takes from a `parent`.
    pub header: Header,
    pub binding: Binding,
    pub part: Option<Part>,
    /// For each of those fields, its place in the parent's records.
    pub parent_fields: Vec<usize>,
}

impl Match {
    pub fn layout(
        &self,
        rules: &Rules,
        siblings: &[&Self],
        is_units: &mut dyn FnMut(&[Cell]) -> bool,
    ) -> Result<Layout, Error> {
        let Some(part) = &self.part else { return self.head.layout(self.choice, &self.header, is_units) };
        let own = self.head.layout(self.choice, &self.head.header(self.choice), is_units)?;
        let parent = siblings.iter().find(|sibling| Some(sibling.rule_set) == rules.rule_sets[self.rule_set].parent);
        let parent = parent
            .map(|parent| Ok::<_, Error>((parent.layout(rules, &[], &mut |_| false)?, self.parent_fields.clone())));
        // The last part, which tends to have the most rows, answers for the lines that none of them selects.
        let is_last = siblings.last().is_some_and(|last| last.rule_set == self.rule_set);
        let all_parts = siblings.iter().filter_map(|sibling| sibling.part.clone()).filter(|_| is_last).collect();
        Ok(part.finish(own, parent.transpose()?, all_parts))
    }
}

/// The matches of all of a dataset's parts.
pub(crate) struct Siblings<'a> {
    pub matches: Vec<&'a Match>,
    /// The paths of the records that they read, in a nested document.
    pub paths: HashSet<String>,
    /// The rule set that answers for what is left out of the document, beside all of those records.
    pub outermost: Option<usize>,
}

impl<'a> Siblings<'a> {
    pub fn new(matches: Vec<&'a Match>) -> Self {
        let paths = matches.iter().map(|found| found.head.report(None).records.unwrap_or_default()).collect();
        let outermost = matches.iter().find(|found| !found.head.is_enclosed()).map(|found| found.rule_set);
        Self { matches, paths, outermost }
    }

    /// Whether one of them reads records that stand around those at `path`.
    pub fn enclose(&self, path: &str) -> bool {
        let mut outer = path.match_indices('/').map(|(at, _)| &path[..at]).chain([""]);
        !path.is_empty() && outer.any(|outer| self.paths.contains(outer))
    }
}
