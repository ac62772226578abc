//! The one ordered pipeline: items are made in turn, worked on at once, and committed in turn.

use std::{
    collections::BTreeMap,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread,
};

/// Runs `work` on up to `threads` threads, of which the caller's is one, and stops at the first error in item order.
///
/// No thread has a role: each makes, works and commits as the need arises, so an item tends to stay in one core's
/// cache. Only a few items exist at a time.
pub fn ordered<In, Out: Send, E: Send>(
    threads: usize,
    mut next: impl FnMut() -> Result<Option<In>, E> + Send,
    work: impl Fn(In) -> Out + Sync,
    mut commit: impl FnMut(Out) -> Result<(), E> + Send,
) -> Result<(), E> {
    if threads <= 1 {
        while let Some(item) = next()? {
            commit(work(item))?;
        }
        return Ok(());
    }
    let state = State { done: BTreeMap::new(), in_flight: 0, turn: 0, is_stopped: false, error: None };
    let pipeline = Pipeline {
        source: Mutex::new(Source { next, made: 0, is_dry: false }),
        commit: Mutex::new(commit),
        state: Mutex::new(state),
        room: Condvar::new(),
        window: 2 * threads,
    };
    thread::scope(|scope| {
        (1..threads).for_each(|_| _ = scope.spawn(|| pipeline.serve(&work)));
        pipeline.serve(&work);
    });
    lock(&pipeline.state).error.take().map_or(Ok(()), Err)
}

struct Pipeline<Next, Commit, Out, E> {
    source: Mutex<Source<Next>>,
    commit: Mutex<Commit>,
    state: Mutex<State<Out, E>>,
    room: Condvar,
    window: usize,
}

struct Source<Next> {
    next: Next,
    made: u64,
    is_dry: bool,
}

struct State<Out, E> {
    done: BTreeMap<u64, Result<Out, E>>,
    in_flight: usize,
    /// The item to commit next. It leaves `done` first and `turn` moves after, so only one thread commits at a time.
    turn: u64,
    is_stopped: bool,
    error: Option<E>,
}

/// A panic stops the pipeline, and the scope passes it on, so poisoned state is never used.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<In, Out, E, Next, Commit> Pipeline<Next, Commit, Out, E>
where
    Next: FnMut() -> Result<Option<In>, E>,
    Commit: FnMut(Out) -> Result<(), E>,
{
    fn serve(&self, work: &impl Fn(In) -> Out) {
        let _stop_on_panic = StopOnPanic(&self.state, &self.room);
        while let Some((number, item)) = self.make() {
            self.deliver(number, item.map(work));
        }
    }

    fn make(&self) -> Option<(u64, Result<In, E>)> {
        let is_full = |state: &mut State<Out, E>| state.in_flight >= self.window && !state.is_stopped;
        let mut state = self.room.wait_while(lock(&self.state), is_full).ok().filter(|state| !state.is_stopped)?;
        state.in_flight += 1;
        drop(state);
        let mut source = self.source.lock().ok().filter(|source| !source.is_dry)?;
        let item = (source.next)().transpose();
        source.is_dry = !matches!(item, Some(Ok(_)));
        source.made += 1;
        Some((source.made - 1, item?))
    }

    fn deliver(&self, number: u64, result: Result<Out, E>) {
        let mut state = lock(&self.state);
        state.done.insert(number, result);
        while !state.is_stopped
            && let turn = state.turn
            && let Some(result) = state.done.remove(&turn)
        {
            drop(state);
            let error = result.and_then(|out| lock(&self.commit)(out)).err();
            state = lock(&self.state);
            (state.turn, state.in_flight) = (turn + 1, state.in_flight - 1);
            state.is_stopped |= error.is_some();
            state.error = error;
            self.room.notify_all();
        }
    }
}

struct StopOnPanic<'a, Out, E>(&'a Mutex<State<Out, E>>, &'a Condvar);

impl<Out, E> Drop for StopOnPanic<'_, Out, E> {
    fn drop(&mut self) {
        if thread::panicking() {
            lock(self.0).is_stopped = true;
            self.1.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ordered;

    fn run(threads: usize, fail_at: u64) -> (Vec<u64>, Result<(), u64>) {
        let (mut numbers, mut seen) = (0..500, Vec::new());
        let work = |number: u64| {
            (0..number % 7).for_each(|_| std::thread::yield_now());
            number
        };
        let commit = |number| {
            seen.push(number);
            if number == fail_at { Err(number) } else { Ok(()) }
        };
        let result = ordered(threads, || Ok(numbers.next()), work, commit);
        (seen, result)
    }

    #[test]
    fn commits_in_order_and_stops_at_the_first_error() {
        for threads in [1, 2, 7] {
            assert_eq!(run(threads, 999), ((0..500).collect(), Ok(())));
            assert_eq!(run(threads, 123), ((0..=123).collect(), Err(123)));
        }
    }

    #[test]
    #[should_panic]
    fn a_panic_does_not_leave_the_other_threads_waiting() {
        let mut numbers = 0..500;
        _ = ordered(4, || Ok::<_, ()>(numbers.next()), |number| assert_ne!(number, 9), |()| Ok(()));
    }
}
