//! A store that is far away takes long to answer, so what will be read next is asked for early.

use std::{collections::VecDeque, iter};

/// How many reads are started before their turn, by all threads together.
const MOST_EARLY: usize = 32;

/// The same reads, with some more started than have been taken. `threads` are doing the like.
pub fn early<T>(mut reads: impl Iterator<Item = T>, threads: usize) -> impl Iterator<Item = T> {
    let mut started = VecDeque::new();
    iter::from_fn(move || {
        started.extend(reads.by_ref().take(MOST_EARLY / threads + 1 - started.len()));
        started.pop_front()
    })
}
