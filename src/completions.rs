//! `trommel completions`.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap_complete::{Shell, generate};

use crate::failure::Outcome;

const EXAMPLES: &str = "\
Examples:
  trommel completions bash > ~/.local/share/bash-completion/completions/trommel
  trommel completions zsh > ~/.zfunc/_trommel
  trommel completions fish > ~/.config/fish/completions/trommel.fish";

/// Print the script that completes trommel's commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    shell: Shell,
}

pub fn run(Args { shell }: Args, mut command: clap::Command) -> Outcome {
    // Written straight to a closed pipe, it would panic.
    let mut script = Vec::new();
    generate(shell, &mut command, "trommel", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
