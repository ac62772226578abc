//! The processes, the clock and the weather. All runs on one thread: a process is overtaken by running the others
//! from inside one of its requests.

use std::{
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::Ordering::Relaxed,
        mpsc::{self, Receiver},
    },
    time::{Duration, Instant},
};

use chrono::{TimeDelta, Utc};
use trommel_dispatcher::{Board, Desk, Event, Feeds, Janitor, Reconciler};
use trommel_report::Report;
use trommel_transport::{InProcess, Location, Memory, ObjectStore, Queue};
use trommel_worker::fleet::{Crew, Ledger, decode};

use crate::{
    Tally,
    client::Client,
    link::{Link, Process},
};

const ROUND: Duration = Duration::from_secs(1);

pub fn at(key: &str) -> Location {
    Location::s3(&format!("s3://bucket/{key}")).unwrap()
}

pub struct World {
    pub memory: Memory,
    pub queue: InProcess,
    /// Whether every table is too large for one object.
    pub is_cramped: bool,
    clients: Vec<Mutex<Client>>,
    dispatchers: Vec<Slot<Dispatcher>>,
    workers: Vec<Slot<Worker>>,
    weather: Mutex<Weather>,
}

type Slot<T> = Mutex<Option<Arc<T>>>;

struct Dispatcher {
    link: Link,
    desk: Desk,
    reconciler: Mutex<(Reconciler, Receiver<Event>)>,
    janitor: Mutex<Janitor>,
}

struct Worker {
    link: Link,
    crew: Crew,
    is_busy: Mutex<()>,
}

struct Weather {
    now: Instant,
    is_calm: bool,
    /// How many more times a worker may die or freeze.
    mishaps_left: usize,
    may_give_up: bool,
    /// How many processes are in mid-request.
    depth: usize,
    delayed: Vec<(Vec<u8>, bool)>,
    tally: Tally,
}

impl World {
    pub fn new(clients: Vec<Client>) -> Arc<Self> {
        let memory = Memory::default();
        clients.iter().for_each(|client| client.upload(&memory));
        // With two mishaps no job has three strikes, so the load must come out whole.
        let may_give_up = fastrand::u8(..4) == 0;
        let mishaps_left = if may_give_up { usize::MAX } else { 2 };
        let (now, delayed, tally) = (Instant::now(), Vec::new(), Tally::new());
        Arc::new(Self {
            memory,
            queue: InProcess::default(),
            is_cramped: fastrand::u8(..10) == 0,
            clients: clients.into_iter().map(Mutex::new).collect(),
            dispatchers: (0..fastrand::usize(1..=2)).map(|_| Slot::default()).collect(),
            workers: (0..fastrand::usize(1..=3)).map(|_| Slot::default()).collect(),
            weather: Mutex::new(Weather { now, is_calm: false, mishaps_left, may_give_up, depth: 0, delayed, tally }),
        })
    }

    fn weather(&self) -> MutexGuard<'_, Weather> {
        self.weather.lock().unwrap()
    }

    /// A view of the state that never fails.
    pub fn ledger(&self) -> Ledger {
        Ledger { store: Arc::new(self.memory.clone()), root: at("state") }
    }

    pub fn note(&self, event: &'static str) {
        *self.weather().tally.entry(event).or_default() += 1;
    }

    pub fn tally(&self) -> Tally {
        self.weather().tally.clone()
    }

    pub fn may_give_up(&self) -> bool {
        self.weather().may_give_up
    }

    pub fn calm_down(&self) {
        self.weather().is_calm = true;
    }

    pub fn happens(&self, fault: &'static str, one_in: u32) -> bool {
        let happens = !self.weather().is_calm && fastrand::u32(..one_in) == 0;
        happens.then(|| self.note(fault)).is_some()
    }

    pub fn delay(&self, message: &[u8], is_job: bool) {
        self.weather().delayed.push((message.into(), is_job));
    }

    /// Before each request.
    pub fn meddle(self: &Arc<Self>, process: &Process) {
        self.note("request");
        if process.is_dead.load(Relaxed) || self.weather().depth >= 3 {
            return;
        }
        let may_suffer = !process.is_worker || self.weather().mishaps_left > 0;
        let odds = if process.is_worker && self.may_give_up() { 8 } else { 150 };
        let steps = if may_suffer && self.happens("death", odds) {
            process.is_dead.store(true, Relaxed);
            0
        } else if may_suffer && self.happens("freeze", 200) {
            process.is_frozen.store(true, Relaxed);
            fastrand::usize(50..600)
        } else if self.happens("overtaking", 12) {
            fastrand::usize(1..12)
        } else {
            return;
        };
        self.weather().mishaps_left -= usize::from(process.is_worker && !(1..12).contains(&steps));
        self.weather().depth += 1;
        (0..steps).for_each(|_| self.step());
        self.weather().depth -= 1;
        process.is_frozen.store(false, Relaxed);
    }

    pub fn step(self: &Arc<Self>) {
        match fastrand::u8(..20) {
            0..9 => self.work(),
            9..15 => self.dispatch(),
            15..17 => {
                let dispatcher = self.dispatcher();
                if let Ok(mut client) = fastrand::choice(&self.clients).unwrap().try_lock() {
                    client.step(&dispatcher.desk);
                }
            }
            17 => self.disturb_the_broker(),
            _ => self.tick(),
        }
    }

    fn work(self: &Arc<Self>) {
        let mut slot = fastrand::choice(&self.workers).unwrap().lock().unwrap();
        slot.take_if(|worker| worker.link.process().is_dead.load(Relaxed));
        let worker = Arc::clone(slot.get_or_insert_with(|| {
            let link = Link::new(self, true);
            let crew =
                Crew::new(Ledger { store: Arc::new(link.clone()), root: at("state") }, Arc::new(link.clone()), 1);
            Arc::new(Worker { link, crew, is_busy: Mutex::default() })
        }));
        drop(slot);
        if let Ok(_busy) = worker.is_busy.try_lock() {
            _ = worker.crew.step(Duration::ZERO);
        }
    }

    fn dispatcher(self: &Arc<Self>) -> Arc<Dispatcher> {
        let mut slot = fastrand::choice(&self.dispatchers).unwrap().lock().unwrap();
        slot.take_if(|dispatcher| dispatcher.link.process().is_dead.load(Relaxed));
        Arc::clone(slot.get_or_insert_with(|| {
            let (link, board, (events, heard)) = (Link::new(self, false), Board::default(), mpsc::channel());
            let ledger = Ledger { store: Arc::new(link.clone()), root: at("state") };
            let reconciler = Reconciler::new(ledger.clone(), Arc::new(link.clone()), board.clone(), 4 * ROUND);
            let janitor = Mutex::new(Janitor::new(ledger.clone()));
            let desk = Desk { ledger, allowed: vec![at("")], board, events, feeds: Feeds::default() };
            Arc::new(Dispatcher { link, desk, reconciler: Mutex::new((reconciler, heard)), janitor })
        }))
    }

    fn dispatch(self: &Arc<Self>) {
        let dispatcher = self.dispatcher();
        let Ok(mut guard) = dispatcher.reconciler.try_lock() else { return };
        let (reconciler, heard) = &mut *guard;
        heard.try_iter().for_each(|event| reconciler.hear(event));
        while let Some(hint) = dispatcher.link.listen(Duration::ZERO).unwrap() {
            decode(&hint).into_iter().for_each(|hint| reconciler.hear(Event::Hint(hint)));
        }
        let now = self.weather().now;
        let closed = reconciler.pass(now);
        drop(guard);
        if let Ok(mut janitor) = dispatcher.janitor.try_lock() {
            closed.iter().for_each(|load| _ = janitor.sweep(&load.id));
        }
    }

    fn disturb_the_broker(&self) {
        if self.happens("wipe", 10) {
            let thief = self.queue.connect();
            while thief.receive(Duration::ZERO).unwrap().is_some() {
                thief.acknowledge().unwrap();
            }
        } else if self.happens("garbage", 10) {
            self.delay(b"{\"version\": 99}", fastrand::bool());
        }
        let delayed = &mut self.weather().delayed;
        if !delayed.is_empty() {
            let (message, is_job) = delayed.swap_remove(fastrand::usize(..delayed.len()));
            if is_job { self.queue.publish(&message) } else { self.queue.announce(&message) }.unwrap();
        }
    }

    /// Time passes, and the workers that are in a job show that they live.
    fn tick(&self) {
        let mut weather = self.weather();
        weather.now += ROUND;
        let (now, was_calm) = (weather.now, std::mem::replace(&mut weather.is_calm, true));
        drop(weather);
        for worker in self.workers.iter().filter_map(|slot| slot.lock().unwrap().clone()) {
            if !worker.link.process().is_frozen.load(Relaxed) {
                _ = worker.crew.beat(now);
            }
        }
        self.weather().is_calm = was_calm;
    }

    /// No report may appear before the files that it lists.
    pub fn check_report(&self, location: &Location) {
        let Some(out) = location.to_string().strip_suffix("report.json").map(|out| Location::s3(out).unwrap()) else {
            return;
        };
        let report: Report = serde_json::from_slice(&self.memory.get(location).unwrap().unwrap()).unwrap();
        assert!(report.paths().all(|path| self.memory.find(&out.join(path)).unwrap().is_some()));
    }

    pub fn is_settled(&self) -> bool {
        self.clients.iter().all(|client| client.lock().unwrap().is_done()) && self.ledger().claims().unwrap().is_empty()
    }

    pub fn patrol_days_later(&self) {
        Janitor::new(self.ledger()).patrol(Utc::now() + TimeDelta::days(2)).unwrap();
    }

    pub fn audit(&self) {
        self.clients.iter().for_each(|client| client.lock().unwrap().audit(self));
    }
}
