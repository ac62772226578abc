//! How one dataset becomes rows of one table.

use trommel_formats::{Cell, Dataset, Error, Layout, Look};
use trommel_report::{DatasetReport, join};
use trommel_rules::Lineage;

use crate::{
    Account, Election, Program, Reading, Votes,
    coercer::Coercer,
    filter::RowFilter,
    logs::Logs,
    matched::{Match, Siblings},
    matching::{Unmatched, match_dataset},
    poll::{Poll, Polled},
    program::{Preparation, Source},
};

/// How many rows the readings are guessed from.
const GUESS_ROWS: usize = 40;

pub struct Plan<'a> {
    pub layout: Layout,
    pub account: Account,
    /// The reading that the first rows suggest.
    pub guess: Vec<Reading>,
    /// Whether the first rows lose so many cells that the log would be a fifth of the input's size, or more.
    pub loses_much: bool,
    pub(crate) first_votes: Vec<Votes>,
    pub(crate) coercers: &'a [Coercer],
    pub(crate) sources: Vec<Source<'a>>,
    /// Each with the field that it tests, unless it tests a column.
    pub(crate) filters: Vec<(&'a RowFilter, Option<usize>)>,
    /// The unused fields past the last heading, which should be blank.
    pub(crate) beyond_header: Vec<usize>,
    pub(crate) logs: Logs,
}

/// A part of a dataset with its plan or, if it has no rows to give, its report.
pub type Planned<'a> = Result<Plan<'a>, Box<DatasetReport>>;

impl Program {
    /// A plan for each part of the dataset that rule sets select: mostly one, for the whole.
    pub fn plan(&self, source: &str, dataset: &Dataset, load_id: &str) -> Vec<Planned<'_>> {
        let plans = self.plan_as_seen(source, dataset, load_id);
        if plans.iter().any(Result::is_err) && dataset.may_hide_columns() && !dataset.is_sheet() {
            return self.plan_as_seen(source, &dataset.with_look(Look::Thorough), load_id);
        }
        plans
    }

    /// As [`plan`](Self::plan), but it does not read on for the columns that the dataset's start lacks.
    pub fn plan_as_seen(&self, source: &str, dataset: &Dataset, load_id: &str) -> Vec<Planned<'_>> {
        let outcomes = match_dataset(&self.rules, &[source, &join(source, &dataset.name)], dataset);
        let matches: Vec<&Match> = outcomes.iter().filter_map(|(_, outcome)| outcome.as_ref().ok()).collect();
        let siblings = Siblings::new(matches);
        let plan = |(part, outcome): &(String, Result<Match, Unmatched>)| {
            let name = join(&dataset.name, part);
            let (problem, read) = match outcome {
                Ok(found) => match Plan::new(self, [source, &name, load_id], found, &siblings) {
                    Ok(plan) => return Ok(plan),
                    Err(error) => (Some(error.into()), found.head.report(found.choice)),
                },
                Err(Unmatched(problem, read)) => (problem.clone(), read.clone()),
            };
            let mut report = DatasetReport { source: source.into(), dataset: name, read, ..DatasetReport::default() };
            problem.into_iter().for_each(|problem| report.raise(problem));
            Err(Box::new(report))
        };
        outcomes.iter().map(plan).collect()
    }
}

impl<'a> Plan<'a> {
    fn new(
        program: &'a Program,
        [source, dataset, load_id]: [&str; 3],
        found: &Match,
        siblings: &Siblings<'_>,
    ) -> Result<Self, Error> {
        let Match { rule_set, head, choice, header, binding, .. } = found;
        let (set, recipe) = (&program.rules.rule_sets[*rule_set], &program.recipes[*rule_set]);
        let coercers = &program.coercers[set.table][..];
        head.check_encoding(*choice)?;
        let delimiter = head.report(*choice).delimiter;
        let election =
            Election(coercers.iter().map(|coercer| coercer.franchise(&set.read, delimiter.as_deref())).collect());

        let columns = recipe.columns.iter().zip(&binding.columns).map(|column| match column {
            (Preparation::Constant(value), _) => Source::Fixed(value.clone()),
            (_, fields) if fields.is_empty() => Source::Fixed(String::new()),
            (Preparation::Steps(steps), fields) => Source::Steps(steps, fields.clone()),
            (Preparation::None, fields) => Source::Field(fields[0]),
        });
        let lineage = program.rules.tables[set.table].lineage.iter().map(|lineage| match lineage {
            Lineage::SourceFile => Source::Fixed(source.into()),
            Lineage::SourceDataset => Source::Fixed(dataset.into()),
            Lineage::SourceLine => Source::Line,
            Lineage::RuleSet => Source::Fixed(set.name.clone().unwrap_or_default()),
            Lineage::LoadId => Source::Fixed(load_id.into()),
        });
        let sources: Vec<Source<'a>> = columns.chain(lineage).collect();

        let own_width = header.names().len() - found.parent_fields.len();
        let (poll, mut text) =
            (Poll::new(coercers, &sources, &election, |_, field| field < own_width), head.text().clone());
        let rows: Vec<_> = head.data(*choice, own_width).take(GUESS_ROWS).collect();
        let Polled { votes, misfits, .. } = poll.ask(&mut text, rows.iter().copied());
        let mut is_units = |row: &[Cell]| poll.ask(&mut text, [row].into_iter()).is_units();
        let layout = found.layout(&program.rules, &siblings.matches, &mut is_units)?;

        let mut filter_fields = binding.filters.iter().copied();
        let filters = recipe
            .filters
            .iter()
            .map(|filter| (filter, filter.column.is_none().then(|| filter_fields.next()).flatten()));
        let is_beyond = |field: &usize| choice.is_some() && (header.named_width()..own_width).contains(field);
        let mut account = Account::open(&program.rules, source, dataset, found, siblings, election);
        account.report.titles =
            layout.preamble.titles.iter().map(|(line, text)| trommel_report::Sample::new(*line, text)).collect();
        Ok(Self {
            layout,
            guess: account.election.guess(&votes),
            first_votes: votes,
            loses_much: 50 * misfits > GUESS_ROWS * own_width,
            account,
            coercers,
            sources,
            filters: filters.collect(),
            beyond_header: binding.unused.iter().copied().filter(is_beyond).collect(),
            logs: Logs::new(source, dataset),
        })
    }

    pub fn writes_lines(&self) -> bool {
        self.sources.iter().any(|source| matches!(source, Source::Line))
    }
}
