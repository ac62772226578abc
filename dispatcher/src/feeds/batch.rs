//! Which new uploads load together, and the entry that starts their load.

use std::collections::{BTreeMap, HashMap, VecDeque};

use chrono::{DateTime, Utc};
use trommel_worker::{Options, fleet::LoadId};

use super::{
    entry::{Arrival, Cause, Event, Start},
    history::History,
    rulebook::InForce,
    settings::{Repeats, Settings},
    survey::Survey,
    trigger::Trigger,
};

/// The most uploads in a load, and in all of a feed's open ones.
pub const MOST_UPLOADS: usize = 10_000;
const MOST_OPEN_LOADS: usize = 32;

/// Uploads that are due to load together, the earliest first.
pub struct Batch {
    pub arrivals: Vec<Arrival>,
    /// When the listing that found them began, and the journal's length then.
    listed: (DateTime<Utc>, u64),
    is_last: bool,
    is_split: bool,
}

impl Trigger {
    /// Takes what is due out of the survey.
    pub fn batches(&self, survey: &mut Survey, history: &History) -> VecDeque<Batch> {
        let groups: Vec<Vec<Arrival>> = match self {
            Self::Each => std::mem::take(&mut survey.new).into_iter().map(|arrival| vec![arrival]).collect(),
            Self::Schedule(_) if self.is_due(history, survey.began) => vec![std::mem::take(&mut survey.new)],
            Self::Schedule(_) => Vec::new(),
            Self::Marker(_) => {
                let mut groups = BTreeMap::<_, Vec<_>>::new();
                for arrival in std::mem::take(&mut survey.new) {
                    match survey.marker_of(&arrival) {
                        Some(marker) => groups.entry(marker).or_default().push(arrival),
                        None => survey.new.push(arrival),
                    }
                }
                groups.into_values().collect()
            }
        };
        let (mut batches, listed) = (VecDeque::new(), (survey.began, survey.length));
        for group in groups {
            let (is_split, mut rest, mut is_last) = (group.len() > MOST_UPLOADS, group.into_iter(), false);
            while !is_last {
                let arrivals = rest.by_ref().take(MOST_UPLOADS).collect();
                is_last = rest.len() == 0;
                batches.push_back(Batch { arrivals, listed, is_last, is_split });
            }
        }
        batches
    }
}

impl Survey {
    /// The time and folder of the nearest marker that vouches for an upload. One written before it is of an earlier batch.
    pub fn marker_of(&self, Arrival { source, written, .. }: &Arrival) -> Option<(DateTime<Utc>, String)> {
        let mut folders = source.rmatch_indices('/').map(|(slash, _)| &source[..=slash]).chain([""]);
        folders.find_map(|folder| Some((*self.marked.get(folder).filter(|marked| *marked >= written)?, folder.into())))
    }
}

impl Batch {
    pub fn has_room(&self, History { open, .. }: &History) -> bool {
        let uploads: usize = open.values().map(|load| load.uploads).sum();
        open.len() < MOST_OPEN_LOADS && uploads + self.arrivals.len() <= MOST_UPLOADS
    }

    /// The entry that starts whatever of it another dispatcher has not.
    pub fn decide(
        &self,
        name: &str,
        settings: &Settings,
        rules: &InForce,
        history: &History,
        number: u64,
    ) -> Option<Event> {
        let (listed, length) = self.listed;
        if !settings.trigger.is_due(history, listed) {
            return None;
        }
        let serves_schedule = self.is_last && matches!(settings.trigger, Trigger::Schedule(_));
        // The rules may have changed since the listing.
        let is_wanted = |it: &&Arrival| history.uploads.is_new(it, length) && !rules.rules.ignores(&it.source);
        let mut arrivals: Vec<Arrival> = self.arrivals.iter().filter(is_wanted).cloned().collect();
        if arrivals.is_empty() {
            return serves_schedule.then_some(Event::Idle(listed));
        }
        let mut firsts = HashMap::new();
        for arrival in arrivals.iter_mut().filter(|_| settings.repeats == Repeats::Hold) {
            let first = arrival.content().map(|content| &*firsts.entry(content).or_insert(arrival.source.clone()));
            let twin = first.map(String::as_str).filter(|first| *first != arrival.source);
            arrival.original = history.uploads.original_of(arrival).or(twin).map(String::from);
        }
        let cause = if serves_schedule { Cause::Schedule(listed) } else { Cause::Arrival };
        let mends = |it: &Arrival| history.concerns.holds(listed).any(|hold| hold.datasets.contains_key(&it.source));
        let is_whole = !self.is_split && !arrivals.iter().all(mends);
        Some(settings.start(name, number, rules, arrivals, cause, is_whole))
    }
}

impl Settings {
    /// Only a whole delivery can have an upload for every rule set that is required.
    pub fn start(
        &self,
        name: &str,
        number: u64,
        rules: &InForce,
        mut arrivals: Vec<Arrival>,
        cause: Cause,
        is_whole: bool,
    ) -> Event {
        let kind = if cause == Cause::Reload { "-reload" } else { "" };
        let id = format!("{name}-{}-{number}{kind}", Utc::now().format("%Y%m%d-%H%M%S"));
        let (out, id) = (self.out.join(&id), id.parse::<LoadId>().expect("a feed's name is plain"));
        let waived = rules.rules.required().filter(|_| !is_whole || matches!(self.trigger, Trigger::Each)).cloned();
        let options = Options { satisfied: waived.collect(), ..self.options.clone() };
        let (watch, rules) = (self.watch.clone(), rules.files.clone());
        arrivals.sort_by(|a, b| a.source.cmp(&b.source));
        Event::Started(Box::new(Start { id, watch, out, rules, options, arrivals, cause }))
    }
}
