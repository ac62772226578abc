//! A load is three kinds of job. *Open* matches uploads to rules, and cleans those that need no cutting; *chunk*
//! cleans a range of one that does; *reduce* merges their results into files and a report.
//!
//! Jobs write rows to scratch objects and return small results that say where. What to do next is a pure function of
//! those results, [`State::next_jobs`], so one machine and many run the very same load.

mod chunk;
mod clean;
pub mod fleet;
mod input;
mod latency;
mod listing;
mod load;
mod local;
mod open;
mod reduce;
mod scratch;
mod sink;
mod state;
mod survey;
mod worker;

pub use chunk::{ChunkJob, ChunkResult};
pub use input::{Asked, Inputs};
pub use latency::{early, for_each_request};
pub use listing::{distinct_uploads, is_hidden, is_rules_file, stored_uploads};
pub use load::{Load, Options, Upload};
pub use local::run_here;
pub use open::{Opened, SMALL_UPLOAD};
pub use reduce::Manifest;
pub use scratch::Scratch;
pub use state::{Job, JobResult, State};
pub use worker::{Progress, Worker};
