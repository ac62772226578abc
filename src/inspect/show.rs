//! An inspection, for a person.

use std::fmt::Write;

use console::{Alignment, measure_text_width, pad_str, style, truncate_str};
use trommel_report::{DatasetReport, join};

use super::Inspected;
use crate::terminal::printable;

const CELL_WIDTH: usize = 24;
const SAMPLE_ROWS: usize = 3;

pub fn all(source: &str, all: &[Inspected]) -> String {
    if all.is_empty() {
        return format!("{}: it holds no file or sheet with anything in it\n", printable(source));
    }
    let shown: Vec<String> = all.iter().map(|inspected| one(source, inspected)).collect();
    shown.join("\n")
        + &style(
            "\nEach setting is a flag and a `read` key. Types are those of the first rows; `infer` reads them all.\n",
        )
        .dim()
        .to_string()
}

fn one(source: &str, inspected: &Inspected) -> String {
    let mut text = format!("{}\n", style(printable(&join(source, &inspected.name))).bold());
    if let Some(error) = &inspected.error {
        _ = writeln!(text, "  {}", style(printable(&error.to_string())).red());
    }
    let decisions = inspected.decisions.iter().map(|decision| {
        vec![decision.key.into(), printable(&decision.value), style(&decision.evidence).dim().to_string()]
    });
    text += &table(decisions.collect());

    // A column to a line, since a table is usually wider than a terminal.
    let columns = inspected.columns.iter().enumerate().map(|(position, (name, kind))| {
        let cells = inspected
            .rows
            .iter()
            .take(SAMPLE_ROWS)
            .map(|row| truncate_str(&printable(&row[position]), CELL_WIDTH, "…").into_owned());
        [style(printable(name)).cyan().to_string(), kind.to_string()].into_iter().chain(cells).collect()
    });
    if !inspected.columns.is_empty() {
        _ = write!(text, "\n{}", table(columns.collect()));
    }
    inspected.matches.iter().for_each(|report| text += &matched(report));
    text
}

fn matched(report: &DatasetReport) -> String {
    let mut lines = Vec::new();
    if let Some(table) = &report.table {
        let by = report.rule_set.as_ref().map_or("its column names".into(), |name| format!("rule set {name}"));
        lines.push(format!(
            "{} into table {table}, by {by}",
            if report.dataset.is_empty() { "Loads".into() } else { format!("{} loads", report.dataset) }
        ));
    }
    for (what, names) in
        [("Unknown, and dropped", &report.unknown_columns), ("Missing, and optional", &report.missing_columns)]
    {
        lines.extend((!names.is_empty()).then(|| format!("{what}: {}", names.join(", "))));
    }
    lines.extend(report.problems.iter().map(|problem| format!("{}: {}", problem.code.status(), problem.message)));
    lines.iter().fold("\n".into(), |text, line| format!("{text}  {}\n", printable(line)))
}

fn table(rows: Vec<Vec<String>>) -> String {
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> =
            row.iter().zip(&widths).map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None)).collect();
        format!("  {}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
