//! Delimited and fixed-width text.
//!
//! `record` is the definition of how a record is read, stray quotes and all. `vector` reads runs of regular records
//! 64 bytes at a time, and leaves every other record to it. How a record is read depends only on the bytes from its
//! start, which is what lets a file be cut anywhere.

mod boundary;
mod dialect;
mod fixed;
mod head;
mod kernel;
mod record;
mod scan;
mod sniff;
mod tail;
mod vector;

pub(crate) use boundary::{find_start, guess_next_start, guess_start};
pub(crate) use dialect::Dialect;
pub(crate) use head::heads;
pub use kernel::Path;
pub(crate) use record::{Outcome, Tokenizer};
pub(crate) use scan::Scanner;
pub(crate) use tail::Tail;
