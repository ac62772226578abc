//! `trommel status`.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use trommel_dispatcher::{LoadStatus, Progress, Stage};
use trommel_report::count;
use trommel_worker::fleet::{self, LoadId};

use super::client::Address;
use crate::{
    failure::Outcome,
    terminal::{printable, tell},
};

const EXAMPLES: &str = "\
Examples:
  trommel status
  trommel status monday --json";

/// Show one of the fleet's loads, or those that are open or ended within a day
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The load [default: all]
    id: Option<LoadId>,
    /// Print what the API answers
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    address: Address,
}

pub fn run(Args { id, json, address }: Args) -> Outcome {
    let client = address.connect()?;
    match (id.map(|id| format!("loads/{id}")), json) {
        (path, true) => {
            let answer: serde_json::Value = client.get(path.as_deref().unwrap_or("loads"))?;
            _ = writeln!(io::stdout(), "{answer:#}");
        }
        (Some(path), false) => print(&[client.get(&path)?]),
        (None, false) => print(&client.get::<Vec<_>>("loads")?),
    }
    Ok(ExitCode::SUCCESS)
}

pub fn print(loads: &[LoadStatus]) {
    if loads.is_empty() {
        tell("No load is open, and none ended within a day.");
    }
    let width = loads.iter().map(|load| load.id.to_string().len()).max().unwrap_or(0);
    for LoadStatus { id, out, submitted, stage, .. } in loads {
        let ((state, detail), submitted) = (describe(stage), submitted.format("%Y-%m-%d %H:%M:%SZ"));
        let line = format!("{:<width$}  {state:<9}  {submitted}  {out}  {detail}", id.to_string());
        _ = writeln!(io::stdout(), "{}", printable(line.trim_end()));
    }
}

fn describe(stage: &Stage) -> (String, String) {
    match stage {
        Stage::Running(Progress { jobs_done, jobs_left, trouble }) => {
            let trouble =
                trouble.as_ref().map(|trouble| format!(", trying again after: {trouble}")).unwrap_or_default();
            ("running".into(), format!("{jobs_done} of {}{trouble}", count((jobs_done + jobs_left) as u64, "job")))
        }
        Stage::Ended(fleet::Outcome::Done { status, rows, held }) => {
            let held = if *held > 0 { format!(", {} held", count(*held as u64, "dataset")) } else { String::new() };
            (status.to_string(), count(*rows, "row") + &held)
        }
        Stage::Ended(fleet::Outcome::Cancelled) => ("cancelled".into(), String::new()),
        Stage::Ended(fleet::Outcome::Failed { error }) => ("failed".into(), error.clone()),
    }
}
