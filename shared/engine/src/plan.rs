//! How one dataset becomes rows of one table.

use serde::{Deserialize, Serialize};
use trommel_formats::{Cell, Error, Layout, Text};
use trommel_report::{Code, DatasetReport, Findings, Problem, judge};
use trommel_rules::{Binding, Header, Input, Lineage, Rules, Table};

use crate::{
    Counts, Election, Match, Program, Reading, Votes,
    coercer::{Coercer, Finding, Pass},
    logs::Logs,
    votes::{Ballot, Question, Side},
};

/// What the lineage columns and the logs say of a dataset.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'a> {
    pub source: &'a str,
    pub dataset: &'a str,
    pub load_id: &'a str,
}

/// Where one of the output's columns comes from.
pub(crate) enum Source {
    Field(usize),
    /// Canonical text for every row. If empty, it is coerced as a null.
    Fixed(String),
    Line,
}

pub struct Plan<'a> {
    pub layout: Layout,
    pub account: Account,
    /// The reading that the first rows suggest.
    pub guess: Vec<Reading>,
    pub(crate) program: &'a Program,
    pub(crate) sources: Vec<Source>,
    /// The unused fields past the last heading, which should be blank.
    pub(crate) beyond_header: Vec<usize>,
    pub(crate) logs: Logs,
}

/// What is known of a dataset before its body is read, and all that is needed to judge it after.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    pub table: usize,
    pub report: DatasetReport,
    pub election: Election,
}

impl<'a> Plan<'a> {
    pub fn new(program: &'a Program, origin: Origin<'_>, found: Match) -> Result<Self, Error> {
        let Match { rule_set, head, choice, header, binding } = found;
        let set = &program.rules.rule_sets[rule_set];
        let (table, coercers) = (&program.rules.tables[set.table], &program.coercers[set.table]);
        head.check_encoding(choice)?;
        let read = head.report(choice);
        let election =
            Election(coercers.iter().map(|coercer| coercer.franchise(&set.read, read.delimiter.as_deref())).collect());

        let mut sample = Sample { coercers, election: &election, inputs: &binding.inputs, text: head.text().clone() };
        let (votes, ..) = sample.coerce(&head.data(choice, header.names().len()).collect::<Vec<_>>());
        let layout = head.layout(choice, &header, |row| sample.is_units(row))?;

        let inputs = binding.inputs.iter().zip(&program.constants[rule_set]).map(|(input, constant)| match input {
            Input::Field(field) => Source::Field(*field),
            Input::Constant | Input::Absent => Source::Fixed(constant.clone().unwrap_or_default()),
        });
        let lineage = table.lineage.iter().map(|lineage| match lineage {
            Lineage::SourceFile => Source::Fixed(origin.source.into()),
            Lineage::SourceDataset => Source::Fixed(origin.dataset.into()),
            Lineage::SourceLine => Source::Line,
            Lineage::RuleSet => Source::Fixed(set.name.clone().unwrap_or_default()),
            Lineage::LoadId => Source::Fixed(origin.load_id.into()),
        });
        let mut report = DatasetReport {
            source: origin.source.into(),
            dataset: origin.dataset.into(),
            rule_set: set.name.clone(),
            table: Some(table.name.clone()),
            read,
            ..DatasetReport::default()
        };
        note_columns(&mut report, table, &header, &binding);
        let is_beyond = |field: &usize| choice.is_some() && *field >= header.named_width();
        Ok(Self {
            layout,
            guess: election.settle(&votes),
            account: Account { table: set.table, report, election },
            program,
            sources: inputs.chain(lineage).collect(),
            beyond_header: binding.unused.iter().copied().filter(is_beyond).collect(),
            logs: Logs::new(origin),
        })
    }

    pub fn writes_lines(&self) -> bool {
        self.sources.iter().any(|source| matches!(source, Source::Line))
    }

    pub(crate) fn coercers(&self) -> &'a [Coercer] {
        &self.program.coercers[self.account.table]
    }
}

fn note_columns(report: &mut DatasetReport, table: &Table, header: &Header, binding: &Binding) {
    let name = |field: &usize| header.names()[*field].clone();
    let absent = table.columns.iter().zip(&binding.inputs).filter(|(_, input)| **input == Input::Absent);
    report.missing_columns = absent.map(|(column, _)| column.name.clone()).collect();
    let is_padding = |field: &usize| (header.named_width()..header.written().len()).contains(field);
    report.unknown_columns = binding.unused.iter().filter(|field| !is_padding(field)).map(name).collect();
    if let ([missing, ..], [unknown, ..]) = (&report.missing_columns[..], &report.unknown_columns[..]) {
        let message =
            format!("column {missing} is missing and {unknown} is unknown; if it was renamed, add to its `aliases`");
        report.raise(Problem::new(Code::PossibleRename, message));
    }
    for (read, dropped) in &binding.shadowed {
        let (read, dropped) = (name(read), name(dropped));
        let message = format!("the heading {read} stands twice; the second is dropped unless a column names {dropped}");
        report.raise(Problem::new(Code::RepeatedHeading, message));
    }
}

/// Tries the table's types on rows of the head.
struct Sample<'a> {
    coercers: &'a [Coercer],
    election: &'a Election,
    inputs: &'a [Input],
    text: Text,
}

impl Sample<'_> {
    /// The votes, the findings, and the number of cells that are not null, in the typed columns.
    fn coerce(&mut self, rows: &[&[Cell]]) -> (Vec<Votes>, Vec<Finding>, u64) {
        let (mut findings, mut scratch, mut cells, mut filled) = (Vec::new(), String::new(), Vec::new(), 0);
        let mut votes = vec![Votes::default(); self.coercers.len()];
        for (column, coercer) in self.coercers.iter().enumerate() {
            let Input::Field(field) = self.inputs[column] else { continue };
            if coercer.column.kind == trommel_rules::ColumnType::String {
                continue;
            }
            cells.clear();
            cells.extend(rows.iter().map(|row| row[field]));
            let ballot = Ballot { declared: self.election.0[column].declared, ..Ballot::default() };
            let mut pass =
                Pass { text: &mut self.text, column, ballot, nulls: 0, findings: &mut findings, scratch: &mut scratch };
            coercer.coerce(cells.iter_mut(), &mut pass);
            votes[column] = pass.ballot.votes;
            filled += rows.len() as u64 - pass.nulls;
        }
        (votes, findings, filled)
    }

    /// Whether no typed cell fits, and two or more are invalid.
    fn is_units(&mut self, row: &[Cell]) -> bool {
        let (_, findings, filled) = self.coerce(&[row]);
        let faults = findings.iter().filter_map(|finding| finding.invalid);
        let misfits = faults.filter(|(fault, _)| fault.is_misfit()).count() as u64;
        misfits >= 2 && misfits == filled
    }
}

impl Account {
    /// The dataset's report, once its whole body has been read.
    pub fn close(self, rules: &Rules, Counts { tally, votes }: &Counts, strict: bool) -> DatasetReport {
        let Self { table, mut report, election } = self;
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
        judge(&mut report, Findings { table, tally, strict });
        report
    }
}
