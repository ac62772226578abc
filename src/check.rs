//! `trommel check`.

use std::{path::PathBuf, process::ExitCode};

use trommel_engine::{Program, write::OutputFormat};
use trommel_report::count;
use trommel_rules::{ReadSettings, Rules};

use crate::{
    failure::{Failure, Outcome},
    rules::read_rules,
    terminal::tell,
};

/// Validate rules, and find rule sets that can both match
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  trommel check rules.yaml\n  trommel check rules/")]
pub struct Args {
    /// A rules file, or a folder of them
    rules: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    const SHOWN: usize = 100;
    let Program { rules, .. } =
        Program::new(Rules::parse(&read_rules(&args.rules)?, &ReadSettings::default())?, OutputFormat::Csv)?;
    let overlaps = rules.overlaps(SHOWN);
    if overlaps.is_empty() {
        let (tables, rule_sets) = (rules.tables.len() as u64, (rules.rule_sets.len() - rules.tables.len()) as u64);
        tell(format_args!("The rules are valid: {} and {}.", count(tables, "table"), count(rule_sets, "rule set")));
        return Ok(ExitCode::SUCCESS);
    }
    let pairs: Vec<String> =
        overlaps.iter().map(|[a, b]| format!("  {} and {}", rules.describe(*a), rules.describe(*b))).collect();
    let advice = "A file that matches two is held. Give each a rule set with a `match` that tells them apart.";
    Err(Failure::Usage(format!(
        "the rules are valid, but these can both match one dataset:\n{}\n{advice}",
        pairs.join("\n")
    )))
}
