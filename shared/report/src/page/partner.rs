//! The page for one partner. Rule sets and tables are often named after partners, and a message may quote another's
//! rule set, so all of those go.

use std::{
    collections::{HashMap, HashSet},
    str::FromStr,
};

use globset::{Glob, GlobMatcher};

use super::Page;
use crate::{Code, DatasetReport, Problem, Report};

/// A glob on uploads' paths, or on the members or sheets of one upload.
#[derive(Clone)]
pub struct Sources(GlobMatcher);

impl FromStr for Sources {
    type Err = globset::Error;

    fn from_str(glob: &str) -> Result<Self, Self::Err> {
        Glob::new(glob).map(|glob| Self(glob.compile_matcher()))
    }
}

impl Sources {
    /// `path` is the `source` or lies in it. What a partner calls a sheet must not bring it onto another's page, so a
    /// glob looks inside an upload only if it starts with that upload's own path.
    fn include(&self, source: &str, path: &str) -> bool {
        let Self(glob) = self;
        let names_upload = glob.glob().glob().strip_prefix(source).is_some_and(|rest| rest.starts_with('/'));
        glob.is_match(source) || names_upload && glob.is_match(path)
    }
}

impl<'a> Page<'a> {
    /// The page of the datasets that match any of `sources`, if there are any.
    pub fn for_partner(report: &'a Report, sources: &[Sources]) -> Option<Self> {
        let matches = |source: &str, path: &str| sources.iter().any(|glob| glob.include(source, path));
        let (own, others): (Vec<_>, Vec<_>) =
            report.datasets.iter().partition(|dataset| matches(&dataset.source, &dataset.path()));
        let partner = Partner::new(report, &own, &others);
        let mut tables = HashMap::new();
        // A column that none of their files has may be there for another partner.
        let sent = |dataset: &&'a DatasetReport| {
            let (table, missing) = (dataset.table.as_deref(), dataset.missing_columns.iter().collect::<HashSet<_>>());
            dataset
                .columns
                .iter()
                .filter(move |column| !missing.contains(&column.name))
                .map(move |column| (table, &column.name))
        };
        let sent: HashSet<_> = own.iter().flat_map(sent).collect();
        let anonymous = |dataset: &&'a DatasetReport| {
            let number = tables.len();
            let is_sent = |name: &String| sent.contains(&(dataset.table.as_deref(), name));
            DatasetReport {
                rule_set: None,
                columns: dataset.columns.iter().filter(|column| is_sent(&column.name)).cloned().collect(),
                missing_columns: dataset.missing_columns.iter().filter(|name| is_sent(name)).cloned().collect(),
                table: Some(format!("{:09}", tables.entry(&dataset.table).or_insert(number))),
                problems: dataset.problems.iter().map(|problem| partner.retold(dataset, problem)).collect(),
                ..(*dataset).clone()
            }
        };
        let datasets: Vec<DatasetReport> = own.iter().map(anonymous).collect();
        let Self { mut ignored, rows, .. } = Self::of(report);
        let uploads: HashSet<&str> = report.datasets.iter().map(|dataset| dataset.source.as_str()).collect();
        ignored.retain(|path| {
            let upload = path.match_indices('/').map(|(end, _)| &path[..end]).find(|start| uploads.contains(start));
            matches(upload.unwrap_or(path), path)
        });
        (!datasets.is_empty()).then_some(Self { datasets: datasets.into(), ignored, rows, whole: None })
    }
}

/// Whose the rules are, as far as a report can tell.
struct Partner<'a> {
    tables: HashSet<&'a str>,
    rule_sets: HashSet<&'a str>,
    others_rule_sets: HashSet<&'a str>,
}

impl<'a> Partner<'a> {
    fn new(report: &'a Report, own: &[&'a DatasetReport], others: &[&'a DatasetReport]) -> Self {
        let rule_sets =
            |datasets: &[&'a DatasetReport]| datasets.iter().filter_map(|d| d.rule_set.as_deref()).collect();
        let only_table = report.tables.keys().filter(|_| report.tables.len() == 1).map(String::as_str);
        let tables = own.iter().filter_map(|dataset| dataset.table.as_deref()).chain(only_table).collect();
        Self { tables, rule_sets: rule_sets(own), others_rule_sets: rule_sets(others) }
    }

    /// Whether the partner may know the headings of `table NAME` or `rule set NAME`.
    fn may_know(&self, rules: &str, dataset: &DatasetReport) -> bool {
        match (rules.strip_prefix("table "), rules.strip_prefix("rule set ")) {
            (Some(table), _) => self.tables.contains(table),
            (_, Some(name)) => {
                let is_their_folder = dataset.source.split_once('/').is_some_and(|(folder, _)| folder == name);
                self.rule_sets.contains(name) || is_their_folder && !self.others_rule_sets.contains(name)
            }
            _ => false,
        }
    }

    /// A message that may name what is not the partner's is told anew, from the parts of it that cannot.
    fn retold(&self, dataset: &DatasetReport, Problem { code, message }: &Problem) -> Problem {
        use Code::*;
        let message = match code {
            NoMatch => self.mismatch(dataset, message).unwrap_or_else(|| "it has none of the expected layouts".into()),
            DuplicateColumn => match message.split_once(" match ") {
                Some((both, _)) if both.starts_with("both ") => format!("{both} match one column"),
                _ => "two of its headings match one column".into(),
            },
            SeveralMatches => "nothing says which of several layouts it has".into(),
            HeldTogether => "The parts of a file load together".into(),
            Duplicate => "it is the same as a file that came earlier".into(),
            PossibleRename => {
                format!("{} is not a known heading", dataset.unknown_columns.first().map_or("one", String::as_str))
            }
            Missing => "a file that is required did not come".into(),
            Assumed | RescuedQuotes | InvalidCells | RejectedRecords | CutCells | BeyondHeader | RepeatedHeading
            | SuspectQuote | ColumnLost | TooManyRejected | Ambiguous | BadEncoding | ReorderedHeader | Empty
            | Unreadable | Corrupt | Encrypted | Trailer | TooFewRows | OverLimit | Strict => message.clone(),
        };
        Problem::new(*code, message)
    }

    /// Of "…the nearest is RULES, for which it lacks HEADINGS. WHAT IT HAS. ADVICE".
    fn mismatch(&self, dataset: &DatasetReport, message: &str) -> Option<String> {
        let (nearest, rest) = message.split_once("the nearest is ")?.1.split_once(", for which it lacks ")?;
        let starts = [". The header at line ", ". It has no header, ", ". Its records have "];
        let (lacking, rest) = rest.split_at(starts.iter().filter_map(|start| rest.find(start)).min()?);
        // Headings are normalised, and so hold no full stop.
        let has = rest.split(". ").nth(1)?;
        let fault = if self.may_know(nearest, dataset) {
            format!("has no heading for {lacking}")
        } else {
            "has none of the expected layouts".into()
        };
        Some(format!("it {fault}. {has}"))
    }
}
