//! What an operator can ask of a feed.

use std::{io, sync::Arc};

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use trommel_rules::RulesFile;
use trommel_worker::{
    Upload,
    fleet::{LoadId, Order},
};

use super::{
    Feed, SUBMITTED,
    batch::MOST_UPLOADS,
    entry::{Arrival, Cause, Event},
    rulebook::InForce,
    settings::Settings,
};
use crate::{Desk, LoadStatus, Refusal, Stage};

/// Days in the feed's time zone, both included.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Period {
    pub from: NaiveDate,
    pub to: NaiveDate,
}

impl Desk {
    /// Loads again, as one load and by today's rules, the uploads that came in a period.
    pub fn reload(&self, name: &str, Period { from, to }: Period) -> Result<LoadStatus, Refusal> {
        let unknown = || Refusal::Invalid(format!("there is no feed {name:?}; `trommel feeds` lists them"));
        let (feed, settings) = self.configured(name).ok_or_else(unknown)?;
        let rules = self.rules_in_force(feed, settings)?;
        let is_wanted = |arrival: &Arrival| {
            (from..=to).contains(&arrival.written.with_timezone(&settings.zone).date_naive())
                && !rules.rules.ignores(&arrival.source)
        };
        let (mut count, mut entry) = (0, None);
        feed.journal().append(|history, number| {
            let arrivals: Vec<Arrival> = history.uploads.distinct().filter(is_wanted).collect();
            (count, entry) = (arrivals.len(), (1..=MOST_UPLOADS).contains(&arrivals.len()).then_some(number));
            entry.map(|number| settings.start(name, number, &rules, arrivals, Cause::Reload, true))
        })?;
        let period = format!("from {from} to {to} ({})", settings.zone);
        let status = match entry {
            // The entry is the load. If its order cannot be written now, a keeper will write it.
            Some(number) => self.order_entry(feed, settings, number).or_else(|refusal| {
                let journal = feed.journal();
                let (id, _) = journal.history().open.iter().find(|(_, open)| open.entry == number).unzip();
                let shown = journal.history().recent.iter().find(|load| Some(&load.status.id) == id);
                shown.map(|load| load.status.clone()).ok_or(refusal)
            }),
            None if count == 0 => Err(Refusal::Invalid(format!("{name} has taken no upload that came {period}"))),
            None => Err(Refusal::Invalid(format!("{count} uploads came {period}, and the limit is {MOST_UPLOADS}"))),
        };
        feed.wake();
        status
    }

    /// Ends the alerts that a load and its retries raised. What they held stays held.
    pub fn dismiss(&self, id: &LoadId) -> Result<LoadStatus, Refusal> {
        let (Order { feed, .. }, status) = (self.order(id)?, self.status(id)?);
        if matches!(status.stage, Stage::Running(_)) {
            return Err(Refusal::Conflict(format!("{id} is still running")));
        }
        self.ledger.dead_letters().discard_jobs(id)?;
        if let Some(feed) = self.feeds.0.get(feed.as_deref().unwrap_or(SUBMITTED)) {
            feed.journal().catch_up()?;
            // Were its ending recorded afterwards, that would raise them after all.
            feed.record(&self.ledger, id)?;
            feed.journal().append(|_, _| Some(Event::Dismissed(id.clone())))?;
            feed.publish();
        }
        Ok(status)
    }

    /// Leaves out of a retry of `load` the uploads that a reload has taken since it started.
    pub(crate) fn drop_reloaded(
        &self,
        feed: &str,
        load: &LoadId,
        started: DateTime<Utc>,
        uploads: &mut Vec<Upload>,
    ) -> io::Result<()> {
        let Some(feed) = self.feeds.0.get(feed) else { return Ok(()) };
        let mut journal = feed.journal();
        journal.catch_up()?;
        uploads.retain(|upload| !journal.history().has_reloaded(&upload.source, load, started));
        Ok(())
    }

    /// Nothing if there is no such feed any more.
    pub(crate) fn rules_of(&self, name: &str) -> Result<Option<Vec<RulesFile>>, Refusal> {
        let rules = self.configured(name).map(|(feed, settings)| self.rules_in_force(feed, settings));
        Ok(rules.transpose()?.map(|rules| rules.files.clone()))
    }

    fn configured(&self, name: &str) -> Option<(&Feed, &Settings)> {
        self.feeds.0.get(name).and_then(|feed| Some((&**feed, feed.settings.as_ref()?)))
    }

    fn rules_in_force(&self, feed: &Feed, settings: &Settings) -> Result<Arc<InForce>, Refusal> {
        feed.journal().catch_up()?;
        let rules = feed.rules(&*self.ledger.store, settings)?;
        rules.ok_or_else(|| Refusal::Conflict(format!("{} has no sound rules; `trommel feeds` says why", feed.name)))
    }
}
