//! A column of strings: by dictionary if they repeat, and otherwise plain.

use std::hash::BuildHasher;

use hashbrown::{HashTable, hash_table::Entry};
use trommel_formats::{Cell, Kind, Text};

use super::{
    Filled, bits,
    chunk::{Encoding, Pages},
};
use crate::write::{append_with, copy_cell};

/// Longer bounds are shortened, since the footer holds two for each row group.
const BOUND_BYTES: usize = 64;

/// In the `PLAIN` encoding: each value follows its length.
#[derive(Default)]
pub(super) struct Strings {
    plain: Vec<u8>,
    count: usize,
}

impl Strings {
    pub fn push(
        &mut self,
        text: &Text,
        mut cells: Filled<'_, impl ExactSizeIterator<Item = Cell> + Clone>,
        batches: usize,
    ) {
        let most = cells.cells.clone().map(|cell| 4 + cell.len()).sum::<usize>();
        self.plain.reserve(most * (batches + batches / 8));
        append_with(&mut self.plain, most, |out| {
            let mut at = 0;
            cells.for_each(|cell| {
                let end = match cell.kind() {
                    Kind::Escaped => copy_undoubled(text.bytes(cell), out, at + 4),
                    _ => copy_cell(&text.0, cell, out, at + 4),
                };
                out[at..at + 4].copy_from_slice(&((end - at - 4) as u32).to_le_bytes());
                (at, self.count) = (end, self.count + 1);
            });
            at
        });
    }

    pub fn append(&mut self, later: &Self) {
        self.plain.extend_from_slice(&later.plain);
        self.count += later.count;
    }

    pub fn size(&self) -> usize {
        self.plain.len()
    }

    pub fn pages(self, mut data: Vec<u8>) -> Pages {
        let Some((distinct, indices)) = self.dictionary() else {
            let (bounds, bounds_are_exact) = self.bounds();
            data.extend_from_slice(&self.plain);
            return Pages { dictionary: None, data, encoding: Encoding::Plain, bounds, bounds_are_exact };
        };
        bits::pack_indices(&indices, distinct.count, &mut data);
        let (bounds, bounds_are_exact) = distinct.bounds();
        Pages {
            dictionary: Some((distinct.plain, distinct.count)),
            data,
            encoding: Encoding::Dictionary,
            bounds,
            bounds_are_exact,
        }
    }

    fn values(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.plain[..];
        std::iter::from_fn(move || {
            let (length, after) = rest.split_first_chunk()?;
            let value;
            (value, rest) = after.split_at(u32::from_le_bytes(*length) as usize);
            Some(value)
        })
    }

    /// The distinct values and each value's place among them, unless too few repeat.
    fn dictionary(&self) -> Option<(Self, Vec<u16>)> {
        const TRIAL: usize = 2048;
        let hasher = foldhash::fast::RandomState::default();
        let mut table: HashTable<(&[u8], u16)> = HashTable::with_capacity(TRIAL.min(self.count));
        let (mut distinct, mut indices) = (Self::default(), Vec::with_capacity(self.count));
        let most = (self.count / 2).min(u16::MAX.into());
        for value in self.values() {
            let index = match table.entry(
                hasher.hash_one(value),
                |(known, _)| *known == value,
                |(known, _)| hasher.hash_one(known),
            ) {
                Entry::Occupied(known) => known.get().1,
                Entry::Vacant(vacant) => {
                    let hardly_repeats = distinct.count == TRIAL && indices.len() < TRIAL + TRIAL / 32;
                    if distinct.count == most || hardly_repeats {
                        return None;
                    }
                    distinct.plain.extend((value.len() as u32).to_le_bytes());
                    distinct.plain.extend_from_slice(value);
                    distinct.count += 1;
                    vacant.insert((value, (distinct.count - 1) as u16)).get().1
                }
            };
            indices.push(index);
        }
        (distinct.count > 0).then_some((distinct, indices))
    }

    fn bounds(&self) -> (Option<[Vec<u8>; 2]>, bool) {
        // Eight bytes settle most comparisons without a call.
        let prefix = |value: &[u8]| value.first_chunk().map(|first| u64::from_be_bytes(*first));
        let mut values = self.values();
        let Some(first) = values.next() else { return (None, true) };
        let (mut min, mut max) = (first, first);
        let (mut low, mut high) = (u64::MAX, 0);
        for value in values {
            if prefix(value).is_some_and(|prefix| (low < prefix) & (prefix < high)) {
                continue;
            }
            (min, max) = (min.min(value), max.max(value));
            let padded =
                |value: &[u8]| u64::from_be_bytes(std::array::from_fn(|at| value.get(at).copied().unwrap_or(0)));
            (low, high) = (padded(min), padded(max));
        }
        let (min, max) = (String::from_utf8_lossy(min), String::from_utf8_lossy(max));
        let [short_min, short_max] = [&min, &max].map(|bound| &bound[..bound.floor_char_boundary(BOUND_BYTES)]);
        // Nothing that starts with a prefix sorts after that prefix followed by the next character up.
        let above = max[short_max.len()..].chars().next().and_then(|next| (next..=char::MAX).nth(1));
        let upper = above.map_or_else(|| max.to_string(), |above| format!("{short_max}{above}"));
        (Some([short_min.into(), upper.into()]), short_min.len() == min.len() && above.is_none())
    }
}

fn copy_undoubled(mut from: &[u8], out: &mut [u8], mut at: usize) -> usize {
    loop {
        let run = memchr::memchr(b'"', from).map_or(from.len(), |quote| quote + 1);
        out[at..at + run].copy_from_slice(&from[..run]);
        at += run;
        match from.get(run + 1..) {
            Some(rest) => from = rest,
            None => return at,
        }
    }
}
