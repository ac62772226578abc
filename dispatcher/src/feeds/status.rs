//! What people and Prometheus are told of a feed.

use std::collections::VecDeque;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use trommel_transport::Location;

use super::{
    Drift, Feed, FeedLoad, Hold, Loss, PartnerStatus, SUBMITTED,
    batch::Batch,
    history::{History, Totals},
    settings::Settings,
    survey::Survey,
};
use crate::{Desk, Stage};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeedStatus {
    pub name: String,
    pub watch: Location,
    pub out: Location,
    /// When its loads start, in words: `for each upload`, `on the marker _SUCCESS`, `at 02:00 (Europe/Berlin)`.
    pub trigger: String,
    pub rules: Location,
    /// Why the rules as they are now cannot be used. The last sound ones are in force, if there were any.
    pub rules_error: Option<String>,
    /// Why its last pass failed.
    pub trouble: Option<String>,
    /// When the prefix was last listed. Until it has been, there are no `partners` and nothing is `waiting`.
    pub listed: Option<DateTime<Utc>>,
    /// New uploads that no load has taken.
    pub waiting: usize,
    pub partners: Vec<PartnerStatus>,
    #[serde(flatten)]
    pub standing: Standing,
}

/// What a journal says.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    /// For a feed with a schedule.
    pub next_load: Option<DateTime<Utc>>,
    /// When a load last ended with nothing held.
    pub last_success: Option<DateTime<Utc>>,
    /// The last 50, the newest first.
    pub loads: Vec<FeedLoad>,
    pub holds: Vec<Hold>,
    /// Those of the last day.
    pub losses: Vec<Loss>,
    pub drift: Vec<Drift>,
    /// Loads that the webhook has yet to take, and since when.
    pub unannounced: usize,
    pub unannounced_since: Option<DateTime<Utc>>,
}

#[derive(Clone, Default)]
pub struct View {
    pub rules_error: Option<String>,
    pub trouble: Option<String>,
    pub sighting: Option<Sighting>,
    /// Once the journal has been read.
    pub record: Option<Record>,
}

#[derive(Clone)]
pub struct Record {
    pub standing: Standing,
    pub totals: Totals,
    /// Those that have had a header.
    pub rule_sets: Vec<String>,
}

/// What the last listing showed.
#[derive(Clone)]
pub struct Sighting {
    pub at: DateTime<Utc>,
    pub partners: Vec<PartnerStatus>,
    pub waiting: usize,
    /// Those of them that lack a marker or wait for the schedule.
    pub not_due: usize,
    /// Of the uploads that are due, and of those that lack a marker or wait for the schedule, the earliest.
    oldest: [Option<DateTime<Utc>>; 2],
}

impl Sighting {
    pub fn new(settings: &Settings, history: &History, survey: &Survey, due: &VecDeque<Batch>) -> Self {
        let began = history.began.unwrap_or(survey.began);
        let partners = settings.partners.iter().zip(&survey.last_files);
        Self {
            at: survey.began,
            partners: partners.map(|(partner, last_file)| partner.status(*last_file, began, survey.began)).collect(),
            not_due: survey.new.len(),
            waiting: survey.new.len() + due.iter().map(|batch| batch.arrivals.len()).sum::<usize>(),
            oldest: [earliest(due.front()), survey.new.first().map(|arrival| arrival.written)],
        }
    }

    pub fn take(&mut self, batch: &Batch, next: Option<&Batch>) {
        (self.waiting, self.oldest[0]) = (self.waiting - batch.arrivals.len(), earliest(next));
    }

    pub fn oldest(&self) -> Option<DateTime<Utc>> {
        self.oldest.into_iter().flatten().min()
    }
}

fn earliest(batch: Option<&Batch>) -> Option<DateTime<Utc>> {
    Some(batch?.arrivals.first()?.written)
}

impl Feed {
    /// Call it only once the journal has been read.
    pub fn publish(&self) {
        let (journal, now) = (self.journal(), Utc::now());
        let history = journal.history();
        let outbox = history.outbox.values().filter(|it| self.webhook.is_some() && it.is_wanted(now));
        let standing = Standing {
            next_load: self.settings.as_ref().and_then(|settings| settings.trigger.next_time(history)),
            last_success: history.last_success,
            loads: history.recent.iter().cloned().collect(),
            holds: history.concerns.holds(now).cloned().collect(),
            losses: history.concerns.losses(now).cloned().collect(),
            drift: history.headers.drift(now).cloned().collect(),
            unannounced: outbox.clone().count(),
            unannounced_since: outbox.map(|it| it.since).min(),
        };
        let (totals, rule_sets) = (history.totals.clone(), history.headers.rule_sets().cloned().collect());
        self.view.lock().record = Some(Record { standing, totals, rule_sets });
    }
}

impl Desk {
    /// In order of name, as of each one's last pass. It makes no request of the store.
    pub fn feeds(&self) -> Vec<FeedStatus> {
        self.feeds.0.values().filter_map(|feed| Some(self.feed_status(feed, feed.settings.as_ref()?))).collect()
    }

    /// The like of a feed's standing, for the loads that no feed started.
    pub fn submitted(&self) -> Standing {
        self.feeds.0.get(SUBMITTED).map(|feed| self.standing(feed.view.lock().record.clone())).unwrap_or_default()
    }

    fn standing(&self, record: Option<Record>) -> Standing {
        let mut standing = record.map(|record| record.standing).unwrap_or_default();
        let board = self.board.loads();
        for load in standing.loads.iter_mut().filter(|load| matches!(load.status.stage, Stage::Running(_))) {
            board.get(&load.status.id).into_iter().for_each(|live| load.status = live.clone());
        }
        standing
    }

    fn feed_status(&self, feed: &Feed, settings: &Settings) -> FeedStatus {
        let View { rules_error, trouble, sighting, record } = feed.view.lock().clone();
        FeedStatus {
            name: feed.name.clone(),
            watch: settings.watch.clone(),
            out: settings.out.clone(),
            trigger: settings.trigger.to_string(),
            rules: settings.rules.clone(),
            rules_error,
            trouble,
            listed: sighting.as_ref().map(|sighting| sighting.at),
            waiting: sighting.as_ref().map_or(0, |sighting| sighting.waiting),
            partners: sighting.map(|sighting| sighting.partners).unwrap_or_default(),
            standing: self.standing(record),
        }
    }
}
