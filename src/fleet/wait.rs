//! What follows the start of a load.

use std::{
    io::{self, Write},
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use indicatif::ProgressStyle;
use trommel_dispatcher::{LoadStatus, Progress, Stage};
use trommel_report::Report;
use trommel_worker::fleet;

use super::client::Client;
use crate::{
    failure::{Failure, Outcome, exit_code},
    summary,
    terminal::{printable, progress_bar, tell},
};

/// How long a dispatcher may be away, as for a restart, before waiting is given up.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Waiting {
    /// Show progress until the load ends, and exit as `run` would
    #[arg(long)]
    wait: bool,
    /// Say only the load's id, and what was held
    #[arg(long, short)]
    quiet: bool,
}

impl Waiting {
    /// Prints the load's id, on standard output.
    pub fn follow(&self, client: &Client, mut load: LoadStatus) -> Outcome {
        let id = load.id.clone();
        _ = writeln!(io::stdout(), "{id}");
        if !self.wait {
            if !self.quiet {
                tell(format_args!(
                    "The load goes to {}; `trommel status {id}` shows it.",
                    printable(&load.out.to_string())
                ));
            }
            return Ok(ExitCode::SUCCESS);
        }
        let style = ProgressStyle::with_template("{wide_bar:.cyan/dim} {pos} of {len} jobs  {elapsed}");
        let bar = progress_bar(1, self.quiet).with_style(style.expect("the template is valid"));
        let (started, mut told) = (Instant::now(), None);
        let outcome = loop {
            let Progress { jobs_done, jobs_left, trouble } = match load.stage {
                Stage::Ended(outcome) => break outcome,
                Stage::Running(progress) => progress,
            };
            bar.set_length((jobs_done + jobs_left).max(1) as u64);
            bar.set_position(jobs_done as u64);
            if let Some(trouble) = trouble.filter(|trouble| !self.quiet && Some(trouble) != told.as_ref()) {
                bar.suspend(|| tell(format_args!("Trying again after: {}", printable(&trouble))));
                told = Some(trouble);
            }
            thread::sleep((started.elapsed() / 40).clamp(Duration::from_millis(10), Duration::from_secs(1)));
            load = patiently(|| client.get(&format!("loads/{id}")))?;
        };
        drop(bar);
        match outcome {
            fleet::Outcome::Done { status, .. } => {
                let report: Report = patiently(|| client.get(&format!("loads/{id}/report")))?;
                summary::print(&report, &load.out.to_string(), self.quiet);
                Ok(exit_code(status))
            }
            fleet::Outcome::Cancelled => Err(io::Error::other(format!("{id} was cancelled")).into()),
            fleet::Outcome::Failed { error } => Err(io::Error::other(format!("{id} failed: {error}")).into()),
        }
    }
}

fn patiently<T>(ask: impl Fn() -> Result<T, Failure>) -> Result<T, Failure> {
    let started = Instant::now();
    loop {
        match ask() {
            Err(Failure::System(_)) if started.elapsed() < PATIENCE => thread::sleep(Duration::from_millis(500)),
            answer => return answer,
        }
    }
}
