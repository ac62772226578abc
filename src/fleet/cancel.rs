//! `trommel cancel`.

use std::process::ExitCode;

use trommel_worker::fleet::LoadId;

use super::{client::Address, status};
use crate::failure::Outcome;

/// Stop a load on the fleet, so that it writes nothing
#[derive(clap::Args)]
pub struct Args {
    id: LoadId,
    #[command(flatten)]
    address: Address,
}

pub fn run(Args { id, address }: Args) -> Outcome {
    status::print(&[address.connect()?.post(&format!("loads/{id}/cancel"), &())?]);
    Ok(ExitCode::SUCCESS)
}
