//! Bytes become datasets of records. Nothing here knows a column's type, a store or a queue.
//!
//! [`visit`] finds an upload's [`Dataset`]s. A dataset's [`Head`] shows its first rows. Choosing the header among them
//! gives a [`Layout`]. The layout hands out the body in [`Block`]s, and scans each into [`Batch`]es of cells, which
//! look the same whatever the format was.

mod allowance;
mod archive;
mod batch;
mod blocks;
mod closing;
mod columnar;
mod content;
mod cutter;
mod dataset;
mod decode;
pub mod delimited;
mod detect;
mod error;
mod head;
mod heading;
mod layout;
mod lined;
pub mod lines;
mod live;
mod nested;
mod parts;
mod producer;
mod screen;
mod text;
mod workbook;

pub use archive::{Entry, visit};
pub use batch::{Aside, Batch, Fate, Row};
pub use blocks::{Block, Blocks, Position, Start};
pub use closing::{is_totals_label, totals_fate};
pub use content::{Content, Spilled};
pub use dataset::{Dataset, Look};
pub use error::Error;
pub use head::{Head, HeaderRows};
pub use layout::{Layout, Preamble};
pub use parts::Part;
pub use text::{Cell, Kind, Text, copy_undoubled, is_space};
