//! From profiles to types.

use trommel_formats::{Cell, is_totals_label};
use trommel_report::{Sample, count};
use trommel_rules::{ColumnType, ReadSettings};

use super::profile::{Class, Profile, Profiler};
use crate::{
    Election, Unruled,
    votes::{Doubt, Franchise, Question, Side},
};

/// A column's type and, for text that is nearly something else, why it is not.
#[derive(Clone, Debug)]
pub(super) struct Verdict {
    pub kind: ColumnType,
    pub note: Option<String>,
}

/// One dataset's profiles, in the table's order.
pub(super) struct Evidence<'a> {
    pub source: &'a str,
    pub profiles: Vec<&'a Profile>,
    pub is_semicolon: bool,
    /// The line under a header that nothing declared.
    pub under_header: Option<u64>,
}

const FAMILIES: [(ColumnType, &[Class]); 6] = [
    (ColumnType::Bool, &[Class::Bool]),
    (ColumnType::Int, &[Class::Whole, Class::Long]),
    (ColumnType::Float, &[Class::Whole, Class::Fraction]),
    (ColumnType::Date, &[Class::Date]),
    (ColumnType::Datetime, &[Class::Date, Class::Datetime]),
    (ColumnType::Timestamp, &[Class::Timestamp]),
];

/// The types that the first rows suggest.
pub fn first_types(unruled: &Unruled, read: &ReadSettings) -> Vec<ColumnType> {
    let (width, mut text) = (unruled.header.names().len(), unruled.head.text().clone());
    let is_total = |row: &&[Cell]| row.iter().any(|cell| is_totals_label(&unruled.head.text().str(*cell)));
    let rows: Vec<_> = unruled.head.data(unruled.choice, width).filter(|row| !is_total(row)).collect();
    let mut profiles = vec![Profile::default(); width];
    for (column, profile) in profiles.iter_mut().enumerate() {
        Profiler::new(width, read).add(profile, &mut text, rows.iter().map(|row| (0, row[column])));
    }
    let is_semicolon = unruled.head.report(None).delimiter.is_some_and(|delimiter| delimiter.starts_with(';'));
    judge(width, &[Evidence { source: "", profiles: profiles.iter().collect(), is_semicolon, under_header: None }])
        .into_iter()
        .map(|verdict| verdict.kind)
        .collect()
}

pub(super) fn judge(width: usize, datasets: &[Evidence<'_>]) -> Vec<Verdict> {
    let mut verdicts: Vec<Verdict> = (0..width).map(|column| by_classes(column, datasets)).collect();
    // A column that falls back to text takes its votes with it, which may leave another unsettled.
    while datasets.iter().fold(false, |has_changed, dataset| settle(dataset, &mut verdicts) | has_changed) {}
    verdicts
}

fn by_classes(column: usize, datasets: &[Evidence<'_>]) -> Verdict {
    let count_of = |classes: &[Class]| {
        datasets
            .iter()
            .flat_map(|dataset| classes.iter().map(|class| dataset.profiles[column].count(*class)))
            .sum::<u64>()
    };
    let filled = count_of(&Class::ALL);
    let (kind, classes) =
        FAMILIES.into_iter().min_by_key(|(_, classes)| filled - count_of(classes)).unwrap_or(FAMILIES[0]);
    let misfits = filled - count_of(classes);
    if filled > 0 && misfits == 0 {
        return Verdict { kind, note: None };
    }
    let first_misfit = datasets.iter().find_map(|dataset| {
        let others = Class::ALL.iter().filter(|class| !classes.contains(class));
        Some((
            dataset,
            others
                .filter_map(|class| dataset.profiles[column].firsts[*class as usize].as_deref())
                .min_by_key(|sample| sample.line)?,
        ))
    });
    let note = first_misfit.filter(|_| misfits <= (filled / 10).max(1) && misfits < filled - misfits).map(
        |(Evidence { source, under_header, .. }, Sample { line, value })| {
            let advice = match *under_header == Some(*line) && !value.starts_with(|c: char| c.is_ascii_digit()) {
                true => "; if that line is the header, set `header`, or if it holds units, `skip_after_header`",
                false => "",
            };
            format!(
                "{kind} but for {} of {}, such as {value:?} at line {line} of {source}{advice}",
                count(misfits, ""),
                count(filled, "value")
            )
        },
    );
    Verdict { kind: ColumnType::String, note }
}

/// Checks the types against the dataset's own votes, as a load will. Says whether any changed.
fn settle(dataset: &Evidence<'_>, verdicts: &mut [Verdict]) -> bool {
    let question = |kind: ColumnType| {
        kind.is_number().then_some(Question::DecimalMark).or(kind.is_temporal().then_some(Question::DateOrder))
    };
    let election = Election(
        verdicts.iter().map(|verdict| Franchise { question: question(verdict.kind), ..Franchise::default() }).collect(),
    );
    let votes = |(profile, verdict): (&&Profile, &Verdict)| {
        if verdict.kind.is_number() { profile.marks } else { profile.orders }
    };
    let votes: Vec<_> = dataset.profiles.iter().zip(&*verdicts).map(votes).collect();
    let readings = election.settle(&votes);
    let has_votes = |question| {
        election.0.iter().zip(&votes).any(|(franchise, votes)| {
            franchise.question == question && votes.count(Side::First) + votes.count(Side::Second) > 0
        })
    };
    let may_assume_point = !dataset.is_semicolon && !has_votes(Some(Question::DecimalMark));

    let mut has_changed = false;
    for (column, verdict) in verdicts.iter_mut().enumerate().filter(|(_, verdict)| question(verdict.kind).is_some()) {
        let (votes, kind, side) = (&votes[column], verdict.kind, readings[column].side(Doubt::POINT));
        let is_split = votes.count(Side::First) > 0 && votes.count(Side::Second) > 0;
        // `1.234` keeps its digits as a float, so that much may be assumed.
        let side = side.or((kind.is_number() && may_assume_point && !votes.has(Doubt::COMMA)).then_some(Side::First));
        let is_unsettled = side.is_none() && (votes.has(Doubt::POINT) || votes.has(Doubt::COMMA));
        let has_fraction =
            kind == ColumnType::Int && votes.has(if side == Some(Side::Second) { Doubt::COMMA } else { Doubt::POINT });
        let has_long = dataset.profiles[column].count(Class::Long) > 0;
        let (setting, what) =
            if kind.is_number() { ("decimal_mark", "decimal mark") } else { ("date_order", "order of day and month") };
        *verdict = match () {
            () if is_split || is_unsettled => Verdict {
                kind: ColumnType::String,
                note: Some(format!("{kind}, but {} does not settle the {what}; set `{setting}`", dataset.source)),
            },
            () if has_long && (has_fraction || kind == ColumnType::Float) => {
                Verdict { kind: ColumnType::String, note: None }
            }
            () if has_fraction => Verdict { kind: ColumnType::Float, note: None },
            () => continue,
        };
        has_changed = true;
    }
    has_changed
}
