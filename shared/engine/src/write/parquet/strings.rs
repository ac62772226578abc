//! A column of strings: by dictionary if they repeat, and otherwise plain.

use trommel_formats::{Cell, Kind, Text, copy_undoubled};

use super::{
    Filled,
    chunk::{Encoding, Pages},
    dictionary,
};
use crate::write::{append_with, copy_cell};

/// Longer bounds are shortened, since the footer holds two for each row group.
const BOUND_BYTES: usize = 64;

/// In the `PLAIN` encoding: each value follows its length.
pub(super) struct Strings {
    plain: Vec<u8>,
    /// Zero, then where each value ends.
    ends: Vec<u32>,
}

impl Strings {
    pub fn new() -> Self {
        Self { plain: Vec::new(), ends: vec![0] }
    }

    pub fn push(
        &mut self,
        text: &Text,
        mut cells: Filled<'_, impl ExactSizeIterator<Item = Cell> + Clone>,
        batches: usize,
    ) {
        let most = cells.cells.clone().map(|cell| 4 + cell.len()).sum::<usize>();
        self.plain.reserve(most * (batches + batches / 8));
        self.ends.reserve(cells.cells.len() * (batches + batches / 8));
        let start = self.plain.len();
        append_with(&mut self.plain, most, |out| {
            let mut at = 0;
            cells.for_each(|cell| {
                let end = match cell.kind() {
                    Kind::Escaped => at + 4 + copy_undoubled(text.bytes(cell), b'"', &mut out[at + 4..]),
                    _ => copy_cell(&text.0, cell, out, at + 4),
                };
                out[at..at + 4].copy_from_slice(&((end - at - 4) as u32).to_le_bytes());
                at = end;
                self.ends.push((start + end) as u32);
            });
            at
        });
    }

    pub fn append(&mut self, later: &Self) {
        self.ends.extend(later.ends[1..].iter().map(|end| end + self.plain.len() as u32));
        self.plain.extend_from_slice(&later.plain);
    }

    pub fn size(&self) -> usize {
        self.plain.len()
    }

    pub fn pages(self) -> Pages {
        let mut data = Vec::new();
        // With its length in front, which is how the dictionary page wants it.
        let values = self.ends.windows(2).map(|ends| &self.plain[ends[0] as usize..ends[1] as usize]);
        let Some(distinct) = dictionary::encode(values.clone(), &mut data) else {
            let (bounds, bounds_are_exact) = bounds(values);
            return Pages { dictionary: None, data: self.plain, encoding: Encoding::Plain, bounds, bounds_are_exact };
        };
        let (bounds, bounds_are_exact) = bounds(distinct.iter().copied());
        Pages {
            dictionary: Some((distinct.concat(), distinct.len())),
            data,
            encoding: Encoding::Dictionary,
            bounds,
            bounds_are_exact,
        }
    }
}

/// The least and the greatest of plain values, and whether they are given whole.
fn bounds<'a>(values: impl Iterator<Item = &'a [u8]>) -> (Option<[Vec<u8>; 2]>, bool) {
    // Eight bytes settle most comparisons without a call.
    let prefix = |value: &[u8]| value.first_chunk().map(|first| u64::from_be_bytes(*first));
    let mut values = values.map(|value| &value[4..]);
    let Some(first) = values.next() else { return (None, true) };
    let (mut min, mut max) = (first, first);
    let (mut low, mut high) = (u64::MAX, 0);
    for value in values {
        if prefix(value).is_some_and(|prefix| (low < prefix) & (prefix < high)) {
            continue;
        }
        (min, max) = (min.min(value), max.max(value));
        let padded = |value: &[u8]| u64::from_be_bytes(std::array::from_fn(|at| value.get(at).copied().unwrap_or(0)));
        (low, high) = (padded(min), padded(max));
    }
    // A character more than is kept shows whether a bound is whole.
    let start =
        |bound: &'a [u8]| bound[..bound.len().min(BOUND_BYTES + 12)].utf8_chunks().next().map_or("", |it| it.valid());
    let [min, max] = [min, max].map(start);
    let [short_min, short_max] = [&min, &max].map(|bound| &bound[..bound.floor_char_boundary(BOUND_BYTES)]);
    // Nothing that starts with a prefix sorts after that prefix followed by the next character up.
    let upper = match max[short_max.len()..].chars().next().map(|next| (next..=char::MAX).nth(1)) {
        None => short_max.into(),
        Some(Some(above)) => format!("{short_max}{above}"),
        Some(None) => return (None, false),
    };
    (Some([short_min.into(), upper.into()]), short_min == min && short_max == max)
}
