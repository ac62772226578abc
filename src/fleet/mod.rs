//! The fleet's commands.

use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command) -> Outcome {
    match command {}
}
