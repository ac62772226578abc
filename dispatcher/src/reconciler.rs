//! Brings what is queued into line with what the open loads need. Hints make it quick; rounds make it sure.

use std::{
    collections::{BTreeMap, BTreeSet},
    io, mem,
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::Utc;
use tracing::{info, warn};
use trommel_transport::{Location, Queue, is_outage};
use trommel_worker::fleet::{Ending, Hint, Ledger, LoadId, crash_point};

use crate::{
    Board,
    feeds::reminder,
    metrics::METRICS,
    open_load::{OpenLoad, Pass},
    watch::SILENT_ROUNDS,
};

pub enum Event {
    Hint(Hint),
    /// The desk wrote one of the load's records.
    Changed(LoadId),
}

/// A load that has ended and been released.
pub struct Closed {
    pub id: LoadId,
    pub feed: Option<String>,
}

pub struct Reconciler {
    ledger: Ledger,
    queue: Arc<dyn Queue>,
    board: Board,
    round: Duration,
    next_round: Option<Instant>,
    receivers: usize,
    loads: BTreeMap<LoadId, OpenLoad>,
    unknown: BTreeSet<LoadId>,
    /// Claims with no order, and for how many rounds.
    orphans: BTreeMap<Location, u32>,
    closed: Vec<Closed>,
    /// Whether the last round met an outage.
    is_impaired: bool,
}

impl Reconciler {
    /// A worker that is silent for about `silence` is taken for dead.
    pub fn new(ledger: Ledger, queue: Arc<dyn Queue>, board: Board, silence: Duration) -> Self {
        Self {
            ledger,
            queue,
            board,
            round: silence / SILENT_ROUNDS,
            next_round: None,
            receivers: 0,
            loads: BTreeMap::new(),
            unknown: BTreeSet::new(),
            orphans: BTreeMap::new(),
            closed: Vec::new(),
            is_impaired: true,
        }
    }

    pub fn hear(&mut self, event: Event) {
        let (id, work) = match event {
            Event::Hint(Hint { load, work }) => (load, Some(work)),
            Event::Changed(id) => (id, None),
        };
        match self.loads.get_mut(&id) {
            Some(load) => load.hear(work),
            None if work.is_none() => _ = self.unknown.insert(id),
            None => {}
        }
    }

    pub fn is_ready(&self) -> bool {
        !self.is_impaired
    }

    /// Does what is due, and returns the loads that it closed. What fails is tried again by the next round at last.
    pub fn pass(&mut self, now: Instant) -> Vec<Closed> {
        let is_round = self.next_round.is_none_or(|due| now >= due);
        let mut depth = None;
        if is_round {
            (self.next_round, self.is_impaired) = (Some(now + self.round), false);
        }
        if is_round || !self.unknown.is_empty() {
            depth = self.attempt(None, |this| this.queue.depth());
            self.receivers = depth.map_or(self.receivers, |depth| depth.receivers);
            METRICS.workers.set(depth.map_or(0, |depth| depth.receivers as i64));
        }
        for id in mem::take(&mut self.unknown) {
            self.attempt(Some(&id), |this| this.adopt(&id));
        }
        if is_round {
            self.attempt(None, Self::scan);
        }
        let (ledger, queue) = (self.ledger.clone(), self.queue.clone());
        let (beat_millis, window) = (self.round.as_millis() as u64, 4 + 2 * self.receivers);
        let depth = depth.filter(|_| is_round);
        let pass = Pass { ledger: &ledger, queue: &*queue, beat_millis, window, is_round, depth };
        // Between rounds, an outage would only be met again and again.
        if is_round || !self.is_impaired {
            for id in self.loads.keys().cloned().collect::<Vec<_>>() {
                self.attempt(Some(&id), |this| this.advance(&id, &pass));
            }
        }
        self.post();
        mem::take(&mut self.closed)
    }

    /// One load's trouble must not stop the others.
    fn attempt<T>(&mut self, id: Option<&LoadId>, action: impl FnOnce(&mut Self) -> io::Result<T>) -> Option<T> {
        let error = match action(self) {
            Ok(done) => return Some(done),
            Err(error) => error,
        };
        warn!(load = id.map(LoadId::to_string), %error, "cannot reconcile");
        if id.is_none() || is_outage(&error) {
            self.is_impaired = true;
            self.loads.values_mut().for_each(OpenLoad::forgive);
        }
        if let Some(load) = id.and_then(|id| self.loads.get_mut(id)) {
            load.progress.trouble = Some(error.to_string());
        }
        None
    }

    /// Finds the loads that this dispatcher was not told of.
    fn scan(&mut self) -> io::Result<()> {
        let claims = self.ledger.claims()?;
        let orphans = mem::take(&mut self.orphans);
        for (id, claim) in claims {
            if self.loads.contains_key(&id) || self.attempt(Some(&id), |this| this.adopt(&id)) != Some(false) {
                continue;
            }
            match orphans.get(&claim).map_or(1, |rounds| rounds + 1) {
                rounds if rounds > 2 * SILENT_ROUNDS => self.disown(&id, claim)?,
                rounds => _ = self.orphans.insert(claim, rounds),
            }
        }
        Ok(())
    }

    /// Says whether there is such a load.
    fn adopt(&mut self, id: &LoadId) -> io::Result<bool> {
        let Some(order) = self.ledger.read(id)? else { return Ok(false) };
        self.loads.entry(id.clone()).or_insert_with(|| OpenLoad::new(order));
        Ok(true)
    }

    /// Removes a claim whose submission broke off, unless that has since gone on after all.
    fn disown(&mut self, id: &LoadId, claim: Location) -> io::Result<()> {
        self.ledger.store.remove(&[claim])?;
        self.ledger.read(id)?.map_or(Ok(()), |order| self.ledger.claim_again(&order))
    }

    fn advance(&mut self, id: &LoadId, pass: &Pass<'_>) -> io::Result<()> {
        let Some(load) = self.loads.get_mut(id) else { return Ok(()) };
        let Some(Ending { ended, outcome, .. }) = load.advance(pass)? else { return Ok(()) };
        crash_point("dispatch.ended", id);
        self.ledger.store.create(&self.ledger.note_of_ending(id, ended), &[])?;
        let feed = load.order.feed.clone();
        self.ledger.store.create(&reminder(&self.ledger, feed.as_deref(), id), &[])?;
        crash_point("dispatch.noted", id);
        self.ledger.release(id)?;
        crash_point("dispatch.released", id);
        self.loads.remove(id);
        self.closed.push(Closed { id: id.clone(), feed });
        let outcome = outcome.name();
        info!(load = %id, outcome, "a load ended");
        METRICS.ended_loads.with_label_values(&[outcome]).inc();
        Ok(())
    }

    fn post(&self) {
        let loads = self.loads.values();
        let oldest = loads.clone().map(|load| load.order.load.started).min();
        METRICS.open_loads.set(self.loads.len() as i64);
        METRICS.oldest_open_load.set(oldest.map_or(0, |started| (Utc::now() - started).num_seconds()));
        METRICS.jobs_left.set(loads.clone().map(|load| load.progress.jobs_left as i64).sum());
        *self.board.loads() = loads.map(|load| (load.order.id.clone(), load.status())).collect();
    }
}
