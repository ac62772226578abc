//! Bytes become datasets of records. Nothing here knows a column's type, a store or a queue.
//!
//! A dataset is read in three steps. Its [`Head`] shows the first rows. Choosing the header among them gives a
//! [`Layout`]. The layout cuts the body into [`Block`]s, and scans each into [`Batch`]es of cells.

mod batch;
mod blocks;
mod closing;
mod content;
mod decode;
pub mod delimited;
mod error;
mod head;
mod heading;
mod layout;
pub mod lines;
mod screen;
mod text;

pub use batch::{Aside, Batch, Fate, Row};
pub use blocks::{Block, Blocks, Position, Start};
pub use closing::is_totals_label;
pub use content::Content;
pub use error::Error;
pub use head::Head;
pub use layout::{Layout, Preamble};
pub use text::{Cell, Kind, Text, is_space};
