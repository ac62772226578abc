//! How a command ends.

use std::{io, process::ExitCode};

use console::style;
use trommel_report::Status;
use trommel_rules::RulesError;

use crate::terminal::{printable, tell};

pub const EXIT_STATUS: &str = "Exit status: 0 loaded, 1 system failure, 2 bad usage or rules, 3 some dataset held.";

pub type Outcome = Result<ExitCode, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Rules(#[from] RulesError),
    #[error(transparent)]
    System(#[from] io::Error),
    /// A file that cannot be read, outside a load.
    #[error("{0}: {1}")]
    Unreadable(String, trommel_formats::Error),
}

impl From<trommel_postgres::Error> for Failure {
    fn from(error: trommel_postgres::Error) -> Self {
        match error {
            trommel_postgres::Error::Usage(message) => Self::Usage(message),
            trommel_postgres::Error::System(error) => Self::System(error),
        }
    }
}

impl Failure {
    pub fn report(self) -> ExitCode {
        // Whoever reads our output has seen enough, as `head` does.
        if matches!(&self, Self::System(error) if error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let message = match &self {
            Self::Usage(_) | Self::Rules(_) => self.to_string().lines().map(printable).collect::<Vec<_>>().join("\n"),
            // These have one line, so any line end is in a file's name.
            Self::System(_) | Self::Unreadable(..) => printable(&self.to_string()),
        };
        tell(format_args!("{} {message}", style("error:").for_stderr().red().bold()));
        ExitCode::from(match self {
            Self::System(_) => 1,
            Self::Usage(_) | Self::Rules(_) => 2,
            Self::Unreadable(..) => 3,
        })
    }
}

pub fn exit_code(status: Status) -> ExitCode {
    ExitCode::from(if status == Status::Held { 3 } else { 0 })
}
