//! A whole load in this process.

use std::io;

use trommel_transport::Location;

use crate::{Manifest, Scratch, State, Worker};

/// Does every job of the worker's load, with scratch objects under `prefix`.
pub fn run_here(mut worker: Worker<'_>, prefix: &Location) -> io::Result<Manifest> {
    let store = worker.inputs.store.clone();
    let mut state = State::default();
    let mut scratch = Scratch::new(store.clone(), prefix.join("jobs"));
    while let jobs @ [_, ..] = &state.next_jobs(worker.load)[..] {
        for job in jobs {
            state.record(worker.work(job, &mut scratch)?);
        }
    }
    scratch.finish()?;
    let mut scratch = Scratch::new(store, prefix.join("reduce"));
    let manifest = worker.reduce(state, &mut scratch)?;
    scratch.finish().map(|()| manifest)
}
