//! What clients can ask, whatever carries their requests.

use std::{cmp::Reverse, collections::BTreeMap, io, sync::mpsc::Sender};

use chrono::{DateTime, Utc};
use trommel_report::Report;
use trommel_transport::Location;
use trommel_worker::{
    fleet::{Ledger, LoadId, Order, Outcome, Verdict, crash_point},
    for_each_request,
};

use crate::{Board, Event, Feeds, LoadStatus, Progress, Stage};

/// The most loads in a list, besides the open ones.
const MOST_ENDED: usize = 100;

pub struct Desk {
    pub ledger: Ledger,
    /// The only prefixes that loads may read and write.
    pub allowed: Vec<Location>,
    pub board: Board,
    pub events: Sender<Event>,
    pub feeds: Feeds,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("there is no load {0}")]
    Unknown(LoadId),
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Store(#[from] io::Error),
}

impl Desk {
    pub fn status(&self, id: &LoadId) -> Result<LoadStatus, Refusal> {
        self.find(id)?.ok_or_else(|| Refusal::Unknown(id.clone()))
    }

    fn find(&self, id: &LoadId) -> io::Result<Option<LoadStatus>> {
        if let Some(ending) = self.ledger.read(id)? {
            return Ok(Some(LoadStatus::ended(id, ending)));
        }
        if let Some(status) = self.board.loads().get(id) {
            return Ok(Some(status.clone()));
        }
        Ok(self.ledger.read(id)?.map(|order| LoadStatus::running(&order, Progress::default())))
    }

    /// The open loads and those that ended lately, the newest first.
    pub fn list(&self) -> Result<Vec<LoadStatus>, Refusal> {
        let recent = self.recent_loads()?;
        let open = recent.values().filter(|ended| ended.is_none()).count();
        let mut latest: Vec<_> = recent.into_iter().collect();
        latest.sort_by_key(|(_, ended)| Reverse(ended.unwrap_or(DateTime::<Utc>::MAX_UTC)));
        let ids: Vec<LoadId> = latest.into_iter().take(open + MOST_ENDED).map(|(id, _)| id).collect();
        let mut loads: Vec<LoadStatus> = self.statuses(&ids)?.into_iter().flatten().collect();
        loads.sort_by_key(|status| Reverse(status.submitted));
        Ok(loads)
    }

    /// The open loads, and those that ended lately with when they did.
    pub(crate) fn recent_loads(&self) -> io::Result<BTreeMap<LoadId, Option<DateTime<Utc>>>> {
        let open = self.ledger.claims()?.into_iter().map(|(id, _)| (id, None));
        Ok(open.chain(self.ledger.lately_ended()?.into_iter().map(|(id, ended)| (id, Some(ended)))).collect())
    }

    /// A load that a later release wrote has none, so that it does not hide the others.
    pub(crate) fn statuses(&self, ids: &[LoadId]) -> io::Result<Vec<Option<LoadStatus>>> {
        for_each_request(&*self.ledger.store, ids, |id| match self.find(id) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Ok(None),
            found => found,
        })
    }

    pub fn report(&self, id: &LoadId) -> Result<Report, Refusal> {
        let is_done = matches!(self.status(id)?.stage, Stage::Ended(Outcome::Done { .. }));
        match is_done.then(|| self.ledger.read(id)).transpose()?.flatten() {
            Some(Verdict::Commit(manifest)) => Ok(manifest.report),
            _ => Err(Refusal::Conflict(format!("{id} has no report, since it is not done"))),
        }
    }

    pub fn cancel(&self, id: &LoadId) -> Result<LoadStatus, Refusal> {
        let order = self.order(id)?;
        let Some(outcome) = self.ledger.settle(id, Verdict::Cancelled)?.outcome() else {
            return Err(Refusal::Conflict(format!("it is too late to cancel {id}: it has been committed")));
        };
        crash_point("cancel.decided", id);
        let ending = self.ledger.end(&order, outcome)?;
        self.notify(id);
        Ok(LoadStatus::ended(id, ending))
    }

    pub(crate) fn order(&self, id: &LoadId) -> Result<Order, Refusal> {
        self.ledger.read(id)?.ok_or_else(|| Refusal::Unknown(id.clone()))
    }

    pub(crate) fn notify(&self, id: &LoadId) {
        _ = self.events.send(Event::Changed(id.clone()));
    }

    /// A URL that loads may use.
    pub(crate) fn permit(&self, url: &str) -> Result<Location, Refusal> {
        let location = Location::s3(url).map_err(Refusal::Invalid)?;
        self.allow(&location).map(|()| location)
    }

    pub(crate) fn allow(&self, location: &Location) -> Result<(), Refusal> {
        if !self.allowed.iter().any(|prefix| location.below(prefix).is_some()) {
            return Err(Refusal::Forbidden(format!(
                "{location} is not under any of the dispatcher's `--allow` prefixes"
            )));
        }
        if location.below(&self.ledger.root).is_some() {
            return Err(Refusal::Forbidden(format!("{location} is in the fleet's own state")));
        }
        Ok(())
    }
}
