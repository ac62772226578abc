//! `trommel inspect`.

mod decisions;
mod show;

use std::{
    io::{self, Write},
    ops::ControlFlow,
    path::{Component, PathBuf},
};

use serde_json::{Value, json};
use trommel_engine::{Program, Unruled, infer::first_types, write::OutputFormat};
use trommel_formats::{Dataset, Error, Look};
use trommel_report::{Code, DatasetReport, ReadReport, Status, join};
use trommel_rules::{ColumnType, ReadSettings, Rules};

use self::decisions::{Decision, decisions};
use crate::{
    failure::{Failure, Outcome, exit_code},
    rules::read_rules,
    upload::Opened,
};

const EXAMPLES: &str = "\
Examples:
  trommel inspect export.csv
  trommel inspect incoming/acme/monday.csv --rules rules.yaml
  trommel inspect book.xlsx --json";

/// Show how a file is read and why, from its first rows
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file, or - for standard input
    file: PathBuf,
    /// Also show which rule sets match, or what the nearest lacks
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadSettings,
}

/// What is shown of one dataset.
#[derive(Default)]
struct Inspected {
    name: String,
    read: ReadReport,
    decisions: Vec<Decision>,
    columns: Vec<(String, ColumnType)>,
    rows: Vec<Vec<String>>,
    /// What the rules make of each part of it.
    matches: Vec<DatasetReport>,
    error: Option<Error>,
}

pub fn run(args: Args) -> Outcome {
    args.read.check().map_err(Failure::Usage)?;
    let compile = |path: &PathBuf| {
        Ok::<_, Failure>(Program::new(Rules::parse(&read_rules(path)?, &args.read)?, OutputFormat::Csv)?)
    };
    let program = args.rules.as_ref().map(compile).transpose()?;
    let (upload, mut all) = (Opened::new(&args.file)?, Vec::new());
    // A load names a file by its path below the input folder, which could be any of the folders above it.
    let folders = args
        .file
        .components()
        .filter_map(|part| if let Component::Normal(name) = part { Some(name.to_string_lossy()) } else { None });
    let folders: Vec<_> = folders.collect();
    let sources: Vec<String> = (0..folders.len()).rev().map(|first| folders[first..].join("/")).collect();
    upload.datasets::<()>(program.as_ref().map_or(&args.read, |program| &program.rules.read), |dataset| {
        all.extend(inspect(&dataset.with_look(Look::Glance), &args.read, program.as_ref(), &sources));
        ControlFlow::Continue(())
    })?;
    let text = match args.json {
        true => format!("{:#}\n", json!({ "datasets": all.iter().map(Inspected::to_json).collect::<Vec<_>>() })),
        false => show::all(&upload.source, &all),
    };
    io::stdout().write_all(text.as_bytes())?;
    for inspected in all.iter().filter(|_| args.json) {
        if let Some(error) = &inspected.error {
            Failure::Unreadable(join(&upload.source, &inspected.name), error.clone()).report();
        }
    }
    Ok(exit_code(
        if all.iter().filter_map(|inspected| inspected.error.as_ref()).any(|error| error.code != Code::Empty) {
            Status::Held
        } else {
            Status::Ok
        },
    ))
}

fn inspect(dataset: &Dataset, flags: &ReadSettings, program: Option<&Program>, sources: &[String]) -> Vec<Inspected> {
    let (mut read, mut matches) = (flags.clone(), Vec::new());
    if let Some(program) = program {
        let rules = &program.rules;
        let source =
            sources.iter().find(|source| rules.names_path(&join(source, &dataset.name), source)).or(sources.first());
        read = rules.read.clone();
        for (position, planned) in program.plan(source.map_or("", String::as_str), dataset, "").into_iter().enumerate()
        {
            // What is shown is the first part, as its rule set reads it.
            if let (0, Ok(plan)) = (position, &planned) {
                read = rules.rule_sets[plan.account.rule_set].read.clone();
            }
            matches.push(planned.map_or_else(|report| *report, |plan| plan.account.report));
        }
    }
    let chosen = matches.first().filter(|first| first.table.is_some()).map(|first| first.read.clone());
    let one = |records: &Option<String>| {
        let unruled =
            Unruled::open_as(dataset, &read, records.as_ref(), chosen.as_ref().filter(|_| records.is_none()))?;
        let Unruled { name, head, choice, header, .. } = &unruled;
        let rows = head.data(*choice, header.names().len()).take(5);
        Ok(Inspected {
            name: name.clone(),
            read: head.report(*choice),
            decisions: decisions(&unruled, &read, chosen.is_some()),
            columns: header.names().iter().cloned().zip(first_types(&unruled, &read)).collect(),
            rows: rows.map(|row| row.iter().map(|cell| head.text().str(*cell).into_owned()).collect()).collect(),
            ..Inspected::default()
        })
    };
    let all = Unruled::selections(dataset, &read).and_then(|selections| selections.iter().map(one).collect());
    let mut all: Vec<Inspected> = all.unwrap_or_else(|error| {
        vec![Inspected { name: dataset.name.clone(), error: Some(error), ..Inspected::default() }]
    });
    all[0].matches = matches;
    all
}

impl Inspected {
    fn to_json(&self) -> Value {
        let decision = |Decision { key, value, evidence }: &Decision| json!({ "setting": key, "value": value, "evidence": evidence });
        let matched = |report: &DatasetReport| {
            let DatasetReport { dataset, rule_set, table, unknown_columns, missing_columns, problems, .. } = report;
            json!({
                "dataset": dataset, "rule_set": rule_set, "table": table,
                "unknown_columns": unknown_columns, "missing_columns": missing_columns, "problems": problems,
            })
        };
        let mut json = json!(self.read);
        json["name"] = json!(self.name);
        json["columns"] = self.columns.iter().map(|(name, kind)| json!({ "name": name, "type": kind })).collect();
        json["decisions"] = self.decisions.iter().map(decision).collect();
        json["rows"] = json!(self.rows);
        json["matches"] = self.matches.iter().map(matched).collect();
        json["error"] = json!(self.error.as_ref().map(Error::to_string));
        json
    }
}
