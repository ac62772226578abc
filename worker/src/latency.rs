//! A store that is far away takes long to answer, so several things are asked of it at once.

use std::{collections::VecDeque, io, iter};

use trommel_engine::ordered;
use trommel_transport::Store;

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

/// Makes a request for each item, as many at once as suit the store, and keeps their order.
pub fn for_each_request<In: Sync, Out: Send>(
    store: &dyn Store,
    items: &[In],
    request: impl Fn(&In) -> io::Result<Out> + Sync,
) -> io::Result<Vec<Out>> {
    let (mut rest, mut answers) = (items.iter(), Vec::with_capacity(items.len()));
    let keep = |answer: io::Result<Out>| answer.map(|answer| answers.push(answer));
    ordered(store.width().min(items.len()), || Ok(rest.next()), request, keep)?;
    Ok(answers)
}
