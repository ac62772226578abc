//! Records become table bytes and losses. Nothing here knows a store or a queue, and bad data is never an error:
//! it is a result, with an account of it.
//!
//! Rules compile into a [`Program`]. Matching a dataset against it gives a [`Plan`], which cleans any stretch of the
//! dataset into [`Cleaned`] blocks.

mod cleaner;
mod coercer;
mod grid;
mod logs;
mod matching;
mod pipeline;
mod plan;
mod program;
mod stretch;
mod types;
mod votes;
pub mod write;

pub use cleaner::{Cleaned, Cleaner, Counts};
pub use grid::Grid;
pub use logs::shift_lines;
pub use matching::{Match, match_dataset};
pub use pipeline::ordered;
pub use plan::{Account, Origin, Plan};
pub use program::Program;
pub use stretch::{Consumer, Covered, Stretch};
pub use votes::{Election, Reading, Votes};
