//! The fleet's state: every name under `--state`. Nothing is ever changed, only created and at last removed, so
//! whoever creates a name first has decided it.
//!
//! ```text
//! open/ID/NONCE                      a claim, while the load is open
//! loads/ID/{order,summary,verdict,seal,ending}.json
//! work/ID/jobs/WORK/                 attempts' marks, and the result
//! work/ID/scouts/WORK/               the same, of scouts
//! work/ID/scratch/WORK/ATTEMPT/      rows and log entries
//! ended/SECONDS-ID                   a load that ended lately, to be swept once more
//! dead/                              see `DeadLetters`
//! feeds/NAME/                        the dispatcher's journal of a feed
//! ```

use std::{io, sync::Arc};

use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use trommel_transport::{Location, ObjectStore, nonce};

use super::{Claim, Ending, LoadId, Mark, Order, Outcome, Record, Task, Trace, Work, decode, encode, trace::RESULT};
use crate::{Job, JobResult, State, for_each_request};

#[derive(Clone)]
pub struct Ledger {
    pub store: Arc<dyn ObjectStore>,
    pub root: Location,
}

impl Ledger {
    /// Refuses a store on which two writers could both believe that they came first.
    pub fn open(store: Arc<dyn ObjectStore>, root: Location) -> io::Result<Self> {
        let probe = root.join(&format!("probes/{}", nonce()));
        let is_sound = store.create(&probe, b"first")? && !store.create(&probe, b"second")?;
        store.remove(&[probe])?;
        if !is_sound {
            let cause = format!("the store of {root} ignores `If-None-Match: *` on writes, which the fleet relies on");
            return Err(io::Error::new(io::ErrorKind::Unsupported, cause));
        }
        Ok(Self { store, root })
    }

    pub fn fetch<T: DeserializeOwned>(&self, location: &Location) -> io::Result<Option<T>> {
        let unreadable = |error: io::Error| io::Error::new(error.kind(), format!("cannot read {location}: {error}"));
        self.store.get(location)?.map(|bytes| decode(&bytes).map_err(unreadable)).transpose()
    }

    fn list(&self, folder: &Location) -> io::Result<Vec<Location>> {
        Ok(self.store.list(folder, usize::MAX)?.into_iter().map(|object| object.location).collect())
    }

    fn record<R: Record>(&self, id: &LoadId) -> Location {
        self.root.join(&format!("loads/{id}/{}", R::FILE))
    }

    pub fn read<R: Record>(&self, id: &LoadId) -> io::Result<Option<R>> {
        self.fetch(&self.record::<R>(id))
    }

    pub fn has<R: Record>(&self, id: &LoadId) -> io::Result<bool> {
        Ok(self.store.find(&self.record::<R>(id))?.is_some())
    }

    /// Proposes a record, and returns the one that stands.
    pub fn settle<R: Record>(&self, id: &LoadId, proposed: R) -> io::Result<R> {
        if self.store.create(&self.record::<R>(id), &encode(&proposed))? {
            return Ok(proposed);
        }
        self.read(id)?.ok_or_else(|| io::Error::other(format!("{} vanished", self.record::<R>(id))))
    }

    pub fn end(&self, order: &Order, outcome: Outcome) -> io::Result<Ending> {
        let Order { id, out, load, .. } = order;
        let (uploads, submitted) = (order.uploads(), load.started);
        self.settle(id, Ending { out: out.clone(), uploads, submitted, ended: Utc::now(), outcome })
    }

    /// A name for a new claim. Each has its own, so that giving one up never removes another.
    pub fn new_claim(&self, id: &LoadId) -> Location {
        self.root.join(&format!("open/{id}/{}", nonce()))
    }

    /// Claims anew the output of a load that has an order.
    pub fn claim_again(&self, Order { id, out, .. }: &Order) -> io::Result<()> {
        self.store.create(&self.new_claim(id), &encode(&Claim { out: out.clone() })).map(drop)
    }

    pub fn claims(&self) -> io::Result<Vec<(LoadId, Location)>> {
        let folder = self.root.join("open");
        let of = |claim: Location| Some((claim.below(&folder)?.split_once('/')?.0.parse().ok()?, claim));
        Ok(self.list(&folder)?.into_iter().filter_map(of).collect())
    }

    pub fn claim(&self, claim: &Location) -> io::Result<Option<Claim>> {
        self.fetch(claim)
    }

    pub fn release(&self, id: &LoadId) -> io::Result<()> {
        self.store.remove(&self.list(&self.root.join(&format!("open/{id}")))?)
    }

    /// Where it is noted that a load ended lately.
    pub fn note_of_ending(&self, id: &LoadId, ended: DateTime<Utc>) -> Location {
        self.root.join(&format!("ended/{:012}-{id}", ended.timestamp()))
    }

    /// The earliest first.
    pub fn lately_ended(&self) -> io::Result<Vec<(LoadId, DateTime<Utc>)>> {
        let folder = self.root.join("ended");
        let parse = |note: &Location| {
            let (seconds, id) = note.below(&folder)?.split_once('-')?;
            Some((id.parse().ok()?, DateTime::from_timestamp(seconds.parse().ok()?, 0)?))
        };
        Ok(self.list(&folder)?.iter().filter_map(parse).collect())
    }

    /// Everything that is of no use once the load has ended.
    pub fn workspace(&self, id: &LoadId) -> Location {
        self.root.join(&format!("work/{id}"))
    }

    pub(super) fn job_folder(&self, id: &LoadId, work: &Work) -> Location {
        // A release that has no scouts would take one's result for that of a chunk with no rows.
        let folder = if matches!(work, Work::Job(Job::Chunk(job)) if job.is_scout) { "scouts" } else { "jobs" };
        self.workspace(id).join(&format!("{folder}/{work}"))
    }

    pub(super) fn scratch(&self, Task { load, work, attempt, .. }: &Task) -> Location {
        self.workspace(load).join(&format!("scratch/{work}/{attempt}"))
    }

    pub(super) fn mark_of(&self, task: &Task, mark: Mark) -> Location {
        self.job_folder(&task.load, &task.work).join(&mark.name(task.attempt))
    }

    /// Says whether this very note is the mark's.
    pub(super) fn mark(&self, task: &Task, mark: Mark, note: &str) -> io::Result<bool> {
        self.store.create(&self.mark_of(task, mark), &encode(&note))
    }

    pub fn note(&self, task: &Task, mark: Mark) -> io::Result<String> {
        Ok(self.fetch(&self.mark_of(task, mark))?.unwrap_or_default())
    }

    pub fn trace(&self, id: &LoadId, work: &Work) -> io::Result<Trace> {
        let folder = self.job_folder(id, work);
        Ok(Trace::read(self.list(&folder)?.iter().filter_map(|name| name.below(&folder))))
    }

    fn result_of(&self, id: &LoadId, job: &Job) -> Location {
        self.job_folder(id, &Work::Job(job.clone())).join(RESULT)
    }

    /// The first result counts.
    pub fn offer(&self, id: &LoadId, job: &Job, result: &JobResult) -> io::Result<()> {
        self.store.create(&self.result_of(id, job), &encode(result)).map(drop)
    }

    /// In outline.
    pub fn result(&self, id: &LoadId, job: &Job) -> io::Result<Option<JobResult>> {
        Ok(self.fetch(&self.result_of(id, job))?.map(outline))
    }

    /// All of a load's results in outline, and how many they are.
    pub fn state(&self, id: &LoadId) -> io::Result<(State, usize)> {
        self.gather(id, outline)
    }

    pub(super) fn whole_state(&self, id: &LoadId) -> io::Result<State> {
        Ok(self.gather(id, |whole| whole)?.0)
    }

    fn gather(&self, id: &LoadId, keep: fn(JobResult) -> JobResult) -> io::Result<(State, usize)> {
        let [jobs, scouts] = ["jobs", "scouts"].map(|folder| self.list(&self.workspace(id).join(folder)));
        let mut names = [jobs?, scouts?].concat();
        names.retain(|name| name.as_path().ends_with(RESULT));
        let mut state = State::default();
        let results = for_each_request(&*self.store, &names, |name| Ok(self.fetch(name)?.map(keep)))?;
        results.into_iter().flatten().for_each(|result| state.record(result));
        Ok((state, names.len()))
    }
}

/// Enough to tell what is to be done next, without the datasets' reports, which are most of it.
fn outline(mut result: JobResult) -> JobResult {
    if let JobResult::Opened(opened) | JobResult::Uncut(opened) = &mut result {
        opened.found = Default::default();
    }
    result
}
