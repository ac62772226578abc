//! A chain of numbered entries, each created only by one who has read all before it.
//!
//! ```text
//! feeds/NAME/entries/NUMBER.json      from 1
//! feeds/NAME/snapshots/NUMBER.json    the history up to that entry, so that no one need read them all
//! ```

use std::{io, ops::ControlFlow, time::SystemTime};

use chrono::{DateTime, TimeDelta, Utc};
use serde::de::DeserializeOwned;
use trommel_transport::{Location, nonce};
use trommel_worker::{
    fleet::{Ledger, encode},
    for_each_request,
};

use super::{
    entry::{Entry, Event},
    history::History,
};

/// The least entries between snapshots. A large history waits longer, since it costs more to write.
const SNAPSHOT_EVERY: u64 = 256;
/// An entry is kept far longer than anyone can take between reading the last and writing the next, or its number could
/// be used again.
const KEPT: TimeDelta = TimeDelta::days(30);

pub struct Journal {
    ledger: Ledger,
    entries: Location,
    snapshots: Location,
    history: History,
    /// How many entries `history` has taken in.
    length: u64,
    /// And how many the last snapshot that is known had.
    saved: u64,
}

fn numbered(folder: &Location, number: u64) -> Location {
    folder.join(&format!("{number:012}.json"))
}

impl Journal {
    pub fn new(ledger: Ledger, folder: Location) -> Self {
        let (entries, snapshots) = (folder.join("entries"), folder.join("snapshots"));
        Self { ledger, entries, snapshots, history: History::default(), length: 0, saved: 0 }
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn entry(&self, number: u64) -> io::Result<Entry> {
        self.fetch(&numbered(&self.entries, number))
    }

    /// Reads what others have written. If they have written nothing, that takes one list request.
    pub fn catch_up(&mut self) -> io::Result<()> {
        self.read_on().or_else(|error| {
            // Another may have written a snapshot, and removed the entries that were being read.
            let length = self.length;
            self.restore()?;
            if self.length > length { self.read_on() } else { Err(error) }
        })
    }

    fn read_on(&mut self) -> io::Result<()> {
        if self.length == 0 {
            self.restore()?;
        }
        let mut last = self.last_after(&self.entries, self.length)?;
        if last.is_some_and(|last| last - self.length > SNAPSHOT_EVERY) {
            self.restore()?;
            last = last.max(Some(self.length));
        }
        let numbers: Vec<u64> = (self.length + 1..=last.unwrap_or(0)).collect();
        for numbers in numbers.chunks(self.ledger.store.width()) {
            let entries = for_each_request(&*self.ledger.store, numbers, |number| self.entry(*number))?;
            entries.into_iter().for_each(|entry| self.take_in(entry));
        }
        Ok(())
    }

    /// Writes what `decide` makes of the history, asking it again whenever another dispatcher writes first. It is also
    /// given the entry's number. Says whether it decided anything.
    pub fn append(&mut self, mut decide: impl FnMut(&History, u64) -> Option<Event>) -> io::Result<bool> {
        loop {
            let number = self.length + 1;
            let Some(event) = decide(&self.history, number) else { return Ok(false) };
            let entry = Entry { at: Utc::now(), nonce: nonce(), event };
            if self.ledger.store.create(&numbered(&self.entries, number), &encode(&entry))? {
                self.take_in(entry);
                return Ok(true);
            }
            self.take_in(self.entry(number)?);
            self.catch_up()?;
        }
    }

    /// Writes a snapshot if one is due, and removes what that makes needless.
    pub fn compact(&mut self, now: DateTime<Utc>) -> io::Result<()> {
        let is_due = |this: &Self| this.length >= this.saved + SNAPSHOT_EVERY + this.history.uploads.len() as u64 / 100;
        if is_due(self) {
            self.saved = self.last_after(&self.snapshots, self.saved)?.unwrap_or(self.saved);
        }
        // An open load's entry may still be needed, to write its order.
        let needed = self.history.open.values().map(|open| open.entry).fold(self.length, u64::min);
        if is_due(self) {
            self.ledger.store.create(&numbered(&self.snapshots, self.length), &encode(&self.history))?;
            self.saved = self.length;
            self.remove(&self.snapshots, self.length, None)?;
            self.remove(&self.entries, needed, Some((now - KEPT).into()))?;
        }
        Ok(())
    }

    fn take_in(&mut self, entry: Entry) {
        self.length += 1;
        self.history.apply(self.length, entry);
    }

    fn restore(&mut self) -> io::Result<()> {
        let Some(number) = self.last_after(&self.snapshots, self.length)? else { return Ok(()) };
        self.history = self.fetch(&numbered(&self.snapshots, number))?;
        self.history.uploads.index();
        (self.length, self.saved) = (number, number);
        Ok(())
    }

    /// Going on without an entry would load its uploads again.
    fn fetch<T: DeserializeOwned>(&self, location: &Location) -> io::Result<T> {
        self.ledger.fetch(location)?.ok_or_else(|| io::Error::other(format!("{location} is missing from the journal")))
    }

    fn last_after(&self, folder: &Location, number: u64) -> io::Result<Option<u64>> {
        let mut last = None;
        self.ledger.store.scan(&folder.join(""), Some(&numbered(folder, number)), &mut |object, _| {
            last = last.max(object.location.below(folder).and_then(|name| name.strip_suffix(".json")?.parse().ok()));
            ControlFlow::Continue(())
        })?;
        Ok(last.filter(|last| *last > number))
    }

    /// Removes from the start of a folder, up to that number, and up to the first that was written after that time.
    fn remove(&self, folder: &Location, number: u64, time: Option<SystemTime>) -> io::Result<()> {
        let (end, mut old) = (numbered(folder, number), Vec::new());
        self.ledger.store.scan(&folder.join(""), None, &mut |object, written| {
            if object.location >= end || time.is_some_and(|time| written > time) {
                return ControlFlow::Break(());
            }
            old.push(object.location);
            ControlFlow::Continue(())
        })?;
        self.ledger.store.remove(&old)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use trommel_transport::Memory;

    use super::*;
    use crate::feeds::entry::Arrival;

    fn journals() -> [Journal; 3] {
        let ledger = Ledger { store: Arc::new(Memory::default()), root: Location::s3("s3://bucket").unwrap() };
        [(); 3].map(|()| Journal::new(ledger.clone(), ledger.root.join("feed")))
    }

    /// Says whether this journal was the one to take it.
    fn take(journal: &mut Journal, number: u64) -> bool {
        let (source, version) = (format!("{number}.csv"), number.to_string());
        let arrival = Arrival { source, size: 1, version, written: DateTime::UNIX_EPOCH, original: None };
        let decide =
            |history: &History, _| history.uploads.is_new(&arrival, 0).then(|| Event::Skipped(vec![arrival.clone()]));
        journal.append(decide).unwrap()
    }

    fn count(journal: &Journal, folder: &Location) -> usize {
        journal.ledger.store.list(folder, usize::MAX).unwrap().len()
    }

    #[test]
    fn rivals_decide_each_thing_once_and_a_newcomer_needs_only_the_last_entries() {
        let [mut first, mut second, mut newcomer] = journals();
        let mut chance = fastrand::Rng::with_seed(1);
        for number in 0..1500 {
            let (one, other) = if chance.bool() { (&mut first, &mut second) } else { (&mut second, &mut first) };
            assert!(take(one, number) && !take(other, number));
            one.compact(Utc::now() + KEPT + TimeDelta::days(1)).unwrap();
        }
        assert!(count(&first, &first.entries) < 300 && count(&first, &first.snapshots) == 1);
        newcomer.catch_up().unwrap();
        assert_eq!((newcomer.length, encode(&newcomer.history)), (1500, encode(&first.history)));
        let again = Arrival { source: "again.csv".into(), ..newcomer.history.uploads.distinct().next().unwrap() };
        assert_eq!(newcomer.history.uploads.original_of(&again), Some("0.csv"));
    }

    #[test]
    fn a_snapshot_removes_no_entry_whose_number_a_rival_might_still_want() {
        let [mut busy, mut sleeper, _] = journals();
        for number in 0..600 {
            take(&mut busy, number);
            busy.compact(Utc::now()).unwrap();
        }
        assert!(!take(&mut sleeper, 0) && sleeper.length == 600);
    }

    #[test]
    fn a_reader_whose_next_entries_were_compacted_away_takes_the_snapshot() {
        let [mut writer, mut reader, _] = journals();
        (0..200).for_each(|number| _ = take(&mut writer, number));
        reader.catch_up().unwrap();
        (200..300).for_each(|number| _ = take(&mut writer, number));
        writer.compact(Utc::now() + KEPT + TimeDelta::days(1)).unwrap();
        reader.catch_up().unwrap();
        assert_eq!((reader.length, encode(&reader.history)), (300, encode(&writer.history)));
    }

    #[test]
    fn a_journal_with_a_gap_is_refused() {
        let [mut writer, mut reader, _] = journals();
        (0..3).for_each(|number| _ = take(&mut writer, number));
        writer.ledger.store.remove(&[numbered(&writer.entries, 2)]).unwrap();
        assert!(reader.catch_up().unwrap_err().to_string().contains("missing from the journal"));
    }
}
