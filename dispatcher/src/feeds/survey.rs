//! One listing of a watched prefix, held against what the feed has taken. It keeps only what is new.

use std::{
    collections::{HashMap, HashSet},
    io,
    ops::ControlFlow,
};

use chrono::{DateTime, Utc};
use trommel_rules::Rules;
use trommel_transport::{Object, ObjectStore};
use trommel_worker::is_hidden;

use super::{
    Feed,
    entry::Arrival,
    settings::{Repeats, Settings},
};

/// How programs name what they are still writing.
const TEMPORARY: [&str; 5] = ["part", "tmp", "partial", "filepart", "crdownload"];

pub struct Survey {
    pub began: DateTime<Utc>,
    /// The journal's, when it began.
    pub length: u64,
    pub new: Vec<Arrival>,
    /// When each folder that has a marker was last marked. A folder's name ends in a slash, unless it is empty.
    pub marked: HashMap<String, DateTime<Utc>>,
    /// For each partner.
    pub last_files: Vec<Option<DateTime<Utc>>>,
    /// Every name, if that was asked for.
    pub present: Option<HashSet<String>>,
}

impl Survey {
    /// Without `rules`, nothing is ignored.
    pub fn take(
        store: &dyn ObjectStore,
        feed: &Feed,
        settings: &Settings,
        rules: Option<&Rules>,
        wants_names: bool,
    ) -> io::Result<Self> {
        let mut survey = Self {
            began: Utc::now(),
            length: feed.journal().length(),
            new: Vec::new(),
            marked: HashMap::new(),
            last_files: vec![None; settings.partners.len()],
            present: wants_names.then(HashSet::new),
        };
        store.scan(&settings.watch.join(""), None, &mut |Object { location, size, version }, written| {
            let source = location.below(&settings.watch).unwrap_or_default().to_owned();
            survey.see(
                Arrival { source, size, version, written: written.into(), original: None },
                feed,
                settings,
                rules,
            );
            ControlFlow::Continue(())
        })?;
        if !settings.partners.is_empty() {
            let journal = feed.journal();
            journal.history().uploads.times().for_each(|(source, written)| survey.credit(settings, source, written));
        }
        survey.new.sort_by(|a, b| (a.written, &a.source).cmp(&(b.written, &b.source)));
        Ok(survey)
    }

    fn see(&mut self, arrival: Arrival, feed: &Feed, settings: &Settings, rules: Option<&Rules>) {
        let Arrival { source, written, .. } = &arrival;
        self.present.iter_mut().for_each(|present| _ = present.insert(source.clone()));
        let (folder, name) = source.split_at(source.rfind('/').map_or(0, |slash| slash + 1));
        // A key that ends in a slash only marks a folder.
        if name.is_empty() || folder.split('/').any(is_unfinished) {
            return;
        } else if settings.trigger.is_marker(name) {
            let marked = self.marked.entry(folder.into()).or_default();
            return *marked = *written.max(marked);
        }
        let journal = feed.journal();
        let uploads = &journal.history().uploads;
        let is_new = uploads.is_new(&arrival, self.length);
        let is_delivery = match settings.repeats {
            Repeats::Hold => is_new && uploads.original_of(&arrival).is_none(),
            Repeats::Load => is_new || uploads.get(source).is_some_and(|taken| taken.written < *written),
        };
        if !is_new && !is_delivery || is_unfinished(name) || rules.is_some_and(|rules| rules.ignores(source)) {
            return;
        }
        if is_delivery {
            self.credit(settings, source, *written);
        }
        if is_new {
            self.new.push(arrival);
        }
    }

    fn credit(&mut self, settings: &Settings, source: &str, written: DateTime<Utc>) {
        for partner in settings.partners_files.matches(source) {
            self.last_files[partner] = self.last_files[partner].max(Some(written));
        }
    }
}

fn is_unfinished(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    is_hidden(name.as_bytes()) || name == "_temporary" || TEMPORARY.iter().any(|it| it.eq_ignore_ascii_case(extension))
}
