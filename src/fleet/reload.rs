//! `trommel reload`.

use chrono::NaiveDate;
use trommel_dispatcher::Period;
use trommel_worker::fleet::LoadId;

use super::{client::Address, wait::Waiting};
use crate::failure::{EXIT_STATUS, Outcome};

const EXAMPLES: &str = "\
Examples:
  trommel reload orders --from 2026-03-01 --wait
  trommel reload orders --from 2026-03-01 --to 2026-03-31";

/// Load again, by today's rules, the uploads that came to a feed on some days, and print the load's id
#[derive(clap::Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{EXIT_STATUS}"))]
pub struct Args {
    /// The feed, as `trommel feeds` names it
    // Its name is as plain as a load's.
    feed: LoadId,
    /// The first day, in the feed's time zone
    #[arg(long, value_name = "YYYY-MM-DD")]
    from: NaiveDate,
    /// The last day [default: the first]
    #[arg(long, value_name = "YYYY-MM-DD")]
    to: Option<NaiveDate>,
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    address: Address,
}

pub fn run(Args { feed, from, to, waiting, address }: Args) -> Outcome {
    let (client, period) = (address.connect()?, Period { from, to: to.unwrap_or(from) });
    waiting.follow(&client, client.post(&format!("feeds/{feed}/reload"), &period)?)
}
