//! Dictionary encoding, for columns whose values repeat.

use std::{collections::hash_map::Entry, hash::Hash};

use foldhash::{HashMap, HashMapExt};

use super::bits;

/// If so many distinct values come with hardly a repeat, there are too many to be worth finding.
const TRIAL: usize = 1024;

/// Appends each value's place among the distinct ones to `page`, and returns those; unless too few repeat.
pub(super) fn encode<T: Copy + Eq + Hash>(
    values: impl ExactSizeIterator<Item = T>,
    page: &mut Vec<u8>,
) -> Option<Vec<T>> {
    let most = (values.len() / 2).min(u16::MAX.into());
    let mut places = HashMap::with_capacity(TRIAL.min(most));
    let (mut distinct, mut indices) = (Vec::new(), Vec::with_capacity(values.len()));
    for value in values {
        indices.push(match places.entry(value) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(_)
                if distinct.len() == most || distinct.len() == TRIAL && indices.len() < TRIAL + TRIAL / 32 =>
            {
                return None;
            }
            Entry::Vacant(vacant) => {
                distinct.push(value);
                *vacant.insert((distinct.len() - 1) as u16)
            }
        });
    }
    (!distinct.is_empty()).then(|| {
        bits::pack_indices(&indices, distinct.len(), page);
        distinct
    })
}
