//! `trommel cancel`.

use std::process::ExitCode;

use trommel_worker::fleet::LoadId;

use super::{client::Address, status};
use crate::failure::Outcome;

const EXAMPLES: &str = "\
Examples:
  trommel cancel monday";

/// Stop a load on the fleet, so that it writes nothing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The load, as `trommel status` names it
    id: LoadId,
    #[command(flatten)]
    address: Address,
}

pub fn run(Args { id, address }: Args) -> Outcome {
    status::print(&[address.connect()?.post(&format!("loads/{id}/cancel"), &())?]);
    Ok(ExitCode::SUCCESS)
}
