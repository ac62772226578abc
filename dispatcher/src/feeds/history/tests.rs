//! What depends on the order of entries, or on months going by.

use std::collections::HashSet;

use trommel_transport::Location;
use trommel_worker::fleet::{Ending, SeenHeader, Summary};

use super::*;
use crate::feeds::entry::Arrival;

#[derive(Default)]
struct Story {
    history: History,
    length: u64,
    now: DateTime<Utc>,
}

fn arrival(source: &str, version: &str) -> Arrival {
    Arrival { source: source.into(), size: 1, version: version.into(), written: DateTime::UNIX_EPOCH, original: None }
}

fn anywhere() -> Location {
    Location::s3("s3://bucket").unwrap()
}

fn held(source: &str) -> Summary {
    Summary { held: [(source.into(), 1)].into(), ..Summary::default() }
}

fn header(source: &str, names: &str) -> Summary {
    let names = names.split(',').map(String::from).collect();
    Summary {
        headers: vec![SeenHeader { rule_set: "acme".into(), source: source.into(), names }],
        ..Summary::default()
    }
}

impl Story {
    fn tell(&mut self, event: Event) -> &mut Self {
        self.length += 1;
        self.history.apply(self.length, Entry { at: self.now, nonce: String::new(), event });
        self
    }

    fn start(&mut self, id: &str, source: &str, cause: Cause) -> &mut Self {
        let (arrivals, rules, options) = (vec![arrival(source, id)], Vec::new(), Default::default());
        let start =
            Start { id: id.parse().unwrap(), watch: anywhere(), out: anywhere(), rules, options, arrivals, cause };
        self.tell(Event::Started(Box::new(start)))
    }

    fn take(&mut self, id: &str, source: &str) -> &mut Self {
        self.start(id, source, Cause::Arrival)
    }

    fn end(&mut self, id: &str, summary: Summary) -> &mut Self {
        self.end_as(id, Outcome::Done { status: Status::Ok, rows: 0, held: 0 }, summary)
    }

    fn end_as(&mut self, id: &str, outcome: Outcome, summary: Summary) -> &mut Self {
        let ending = Ending { out: anywhere(), uploads: 1, submitted: self.now, ended: self.now, outcome };
        self.tell(Event::Ended(Box::new(End { id: id.parse().unwrap(), ending, summary, is_to_announce: false })))
    }

    fn wait(&mut self, days: i64) -> &mut Self {
        self.now += TimeDelta::days(days);
        self
    }

    fn census(&mut self, present: &[&str]) -> &mut Self {
        let present: HashSet<String> = present.iter().map(|name| name.to_string()).collect();
        match self.history.uploads.missing(&present, self.now) {
            Some(missing) => self.tell(Event::Missing(missing)),
            None => self,
        }
    }

    fn holds(&self) -> Vec<String> {
        self.history.concerns.holds(self.now).map(|hold| hold.load.to_string()).collect()
    }

    fn drifted(&self) -> Vec<String> {
        self.history
            .recent
            .iter()
            .filter(|load| !load.drifted.is_empty())
            .map(|load| load.status.id.to_string())
            .collect()
    }
}

#[test]
fn an_upload_is_forgotten_only_when_it_has_been_gone_for_months() {
    let mut story = Story::default();
    story.take("1", "stays").take("2", "returns").take("3", "goes").take("4", "replaced").take("5", "replaced");
    story.census(&["stays", "replaced"]).wait(89).census(&["stays", "returns", "replaced"]);
    let originals = |story: &Story| ["3", "4"].map(|it| story.history.uploads.original_of(&arrival("x", it)).is_some());
    assert_eq!(originals(&story), [true, true]);
    story.wait(2).census(&["stays", "replaced"]);
    assert_eq!((originals(&story), story.history.uploads.len()), ([false, false], 3));
    assert!(!story.history.uploads.is_new(&arrival("returns", "2"), story.length));
}

#[test]
fn a_hold_ends_whichever_is_recorded_first() {
    assert!(Story::default().take("1", "a").end("1", held("a")).take("2", "a").holds().is_empty());
    assert!(Story::default().take("1", "a").take("2", "a").end("1", held("a")).holds().is_empty());
    assert!(Story::default().take("1", "a").end("1.retry1", Summary::default()).end("1", held("a")).holds().is_empty());
}

#[test]
fn a_hold_outlasts_other_loads_and_a_cancelled_retry_but_not_a_month() {
    let mut story = Story::default();
    story.take("1", "a").end("1", held("a")).take("2", "b").end("2", Summary::default());
    assert_eq!(story.end_as("1.retry1", Outcome::Cancelled, Summary::default()).wait(29).holds(), ["1.retry1"]);
    assert!(story.wait(2).holds().is_empty());
}

#[test]
fn one_change_of_header_is_one_drift_whatever_order_loads_end_in() {
    for order in [[1, 2, 3], [3, 1, 2], [1, 3, 2], [3, 2, 1]] {
        let mut story = Story::default();
        story.take("1", "1").take("2", "2").take("3", "3");
        for load in order {
            story.end(&load.to_string(), header(&load.to_string(), if load == 3 { "A,B" } else { "A" }));
        }
        story.take("4", "4").end("4", header("4", "A,B"));
        let added: Vec<_> = story.history.headers.drift(story.now).map(|drift| drift.added.concat()).collect();
        assert_eq!((story.drifted().len(), added), (1, vec!["B".into()]), "{order:?}");
        assert_eq!(story.history.headers.drift(story.now + NEWS).count(), 0);
    }
}

#[test]
fn a_reload_of_an_old_header_is_no_drift() {
    let mut story = Story::default();
    story.take("1", "a").end("1", header("a", "A")).take("2", "b").end("2", header("b", "A,B"));
    story.take("3", "c").end("3", header("c", "A,B,C")).start("4", "a", Cause::Reload).end("4", header("a", "A"));
    assert_eq!(story.take("5", "d").end("5", header("d", "A,B,C")).drifted(), ["3", "2"]);
}

#[test]
fn a_reload_answers_for_its_uploads_only_once_it_has_loaded() {
    let mut story = Story::default();
    story.take("1", "a").end("1", held("a")).take("2", "b");
    story.end_as("2", Outcome::Failed { error: String::new() }, Summary::default());
    let (failed, started) = ("2".parse().unwrap(), story.now);
    story.wait(1).start("3", "a", Cause::Reload).end_as("3", Outcome::Cancelled, Summary::default());
    assert_eq!(story.holds(), ["1", "2"]);
    assert!(!story.history.has_reloaded("b", &failed, started));

    story.start("4", "b", Cause::Reload);
    assert!(story.history.has_reloaded("b", &failed, started));
    story.end("4", Summary::default());
    assert_eq!(story.holds(), ["1"]);
    assert!(story.history.has_reloaded("b", &failed, started));
    assert!(!story.history.has_reloaded("b", &"4".parse().unwrap(), story.now));
}
