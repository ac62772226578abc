//! The command line: flags in, library calls, text out.

mod cat;
mod check;
mod clean;
mod completions;
mod destination;
mod failure;
mod fleet;
mod infer;
mod inputs;
mod inspect;
mod report;
mod rules;
mod run;
mod schema;
mod size;
mod summary;
mod terminal;
mod upload;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Blocks are allocated on one thread and freed on another, which the system's allocator answers with page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = "\
Examples:
  trommel inspect incoming/export.csv
  trommel infer incoming/ > rules.yaml
  trommel run incoming/ --rules rules.yaml --out clean/
  trommel report clean/ --source 'acme/*' --out for-acme.html";

/// Cleans partners' data files into your tables, and accounts for everything it could not keep.
#[derive(Parser)]
#[command(version, after_help = format!("{EXAMPLES}\n\n{}", failure::EXIT_STATUS))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Report(report::Args),
    Inspect(inspect::Args),
    Cat(cat::Args),
    Infer(infer::Args),
    Check(check::Args),
    Schema(schema::Args),
    Clean(clean::Args),
    #[command(flatten)]
    Fleet(fleet::Command),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(args),
        Command::Report(args) => report::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Cat(args) => cat::run(args),
        Command::Infer(args) => infer::run(args),
        Command::Check(args) => check::run(args),
        Command::Schema(args) => schema::run(args),
        Command::Clean(args) => clean::run(args),
        Command::Fleet(command) => fleet::run(command),
        Command::Completions(args) => completions::run(args, Cli::command()),
    };
    outcome.unwrap_or_else(|failure| failure.report())
}
