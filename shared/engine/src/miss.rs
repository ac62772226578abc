//! How a dataset fell short of a rule set, and what would mend it.

use std::sync::Arc;

use trommel_formats::{Head, HeaderRows};
use trommel_report::{Code, Problem};
use trommel_rules::{Header, Mismatch, Rules, key};

pub(crate) struct Miss {
    pub rule_set: usize,
    pub mismatch: Mismatch,
    pub head: Arc<Head>,
    pub choice: Option<HeaderRows>,
    pub header: Header,
    /// Whether the row was only tried as a header, and need not look like one.
    pub is_guess: bool,
}

impl Miss {
    pub fn or_nearer(self, earlier: Option<Self>) -> Self {
        let nearness = |miss: &Self| match &miss.mismatch {
            Mismatch::Twice { .. } => (usize::MAX, true, 0, 0),
            Mismatch::Lacks { headings, found } => {
                let likely_aliases = if miss.is_guess { 0 } else { miss.likely_aliases(headings, found).len() };
                (found.len(), !miss.is_guess, likely_aliases, -headings.len().cast_signed())
            }
        };
        earlier.filter(|earlier| nearness(earlier) >= nearness(&self)).unwrap_or(self)
    }

    /// For each lacking heading, the unused one that is most like it, if any is alike, or if it is the only one.
    fn likely_aliases<'a>(&'a self, lacking: &'a [String], found: &[usize]) -> Vec<(&'a str, &'a str)> {
        const COMPARED: usize = 32;
        let unused = self
            .header
            .written()
            .iter()
            .enumerate()
            .filter(|(field, heading)| !found.contains(field) && !heading.trim().is_empty());
        let unused: Vec<(String, &str)> =
            unused.take(COMPARED).map(|(_, heading)| (key(heading), heading.trim())).collect();
        let is_only = lacking.len() == 1 && unused.len() == 1 && !found.is_empty();
        let alias = |wanted: &'a String| {
            let wanted_key = key(wanted);
            let likeness = |key: &String| match key.contains(&wanted_key) || wanted_key.contains(key) {
                _ if key.len() > 64 => 0.0,
                true if key.len().min(wanted_key.len()) > 2 => 0.9,
                _ => strsim::jaro_winkler(key, &wanted_key),
            };
            let (likeness, heading) =
                unused.iter().map(|(key, heading)| (likeness(key), *heading)).max_by(|a, b| a.0.total_cmp(&b.0))?;
            (likeness >= 0.75 || is_only).then_some((wanted.as_str(), heading))
        };
        lacking.iter().take(COMPARED).filter_map(alias).collect()
    }

    pub fn explain(&self, rules: &Rules) -> Problem {
        if let Err(error) = self.head.check_encoding(self.choice) {
            return error.into();
        }
        let (nearest, names) = (rules.describe(self.rule_set), self.header.names());
        let (headings, found) = match &self.mismatch {
            Mismatch::Lacks { headings, found } => (headings, found),
            Mismatch::Twice { heading, fields } => {
                let [first, second] = fields.map(|field| &names[field]);
                let message = format!(
                    "both {first} and {second} match {heading} of {nearest}; choose one with `from` in a rule set's `map`"
                );
                return Problem::new(Code::DuplicateColumn, message);
            }
        };
        let (header, settings) = match self.head.report(self.choice).header_row {
            Some(line) => (format!("The header at line {line} has {}", listed(names)), "`header` or `delimiter`"),
            None if self.header.written().is_empty() => {
                (format!("It has no header, so its columns are {}", listed(names)), "`header` or `delimiter`")
            }
            None => (format!("Its records have {}", listed(names)), "`records`"),
        };
        let aliases = self.likely_aliases(headings, found);
        let aliases: Vec<String> =
            aliases.iter().map(|(wanted, heading)| format!("{heading:?} to the `aliases` of {wanted}")).collect();
        let advice = match aliases.is_empty() {
            true if found.is_empty() => format!("Set {settings} if it is such a table, or else `ignore` it"),
            true => format!("Add to the column's `aliases`, make it `optional`, or set {settings}"),
            false => format!("Perhaps add {}", aliases.join(", and ")),
        };
        let lacking = listed(headings);
        Problem::new(
            Code::NoMatch,
            format!("no rule set matches; the nearest is {nearest}, for which it lacks {lacking}. {header}. {advice}"),
        )
    }
}

fn listed(names: &[String]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<String> = names.iter().take(SHOWN).map(|name| name.chars().take(40).collect()).collect();
    shown.join(", ") + if names.len() > SHOWN { ", …" } else { "" }
}
