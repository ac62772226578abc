//! `trommel dismiss`.

use std::process::ExitCode;

use trommel_dispatcher::LoadStatus;
use trommel_worker::fleet::LoadId;

use super::client::Address;
use crate::{failure::Outcome, terminal::tell};

const EXAMPLES: &str = "\
Examples:
  trommel dismiss orders-20260301-020000-17";

/// End the alerts that a load raised, and leave what it held unloaded
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The load, as `trommel feeds` or `trommel status` names it
    id: LoadId,
    #[command(flatten)]
    address: Address,
}

pub fn run(Args { id, address }: Args) -> Outcome {
    let _: LoadStatus = address.connect()?.post(&format!("loads/{id}/dismiss"), &())?;
    tell(format_args!("{id} raises no more alerts."));
    Ok(ExitCode::SUCCESS)
}
