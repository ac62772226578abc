//! Keeps one feed going. Every step may be cut short or done by two dispatchers at once: the journal decides.

use std::{
    collections::{BTreeSet, VecDeque},
    io, slice,
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::{DateTime, TimeDelta, Utc};
use tracing::{info, warn};
use trommel_worker::fleet::{Ending, Ledger, LoadId, Order, Outcome, crash_point};

use super::{
    Feed,
    batch::{Batch, MOST_UPLOADS},
    entry::{End, Entry, Event},
    history::Open,
    reminders,
    rulebook::InForce,
    settings::{Existing, Settings},
    status::Sighting,
    survey::Survey,
};
use crate::{Desk, LoadStatus, Refusal};

const CENSUS_EVERY: TimeDelta = TimeDelta::days(1);

pub struct Keeper {
    desk: Arc<Desk>,
    feed: Arc<Feed>,
    /// What the last survey found due, and has yet to start.
    due: VecDeque<Batch>,
    /// Of the open loads, those whose order is known to be written.
    ordered: BTreeSet<LoadId>,
    next_survey: Option<Instant>,
    next_census: DateTime<Utc>,
}

impl Keeper {
    /// One for each feed, and one for the submitted loads.
    pub fn all(desk: &Arc<Desk>) -> Vec<Self> {
        let keeper = |feed: &Arc<Feed>| Self {
            desk: desk.clone(),
            feed: feed.clone(),
            due: VecDeque::new(),
            ordered: BTreeSet::new(),
            next_survey: None,
            next_census: DateTime::UNIX_EPOCH,
        };
        desk.feeds.0.values().map(keeper).collect()
    }

    /// Waits until there may be something to do, and no longer than `limit`.
    pub fn rest(&self, limit: Duration) {
        let until_survey = self.next_survey.map(|next| next.saturating_duration_since(Instant::now()));
        self.feed.sleep(until_survey.map_or(limit, |wait| wait.min(limit)));
    }

    /// Does what is due. Trouble with one step does not keep the others from being taken.
    pub fn pass(&mut self) {
        let feed = self.feed.clone();
        let caught_up = feed.journal().catch_up();
        let outcome = caught_up.and_then(|()| {
            let recorded = self.record_endings();
            feed.publish();
            let announced = feed.webhook.as_ref().map_or(Ok(()), |webhook| feed.announce(webhook));
            let loaded = feed.settings.as_ref().map_or(Ok(()), |settings| self.load(settings));
            feed.publish();
            recorded.and(loaded).and(announced).and(feed.journal().compact(Utc::now()))
        });
        if let Err(error) = &outcome {
            warn!(feed = feed.name, %error, "cannot keep a feed");
            // The next pass surveys again, so that trouble is reported for as long as it lasts.
            self.next_survey = None;
        }
        feed.view.lock().trouble = outcome.err().map(|error| error.to_string());
    }

    fn record_endings(&self) -> io::Result<()> {
        let (store, folder) = (&self.desk.ledger.store, reminders(&self.desk.ledger, &self.feed.name));
        store.list(&folder, usize::MAX)?.into_iter().try_for_each(|reminder| {
            if let Some(id) = reminder.location.below(&folder).and_then(|id| id.parse().ok()) {
                self.feed.record(&self.desk.ledger, &id)?;
            }
            store.remove(slice::from_ref(&reminder.location))
        })
    }

    fn load(&mut self, settings: &Settings) -> io::Result<()> {
        let ordered = self.order_open_loads(settings);
        let rules = self.feed.rules(&*self.desk.ledger.store, settings)?;
        if self.next_survey.is_none_or(|next| Instant::now() >= next) {
            self.survey(settings, rules.as_deref())?;
            self.next_survey = Some(Instant::now() + settings.poll);
        }
        // Where one load cannot be ordered, more would only pile up.
        let Some(rules) = ordered.map(|()| rules)? else { return Ok(()) };
        while let Some(batch) = self.due.pop_front_if(|batch| batch.has_room(self.feed.journal().history())) {
            let name = &self.feed.name;
            if self.feed.journal().append(|history, number| batch.decide(name, settings, &rules, history, number))? {
                crash_point("feed.decided", name);
                self.order_open_loads(settings)?;
            }
            self.feed.view.lock().sighting.iter_mut().for_each(|sighting| sighting.take(&batch, self.due.front()));
        }
        Ok(())
    }

    fn survey(&mut self, settings: &Settings, rules: Option<&InForce>) -> io::Result<()> {
        let (store, feed, rules) = (&*self.desk.ledger.store, &*self.feed, rules.map(|it| &it.rules));
        self.due = VecDeque::new();
        let mut survey = Survey::take(store, feed, settings, rules, Utc::now() >= self.next_census)?;
        if let Some(present) = survey.present.take() {
            feed.journal().append(|history, _| history.uploads.missing(&present, survey.began).map(Event::Missing))?;
            self.next_census = survey.began + CENSUS_EVERY;
        }
        if feed.journal().history().began.is_none() {
            self.begin(settings, &mut survey)?;
        }
        // A listing can pass a file's place before it is written, and still reach the marker that follows it.
        if survey.new.iter().any(|arrival| survey.marker_of(arrival).is_some()) {
            let marked = std::mem::take(&mut survey.marked);
            drop(survey);
            survey = Survey { marked, ..Survey::take(store, feed, settings, rules, false)? };
        }
        let journal = feed.journal();
        self.due = settings.trigger.batches(&mut survey, journal.history());
        feed.view.lock().sighting = Some(Sighting::new(settings, journal.history(), &survey, &self.due));
        Ok(())
    }

    fn begin(&self, settings: &Settings, survey: &mut Survey) -> io::Result<()> {
        let mut journal = self.feed.journal();
        let existing = if settings.existing == Existing::Skip { std::mem::take(&mut survey.new) } else { Vec::new() };
        for arrivals in existing.chunks(MOST_UPLOADS) {
            journal.append(|history, _| {
                let new = arrivals.iter().filter(|arrival| history.uploads.is_new(arrival, survey.length));
                let new: Vec<_> = new.cloned().collect();
                (history.began.is_none() && !new.is_empty()).then_some(Event::Skipped(new))
            })?;
        }
        if journal.append(|history, _| history.began.is_none().then_some(Event::Began))? {
            info!(feed = self.feed.name, skipped = existing.len(), "a feed began");
        }
        Ok(())
    }

    /// Finishes what the writer of an entry may not have lived to.
    fn order_open_loads(&mut self, settings: &Settings) -> io::Result<()> {
        let open = self.feed.journal().history().open.clone();
        self.ordered.retain(|id| open.contains_key(id));
        for (id, Open { entry, .. }) in open {
            if self.ordered.contains(&id) {
                continue;
            } else if let Some(order) = self.desk.ledger.read::<Order>(&id)? {
                self.feed.record(&self.desk.ledger, &id)?;
                self.desk.reclaim(&order)?;
            } else {
                self.desk.order_entry(&self.feed, settings, entry).map_err(io::Error::other)?;
            }
            self.ordered.insert(id);
        }
        Ok(())
    }
}

impl Feed {
    /// Writes in the journal, once, how a load ended. It does nothing if the load has not.
    pub fn record(&self, ledger: &Ledger, id: &LoadId) -> io::Result<()> {
        let Some(ending) = ledger.read::<Ending>(id)? else { return Ok(()) };
        let is_done = matches!(ending.outcome, Outcome::Done { .. });
        let summary = if is_done { ledger.read(id)? } else { None }.unwrap_or_default();
        if id.generation() > 0 && matches!(ending.outcome, Outcome::Done { held: 0, .. }) {
            ledger.dead_letters().discard_jobs(id)?;
        }
        let end = End { id: id.clone(), ending, summary, is_to_announce: self.webhook.is_some() };
        let event = || Event::Ended(Box::new(end.clone()));
        self.journal().append(|history, _| (!history.has_recorded(id, end.ending.submitted)).then(event))?;
        crash_point("feed.recorded", id);
        Ok(())
    }
}

impl Desk {
    pub(super) fn order_entry(&self, feed: &Feed, settings: &Settings, number: u64) -> Result<LoadStatus, Refusal> {
        let Entry { at, event: Event::Started(mut start), .. } = feed.journal().entry(number)? else {
            return Err(io::Error::other(format!("entry {number} of {} starts no load", feed.name)).into());
        };
        // An `out` that the store refused has perhaps been put right since.
        start.out = settings.out.join(&start.id.to_string());
        self.accept_or_fail(start.into_order(&feed.name, at))
    }
}
