//! What is known of a dataset before its body is read, and its report after.

use serde::{Deserialize, Serialize};
use trommel_report::{Code, DatasetReport, Findings, Problem, judge};
use trommel_rules::Rules;

use crate::{
    Counts, Election,
    matched::{Match, Siblings},
    votes::{Question, Side},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    pub table: usize,
    pub rule_set: usize,
    pub report: DatasetReport,
    pub election: Election,
}

impl Account {
    pub(crate) fn open(
        rules: &Rules,
        source: &str,
        dataset: &str,
        found: &Match,
        siblings: &Siblings<'_>,
        election: Election,
    ) -> Self {
        let Match { rule_set, head, choice, header, binding, parent_fields, .. } = found;
        let (set, name) = (&rules.rule_sets[*rule_set], |field: &usize| header.names()[*field].clone());
        let table = &rules.tables[set.table];
        let mut report = DatasetReport {
            source: source.into(),
            dataset: dataset.into(),
            rule_set: set.name.clone(),
            table: Some(table.name.clone()),
            read: head.report(*choice),
            ..DatasetReport::default()
        };
        if !head.is_empty() {
            let is_absent =
                |column: &usize| binding.columns[*column].is_empty() && set.wants[*column].constant.is_none();
            report.missing_columns =
                (0..table.columns.len()).filter(is_absent).map(|column| table.columns[column].name.clone()).collect();
        }
        let own_width = header.names().len() - parent_fields.len() - head.parent_columns();
        let is_own =
            |field: &&usize| **field < own_width && !(header.named_width()..header.written().len()).contains(field);
        report.unknown_columns = binding.unused.iter().filter(is_own).map(name).collect();
        if let ([missing, ..], [unknown, ..]) = (&report.missing_columns[..], &report.unknown_columns[..]) {
            let message = format!(
                "column {missing} is missing and {unknown} is unknown; if it was renamed, add to its `aliases`"
            );
            report.raise(Problem::new(Code::PossibleRename, message));
        }
        let path = report.read.records.as_deref().unwrap_or_default();
        if !siblings.enclose(path) {
            let of_enclosing = own_width..own_width + head.parent_columns();
            report.unknown_columns.extend(binding.unused.iter().filter(|field| of_enclosing.contains(field)).map(name));
        }
        let left_out = head.left_out(&siblings.paths, siblings.outermost == Some(*rule_set));
        report.unknown_columns.extend(left_out.iter().map(|name| trommel_rules::normalise(name)));
        for (read, dropped) in &binding.shadowed {
            let (read, dropped) = (name(read), name(dropped));
            let message =
                format!("the heading {read} stands twice; the second is dropped unless a column names {dropped}");
            report.raise(Problem::new(Code::RepeatedHeading, message));
        }
        Self { table: set.table, rule_set: *rule_set, report, election }
    }

    /// The dataset's report, once its whole body has been read. `parts` has the number of data records in each part of
    /// the same text, for a trailer that counts them all.
    pub fn close(self, rules: &Rules, Counts { tally, votes }: &Counts, parts: &[u64], strict: bool) -> DatasetReport {
        let Self { table, rule_set, mut report, election } = self;
        let table = &rules.tables[table];
        for (column, question, side) in election.assumptions(votes) {
            let (reading, setting) = match (question, side) {
                (Question::DecimalMark, _) => ("`.` is the decimal mark and `,` groups digits", "decimal_mark"),
                (Question::DateOrder, Side::First) => {
                    ("the day comes first, as in the first of `formats`", "date_order")
                }
                (Question::DateOrder, Side::Second) => {
                    ("the month comes first, as in the first of `formats`", "date_order")
                }
            };
            let message = format!(
                "column {}: with no evidence, assumed that {reading}; `{setting}` settles it",
                table.columns[column].name
            );
            report.raise(Problem::new(Code::Assumed, message));
        }
        judge(&mut report, Findings { table, rule_set: &rules.rule_sets[rule_set], tally, parts, strict });
        report
    }
}
