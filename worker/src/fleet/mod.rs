//! The same jobs, on many machines. The store remembers, in the [`Ledger`]; messages only say where to look.

mod commit;
mod crash_point;
mod crew;
mod dead_letters;
mod halting;
mod headers;
mod id;
mod ledger;
mod message;
mod records;
mod summary;
mod trace;
mod versioned;

use std::time::Duration;

pub use crash_point::crash_point;
pub use crew::Crew;
pub use dead_letters::DeadLetters;
pub use id::LoadId;
pub use ledger::Ledger;
pub use message::{Hint, Task, Work};
pub use records::{Claim, Duplicate, Ending, Order, Outcome, Record, Seal, Verdict};
pub use summary::{Counts, SeenHeader, Summary};
pub use trace::{Attempt, Mark, Trace};
pub use versioned::{decode, encode};

/// A job that runs longer is taken to hang.
pub const LONGEST_JOB: Duration = Duration::from_secs(6 * 60 * 60);
