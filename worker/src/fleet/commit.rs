//! The reduce job on a fleet: verdict, files, seal, report, ending. Any number of workers may be at any step of it.

use std::{io, time::Instant};

use tracing::info;
use trommel_report::{Code, DatasetReport, Problem, Report};
use trommel_transport::{Location, Part};

use super::{Duplicate, Ledger, Order, Outcome, Seal, Summary, Verdict, crash_point, headers};
use crate::{JobResult, Load, Manifest, Opened, Options, Scratch, Worker, for_each_request, open::Closed};

/// The part size of a table that is too large for one object.
const LARGEST_FILE: u64 = 16 << 30;

pub(super) fn commit(ledger: &Ledger, order: &Order, worker: Worker<'_>, scratch: &Location) -> io::Result<()> {
    let verdict = match ledger.read(&order.id)? {
        Some(verdict) => verdict,
        None => {
            let started = Instant::now();
            let (program, inputs) = (worker.program, worker.inputs.clone());
            let manifest = reduce(ledger, order, worker, scratch)?;
            let headers =
                order.feed.as_ref().map(|_| headers::read(&order.load, &program.rules, &inputs, &manifest.report));
            ledger
                .settle(&order.id, Summary::new(order, &manifest.report, headers.transpose()?.unwrap_or_default()))?;
            info!(load = %order.id, seconds = started.elapsed().as_secs_f64(), "merged a load's results");
            crash_point("reduce.merged", &order.id);
            ledger.settle(&order.id, Verdict::Commit(Box::new(manifest)))?
        }
    };
    crash_point("reduce.decided", &order.id);
    let outcome = match verdict {
        Verdict::Commit(manifest) => publish(ledger, order, &manifest)?,
        Verdict::Cancelled => Outcome::Cancelled,
        Verdict::Failed(error) => Outcome::Failed { error },
    };
    ledger.end(order, outcome).map(drop)
}

fn reduce(ledger: &Ledger, order: &Order, worker: Worker<'_>, scratch: &Location) -> io::Result<Manifest> {
    let reduce = |worker: &Worker<'_>, scratch: Location| {
        let mut state = ledger.whole_state(&order.id)?;
        if !state.next_jobs(worker.load).is_empty() {
            return Err(io::Error::other("some of the load's jobs are not done"));
        }
        state.record(held_duplicates(order));
        let mut scratch = Scratch::new(ledger.store.clone(), scratch);
        let manifest = worker.reduce(state, &mut scratch)?;
        scratch.finish().map(|()| manifest)
    };
    let manifest = reduce(&worker, scratch.join("whole"))?;
    if manifest.files.iter().all(|(_, parts)| ledger.store.can_compose(parts)) {
        return Ok(manifest);
    }
    let options = Options { part_size: Some(LARGEST_FILE), ..order.load.options.clone() };
    reduce(&Worker { load: &Load { options, ..order.load.clone() }, ..worker }, scratch.join("parts"))
}

/// As if a job had opened them, after all the others.
fn held_duplicates(Order { load, duplicates, .. }: &Order) -> JobResult {
    let held = |Duplicate { upload, original }: &Duplicate| {
        let message = format!(
            "it is a duplicate of {original}, with the same size and ETag; `trommel retry --duplicates load` loads it \
             anyway, and `repeats: load` in its feed loads all such"
        );
        Closed::held(DatasetReport::unread(&upload.source, "", Problem::new(Code::Duplicate, message)))
    };
    let mut opened = Opened { uploads: load.uploads.len()..load.uploads.len(), ..Opened::default() };
    opened.found.datasets.extend(duplicates.iter().map(held));
    JobResult::Opened(opened)
}

fn publish(ledger: &Ledger, Order { id, out, .. }: &Order, manifest: &Manifest) -> io::Result<Outcome> {
    let store = &*ledger.store;
    for_each_request(store, &manifest.files, |(path, parts)| {
        store.compose(&out.join(path), parts).inspect(|()| crash_point("reduce.file-published", id))
    })?;
    if let Seal::Broken(error) = ledger.settle(id, Seal::Whole)? {
        return Ok(Outcome::Failed { error });
    }
    crash_point("reduce.sealed", id);
    store.compose(&out.join(Report::FILE), &[Part::Bytes(manifest.report.to_json())])?;
    crash_point("reduce.reported", id);
    Ok(Outcome::of(&manifest.report))
}
