//! `trommel retry`.

use std::path::PathBuf;

use trommel_dispatcher::Retry;
use trommel_worker::fleet::LoadId;

use super::{client::Address, wait::Waiting};
use crate::{
    failure::{EXIT_STATUS, Outcome},
    rules::read_rules,
};

/// Load what an ended load held, as a new load, and print its id
#[derive(clap::Args)]
#[command(after_help = EXIT_STATUS)]
pub struct Args {
    id: LoadId,
    /// Other rules than before
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// An empty prefix for the new load [default: OUT-retry1]
    #[arg(long, value_name = "s3://PREFIX")]
    out: Option<String>,
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    address: Address,
}

pub fn run(args: Args) -> Outcome {
    let retry = Retry { rules: args.rules.as_deref().map(read_rules).transpose()?, out: args.out };
    let client = args.address.connect()?;
    args.waiting.follow(&client, client.post(&format!("loads/{}/retry", args.id), &retry)?)
}
