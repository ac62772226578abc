//! Where in a dataset its loss lies.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// Losses by stretch of lines. A stretch is the least power of two of lines for which 64 cover the dataset, so a longer
/// dataset's stretches are whole numbers of a shorter one's, and merging is exact.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spread {
    /// Where the last record starts.
    last_line: u64,
    /// Rejected records in each stretch, up to the last that has any.
    rejected: Vec<u64>,
    /// The same of the entries of `losses.jsonl`.
    invalid: Vec<u64>,
}

/// Some lines of a dataset, and what was lost in them.
pub(crate) struct Stretch {
    pub lines: RangeInclusive<u64>,
    pub rejected: u64,
    pub invalid: u64,
}

impl Spread {
    const STRETCHES: u64 = 64;

    /// Notes that a record starts at this line.
    pub fn reach(&mut self, line: u64) {
        let before = self.scale();
        self.last_line = self.last_line.max(line);
        let doublings = self.scale() - before;
        if doublings > 0 {
            for counts in [&mut self.rejected, &mut self.invalid] {
                add_all(&std::mem::take(counts), doublings, counts);
            }
        }
    }

    pub fn add_rejected(&mut self, line: u64) {
        let stretch = self.stretch_of(line);
        add(&mut self.rejected, stretch, 1);
    }

    pub fn add_invalid(&mut self, line: u64) {
        let stretch = self.stretch_of(line);
        add(&mut self.invalid, stretch, 1);
    }

    /// Counts cannot be moved by a few lines. So of records whose line numbers are `shift` too low, only the reach is
    /// taken, and whoever corrects their log entries must add those.
    pub(crate) fn merge(&mut self, later: &Self, shift: u64) {
        self.reach(later.last_line + shift);
        if shift == 0 {
            let doublings = self.scale() - later.scale();
            add_all(&later.rejected, doublings, &mut self.rejected);
            add_all(&later.invalid, doublings, &mut self.invalid);
        }
    }

    pub(crate) fn last_line(&self) -> u64 {
        self.last_line
    }

    /// Those in which something was lost.
    pub(crate) fn stretches(&self) -> impl Iterator<Item = Stretch> {
        let (length, at) = (1u64 << self.scale(), |counts: &[u64], stretch| counts.get(stretch).copied().unwrap_or(0));
        let stretches = (0..self.last_line.div_ceil(length)).map(move |stretch| Stretch {
            lines: stretch * length + 1..=self.last_line.min((stretch + 1).saturating_mul(length)),
            rejected: at(&self.rejected, stretch as usize),
            invalid: at(&self.invalid, stretch as usize),
        });
        stretches.filter(|stretch| stretch.rejected > 0 || stretch.invalid > 0)
    }

    /// A stretch has two to this power of lines.
    fn scale(&self) -> u32 {
        u64::BITS - (self.last_line.saturating_sub(1) / Self::STRETCHES).leading_zeros()
    }

    #[inline]
    fn stretch_of(&mut self, line: u64) -> usize {
        if line > self.last_line {
            self.reach(line);
        }
        (line.saturating_sub(1) >> self.scale()) as usize
    }
}

#[inline]
fn add(counts: &mut Vec<u64>, stretch: usize, count: u64) {
    if stretch >= counts.len() {
        counts.resize(stretch + 1, 0);
    }
    counts[stretch] += count;
}

fn add_all(finer: &[u64], doublings: u32, counts: &mut Vec<u64>) {
    finer.iter().enumerate().for_each(|(stretch, count)| add(counts, stretch >> doublings, *count));
}

#[cfg(test)]
mod tests {
    use super::Spread;

    fn of(lines: &[u64]) -> Spread {
        let mut spread = Spread::default();
        lines
            .iter()
            .for_each(|line| if line % 3 == 0 { spread.add_rejected(*line) } else { spread.add_invalid(*line) });
        spread
    }

    #[test]
    fn merging_at_any_cut_gives_the_whole() {
        let lines: Vec<u64> = (1..200).map(|number| number * number / 7 + 1).collect();
        for cut in 0..lines.len() {
            let mut merged = of(&lines[..cut]);
            merged.merge(&of(&lines[cut..]), 0);
            assert_eq!(merged, of(&lines));
        }
    }

    #[test]
    fn a_loss_lies_in_the_stretch_that_holds_its_line() {
        for (last_line, expected) in [(64, 64..=64), (65, 63..=64), (128, 63..=64), (129, 61..=64), (8192, 1..=128)] {
            let mut spread = of(&[64]);
            spread.reach(last_line);
            assert_eq!(spread.stretches().map(|stretch| stretch.lines).collect::<Vec<_>>(), [expected]);
        }
    }
}
