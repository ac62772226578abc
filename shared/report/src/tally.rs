//! Counts over a stretch of records. Merging is associative, so how a dataset was split leaves no trace.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Fault, Reason, Spread};

/// The logs keep values whole; the report need not.
fn start_of(value: &str) -> &str {
    &value[..value.floor_char_boundary(1024)]
}

/// The first bytes mostly settle it, without a call.
#[inline]
fn precedes(a: &str, b: &str) -> bool {
    a.as_bytes().iter().lt(b.as_bytes())
}

/// How often something happened, and where first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occurrences {
    pub count: u64,
    pub first_line: u64,
}

impl Occurrences {
    pub fn add(&mut self, line: u64) {
        self.merge(Self { count: 1, first_line: line }, 0);
    }

    pub fn merge(&mut self, later: Self, shift: u64) {
        if self.count == 0 && later.count > 0 {
            self.first_line = later.first_line + shift;
        }
        self.count += later.count;
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub line: u64,
    pub value: String,
}

impl Sample {
    pub fn new(line: u64, value: &str) -> Self {
        Self { line, value: start_of(value).into() }
    }

    fn shifted(&self, shift: u64) -> Self {
        Self { line: self.line + shift, value: self.value.clone() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnTally {
    /// The cells that were coerced, in rows that stayed or not.
    pub cells: u64,
    pub nulls: u64,
    /// For each fault, how many cells had it, and the first.
    pub faults: BTreeMap<Fault, (u64, Sample)>,
    pub min_illegal: Option<String>,
    pub max_illegal: Option<String>,
    /// Where each of those two first stands.
    #[serde(default)]
    pub min_illegal_line: Option<u64>,
    #[serde(default)]
    pub max_illegal_line: Option<u64>,
    /// The first few distinct illegal values.
    pub samples: Vec<Sample>,
}

impl ColumnTally {
    const SAMPLES: usize = 3;

    pub fn invalid(&self) -> u64 {
        self.faults.values().map(|(count, _)| count).sum()
    }

    pub fn add_invalid(&mut self, fault: Fault, line: u64, value: &str) {
        let value = start_of(value);
        self.faults.entry(fault).or_insert_with(|| (0, Sample { line, value: value.into() })).0 += 1;
        self.widen(Some(line), value);
        self.sample(line, value);
    }

    fn widen(&mut self, line: Option<u64>, value: &str) {
        if self.min_illegal.as_deref().is_none_or(|min| precedes(value, min)) {
            (self.min_illegal, self.min_illegal_line) = (Some(value.into()), line);
        }
        if self.max_illegal.as_deref().is_none_or(|max| precedes(max, value)) {
            (self.max_illegal, self.max_illegal_line) = (Some(value.into()), line);
        }
    }

    fn sample(&mut self, line: u64, value: &str) {
        if self.samples.len() < Self::SAMPLES && self.samples.iter().all(|sample| sample.value != value) {
            self.samples.push(Sample { line, value: value.into() });
        }
    }

    pub fn merge(&mut self, later: &Self, shift: u64) {
        self.cells += later.cells;
        self.nulls += later.nulls;
        for (fault, (count, first)) in &later.faults {
            self.faults.entry(*fault).or_insert_with(|| (0, first.shifted(shift))).0 += count;
        }
        for (value, line) in
            [(&later.min_illegal, later.min_illegal_line), (&later.max_illegal, later.max_illegal_line)]
        {
            value.iter().for_each(|value| self.widen(line.map(|line| line + shift), value));
        }
        later.samples.iter().for_each(|sample| self.sample(sample.line + shift, &sample.value));
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Counted as they are read, apart from what becomes of them, so that the balance is a real check.
    pub records: u64,
    pub rows: u64,
    pub skipped: u64,
    /// Those of the skipped that a filter dropped.
    pub filtered: u64,
    /// The last line of those that `skip_last` or `trailer` set aside.
    pub last_line: Option<String>,
    pub rejects: BTreeMap<Reason, Occurrences>,
    /// The first record that was rejected for each reason.
    #[serde(default)]
    pub first_rejected: BTreeMap<Reason, Sample>,
    pub columns: Vec<ColumnTally>,
    #[serde(default)]
    pub spread: Spread,
    pub rescued_quotes: Occurrences,
    pub suspect_quotes: Occurrences,
    pub cut_cells: Occurrences,
    pub beyond_header: Occurrences,
}

impl Tally {
    pub fn new(columns: usize) -> Self {
        Self { columns: vec![ColumnTally::default(); columns], ..Self::default() }
    }

    pub fn add_rejected(&mut self, reason: Reason, line: u64, text: &str) {
        let rejects = self.rejects.entry(reason).or_default();
        if rejects.count == 0 {
            self.first_rejected.insert(reason, Sample::new(line, text));
        }
        rejects.add(line);
        self.spread.add_rejected(line);
    }

    pub fn rejected(&self) -> u64 {
        self.rejects.values().map(|rejects| rejects.count).sum()
    }

    /// The records that the sender meant as data, and so would count in a trailer.
    pub fn data_records(&self) -> u64 {
        use Reason::{AboveHeader, Footnote, TotalsRow, UnitsRow, Unselected};
        let rejects = self
            .rejects
            .iter()
            .filter(|(reason, _)| !matches!(reason, AboveHeader | Footnote | TotalsRow | UnitsRow | Unselected));
        self.rows + self.filtered + rejects.map(|(_, rejects)| rejects.count).sum::<u64>()
    }

    /// Adds the records that follow these, whose line numbers are `shift` too low. Unless that is 0, their
    /// losses are still to be added to the [`Spread`].
    pub fn merge(&mut self, later: &Self, shift: u64) {
        self.records += later.records;
        self.rows += later.rows;
        self.skipped += later.skipped;
        self.filtered += later.filtered;
        self.last_line = later.last_line.clone().or(self.last_line.take());
        for (reason, rejects) in &later.rejects {
            self.rejects.entry(*reason).or_default().merge(*rejects, shift);
        }
        for (reason, first) in &later.first_rejected {
            self.first_rejected.entry(*reason).or_insert_with(|| first.shifted(shift));
        }
        if later.records > 0 {
            self.spread.merge(&later.spread, shift);
        }
        self.columns.iter_mut().zip(&later.columns).for_each(|(column, later)| column.merge(later, shift));
        self.rescued_quotes.merge(later.rescued_quotes, shift);
        self.suspect_quotes.merge(later.suspect_quotes, shift);
        self.cut_cells.merge(later.cut_cells, shift);
        self.beyond_header.merge(later.beyond_header, shift);
    }
}
