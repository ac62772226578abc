//! A load's accounts: tallies that merge, the status that they earn, and `report.json`.

mod judge;
mod reasons;
mod report;
mod tally;

pub use judge::{Findings, judge};
pub use reasons::{Code, Fault, Reason};
pub use report::{
    ColumnReport, DatasetReport, FileReport, Problem, ReadReport, Report, Status, TableReport, Timing, count,
};
pub use tally::{ColumnTally, Occurrences, Sample, Tally};
