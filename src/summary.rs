//! What a person wants to know when a load ends.

use std::cmp::Reverse;

use console::{Alignment, StyledObject, measure_text_width, pad_str, style};
use trommel_report::{Code, ColumnReport, DatasetReport, Report, Status, count};

use crate::terminal::{printable, tell};

/// The most lines in any one list. The report has the rest.
const SHOWN: usize = 10;

/// `out` is where the load is, as the user named it. If `quiet`, says only what was held.
pub fn print(report: &Report, out: &str, quiet: bool) {
    let out = printable(out.trim_end_matches('/'));
    if !quiet {
        print_datasets(report);
        print_worst_columns(report);
        print_problems(report, "Warnings", |code| code.status() != Status::Held && !matches!(code, Code::InvalidCells));
    }
    print_problems(report, "Held", |code| code.status() == Status::Held);
    report
        .problems
        .iter()
        .for_each(|problem| tell(format_args!("\n{}", coloured(Status::Held, printable(&problem.message)))));
    if !quiet {
        print_verdict(report, &out);
    }
}

fn coloured(status: Status, text: String) -> StyledObject<String> {
    let text = style(text).for_stderr();
    match status {
        Status::Ok => text.green(),
        Status::Warn => text.yellow(),
        Status::Held => text.red(),
    }
}

fn heading(text: &str) {
    tell(format_args!("\n{}", style(text).for_stderr().bold()));
}

fn note_the_rest(all: usize) {
    if all > SHOWN {
        tell(format_args!("  … and {} more, in {}", count((all - SHOWN) as u64, ""), Report::FILE));
    }
}

fn print_datasets(report: &Report) {
    let mut datasets: Vec<&DatasetReport> = report.datasets.iter().collect();
    if datasets.len() > SHOWN {
        datasets.sort_by_key(|dataset| Reverse(dataset.status));
    }
    let shown: Vec<_> = datasets.iter().take(SHOWN).map(|dataset| (printable(&dataset.path()), dataset)).collect();
    let width = shown.iter().map(|(path, _)| measure_text_width(path)).max().unwrap_or(0);
    for (path, dataset) in shown {
        let mut outcome = match (&dataset.table, dataset.status) {
            (Some(table), Status::Ok | Status::Warn) => {
                format!("{} into {}", count(dataset.rows, "row"), printable(table))
            }
            _ => "no rows".into(),
        };
        for (number, noun) in [(dataset.rejected, "rejected record"), (dataset.invalid_cells(), "invalid cell")] {
            outcome += &if number > 0 { format!(", {}", count(number, noun)) } else { String::new() };
        }
        if !dataset.titles.is_empty() {
            outcome += &format!(", {} skipped above the header", count(dataset.titles.len() as u64, "line"));
        }
        let status = coloured(dataset.status, format!("{:<4}", dataset.status.to_string()));
        tell(format_args!("  {status}  {}  {outcome}", pad_str(&path, width, Alignment::Left, None)));
    }
    note_the_rest(datasets.len());
}

fn print_worst_columns(report: &Report) {
    let loaded = report.datasets.iter().filter(|dataset| dataset.status != Status::Held);
    let columns = loaded.flat_map(|dataset| dataset.columns.iter().map(move |column| (dataset, column)));
    let mut worst: Vec<(&DatasetReport, &ColumnReport)> = columns.filter(|(_, column)| column.invalid > 0).collect();
    worst.sort_by(|(_, a), (_, b)| b.invalid_share.total_cmp(&a.invalid_share));
    if !worst.is_empty() {
        heading("Worst columns");
    }
    for (dataset, column) in worst.iter().take(SHOWN) {
        let sample = |sample: &trommel_report::Sample| {
            format!("{:?} (line {})", sample.value.chars().take(30).collect::<String>(), sample.line)
        };
        let samples: Vec<String> = column.samples.iter().map(sample).collect();
        let share = format!("{:>5.1}%", 100.0 * column.invalid_share);
        let share = coloured(if column.flagged { Status::Warn } else { Status::Ok }, share);
        let reasons = column.reasons.keys().cloned().collect::<Vec<_>>().join(", ");
        let line = format!("{} in {}, {reasons}: {}", column.name, dataset.path(), samples.join(", "));
        tell(format_args!("  {share}  {}", printable(&line)));
    }
    note_the_rest(worst.len());
}

fn print_problems(report: &Report, title: &str, is_wanted: impl Fn(Code) -> bool) {
    let problems =
        report.datasets.iter().flat_map(|dataset| dataset.problems.iter().map(move |problem| (dataset, problem)));
    let problems: Vec<_> = problems.filter(|(_, problem)| is_wanted(problem.code)).collect();
    if !problems.is_empty() {
        heading(title);
    }
    for (dataset, problem) in problems.iter().take(SHOWN) {
        tell(format_args!("  {}: {}", printable(&dataset.path()), printable(&problem.message)));
    }
    note_the_rest(problems.len());
}

fn print_verdict(report: &Report, out: &str) {
    let held = report.datasets.iter().filter(|dataset| dataset.status == Status::Held).count() as u64;
    let rows = count(report.tables.values().map(|table| table.rows).sum(), "row");
    let from = count(report.datasets.len() as u64 - held, "dataset");
    let has_tables = report.tables.values().any(|table| !table.files.is_empty());
    let verdict = match (has_tables, held) {
        (true, 0) => format!("Loaded {rows} from {from}"),
        (true, _) => format!("Loaded {rows} from {from}, and held {held},"),
        (false, 0) => format!("Checked {rows} from {from}, and wrote no table,"),
        (false, _) => format!("Held {}, and wrote no table,", count(held, "dataset")),
    };
    let seconds = report.timing.seconds;
    tell(format_args!(
        "\n{} in {seconds:.2} s. The report is {out}/{}",
        coloured(report.status, verdict).bold(),
        Report::PAGE
    ));
}
