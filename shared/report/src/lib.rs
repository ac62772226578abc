//! A load's accounts: tallies that merge, the status that they earn, `report.json`, and the page that shows it.

mod judge;
pub mod page;
mod reasons;
mod report;
mod spread;
mod tally;

pub use judge::{Findings, judge};
pub use reasons::{Code, Fault, Reason};
pub use report::{
    ColumnReport, DatasetReport, FileReport, Problem, ReadReport, Report, Status, TableReport, Timing, count, join,
};
pub use spread::Spread;
pub use tally::{ColumnTally, Occurrences, Sample, Tally};
