//! `trommel retry`.

use std::path::PathBuf;

use trommel_dispatcher::Retry;
use trommel_worker::fleet::LoadId;

use super::{client::Address, wait::Waiting};
use crate::{
    failure::{EXIT_STATUS, Outcome},
    rules::read_rules,
};

const EXAMPLES: &str = "\
Examples:
  trommel retry monday --rules mended.yaml --wait
  trommel retry orders-20260301-020000-17 --duplicates load";

/// Load what an ended load held, as a new load, and print its id
#[derive(clap::Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{EXIT_STATUS}"))]
pub struct Args {
    /// The load, as `trommel status` names it
    id: LoadId,
    /// Other rules [default: the same; for a feed's load, the feed's as they are now]
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// An empty prefix for the new load [default: OUT-retry1]
    #[arg(long, value_name = "s3://PREFIX")]
    out: Option<String>,
    /// What to do with the uploads that a feed held as duplicates
    #[arg(long, value_name = "WHAT", value_parser = ["hold", "load", "drop"], default_value = "hold")]
    duplicates: String,
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    address: Address,
}

pub fn run(args: Args) -> Outcome {
    let retry = Retry { rules: args.rules.as_deref().map(read_rules).transpose()?, out: args.out };
    let client = args.address.connect()?;
    args.waiting
        .follow(&client, client.post(&format!("loads/{}/retry?duplicates={}", args.id, args.duplicates), &retry)?)
}
