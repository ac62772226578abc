//! A whole load in this process.

use std::io;

use trommel_transport::{InProcess, Location, Queue};

use crate::{Manifest, Scratch, State, Worker};

/// Does every job of the worker's load, with scratch objects under `prefix`.
pub fn run_here(mut worker: Worker<'_>, prefix: &Location) -> io::Result<Manifest> {
    let store = worker.inputs.store.clone();
    let (mut state, mut queue) = (State::default(), InProcess::default());
    let mut scratch = Scratch::new(store.clone(), prefix.join("jobs"));
    while let jobs @ [_, ..] = &state.next_jobs(worker.load)[..] {
        jobs.iter().try_for_each(|job| queue.publish(job.clone()))?;
        while let Some(job) = queue.receive()? {
            state.record(worker.work(&job, &mut scratch)?);
        }
    }
    scratch.finish()?;
    let mut scratch = Scratch::new(store, prefix.join("reduce"));
    let manifest = worker.reduce(state, &mut scratch)?;
    scratch.finish().map(|()| manifest)
}
