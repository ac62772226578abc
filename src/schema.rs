//! `trommel schema`.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use crate::failure::Outcome;

const EXAMPLES: &str = "\
Example:
  trommel schema > rules.schema.json

Then start a rules file with this line:
  # yaml-language-server: $schema=rules.schema.json";

/// Print the JSON Schema of a rules file, for editors to complete and check it by
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

pub fn run(Args {}: Args) -> Outcome {
    io::stdout().write_all(trommel_rules::json_schema().as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
