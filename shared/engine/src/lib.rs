//! Records become table bytes and losses. Nothing here knows a store or a queue, and bad data is never an error:
//! it is a result, with an account of it.
//!
//! Rules compile into a [`Program`]. Matching a dataset against it gives a [`Plan`], which cleans any stretch of the
//! dataset into [`Cleaned`] blocks.

#![allow(unexpected_cfgs, reason = "cargo-fuzz sets `fuzzing`")]

mod account;
mod canvass;
mod cleaner;
mod coercer;
mod filter;
mod grid;
pub mod infer;
mod logs;
mod matched;
mod matching;
mod miss;
mod pipeline;
mod plan;
mod poll;
mod program;
mod steps;
mod stretch;
pub mod tidy;
mod transcript;
mod types;
mod unruled;
mod votes;
pub mod write;

pub use account::Account;
pub use canvass::Forecast;
pub use cleaner::{Cleaned, Cleaner, Counts};
pub use grid::Grid;
pub use logs::shift_lines;
pub use pipeline::ordered;
pub use plan::{Plan, Planned};
pub use program::Program;
pub use stretch::{BLOCK_SIZE, Consumer, Covered, Stretch};
pub use transcript::{Omitted, transcribe};
#[cfg(fuzzing)]
pub use types::agreement::assert_all_agree;
pub use unruled::Unruled;
pub use votes::{Election, Reading, Votes};
