//! Loads that start themselves, and what the alerts read.
//!
//! Each feed has a [`Journal`] in the store. Whatever a dispatcher decides, it first writes there as the next numbered
//! entry, and only one can. What it knows of a feed is the [`History`](history::History) that those entries add up
//! to, so all dispatchers know the same. Loads that were submitted have a journal too, with nothing to watch.

mod batch;
mod calendar;
mod deadline;
mod entry;
mod history;
mod journal;
mod keeper;
mod metrics;
mod requests;
mod rulebook;
mod settings;
mod status;
mod survey;
mod trigger;
mod webhook;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::{Condvar, Mutex, MutexGuard};
use trommel_transport::Location;
use trommel_worker::fleet::{Ledger, LoadId};

pub use self::{
    deadline::{PartnerStatus, Punctuality},
    history::{Drift, FeedLoad, Hold, Loss},
    keeper::Keeper,
    requests::Period,
    settings::{FeedsFile, Helpers},
    status::{FeedStatus, Standing},
};
use self::{journal::Journal, rulebook::Rulebook, settings::Settings, status::View, webhook::Webhook};

/// The name under which loads that no feed started are journalled and measured.
pub const SUBMITTED: &str = "submitted";

#[derive(Clone, Default)]
pub struct Feeds(Arc<BTreeMap<String, Arc<Feed>>>);

struct Feed {
    name: String,
    /// None for [`SUBMITTED`].
    settings: Option<Settings>,
    webhook: Option<Webhook>,
    rulebook: Mutex<Rulebook>,
    journal: Mutex<Journal>,
    /// A copy for readers, who must not wait for the store as the journal may.
    view: Mutex<View>,
    bell: (Mutex<bool>, Condvar),
}

impl Feeds {
    pub fn new(FeedsFile { feeds, webhook }: FeedsFile, ledger: &Ledger) -> Self {
        let configured = feeds.into_iter().map(|(name, (settings, own))| (name, Some(settings), own));
        let all = configured.chain([(SUBMITTED.into(), None, None)]).map(|(name, settings, own)| {
            let feed = Feed {
                name: name.clone(),
                settings,
                webhook: own.or(webhook.clone()),
                rulebook: Mutex::default(),
                journal: Mutex::new(Journal::new(ledger.clone(), folder(ledger, &name))),
                view: Mutex::default(),
                bell: Default::default(),
            };
            (name, Arc::new(feed))
        });
        Self(Arc::new(all.collect()))
    }

    /// Has the keeper of this feed, or else of the submitted loads, make its next pass at once.
    pub fn wake(&self, name: Option<&str>) {
        self.0.get(name.unwrap_or(SUBMITTED)).into_iter().for_each(|feed| feed.wake());
    }

    /// The feed that watches this prefix, or one above or below it.
    pub(crate) fn watching(&self, prefix: &Location) -> Option<&str> {
        let is_watching = |feed: &&Arc<Feed>| feed.settings.as_ref().is_some_and(|it| it.watch.overlaps(prefix));
        self.0.values().find(is_watching).map(|feed| feed.name.as_str())
    }
}

impl Feed {
    fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock()
    }

    fn wake(&self) {
        *self.bell.0.lock() = true;
        self.bell.1.notify_one();
    }

    fn sleep(&self, limit: Duration) {
        let mut has_rung = self.bell.0.lock();
        self.bell.1.wait_while_for(&mut has_rung, |has_rung| !*has_rung, limit);
        *has_rung = false;
    }
}

fn folder(ledger: &Ledger, name: &str) -> Location {
    ledger.root.join(&format!("feeds/{name}"))
}

/// Stands from when a load has ended until its feed's journal says so.
pub(crate) fn reminder(ledger: &Ledger, feed: Option<&str>, id: &LoadId) -> Location {
    reminders(ledger, feed.unwrap_or(SUBMITTED)).join(&id.to_string())
}

fn reminders(ledger: &Ledger, name: &str) -> Location {
    folder(ledger, name).join("ended")
}
