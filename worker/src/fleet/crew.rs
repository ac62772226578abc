//! One worker process: it makes the attempts that it is asked for, one at a time, and decides nothing.

use std::{
    collections::VecDeque,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use prometheus::{HistogramVec, IntCounter, register_histogram_vec, register_int_counter};
use tracing::{info, warn};
use trommel_engine::Program;
use trommel_transport::{Queue, is_outage, nonce};

use super::{
    Ending, Hint, LONGEST_JOB, Ledger, LoadId, Mark, Order, Task, Verdict, Work, commit::commit, crash_point, decode,
    encode, halting::Halt,
};
use crate::{ChunkJob, Job, JobResult, Load, Scratch, Worker};

static ATTEMPTS: LazyLock<HistogramVec> = LazyLock::new(|| {
    let seconds = vec![0.1, 1.0, 10.0, 60.0, 600.0, 3600.0];
    register_histogram_vec!("trommel_job_seconds", "Attempts at jobs.", &["kind", "outcome"], seconds)
        .expect("a new name")
});
static INPUT_BYTES: LazyLock<IntCounter> = LazyLock::new(|| {
    register_int_counter!("trommel_input_bytes_total", "Bytes of uploads that jobs have read.").expect("a new name")
});

const REMEMBERED_LOADS: usize = 4;

pub struct Crew {
    ledger: Ledger,
    queue: Arc<dyn Queue>,
    threads: usize,
    running: Mutex<Option<Running>>,
    /// An end that the store has yet to take. Without it, the attempt would count as a death.
    unsaid: Mutex<Option<(Task, Mark, String)>>,
    loads: Mutex<VecDeque<Arc<(Order, Program)>>>,
}

#[derive(Clone)]
struct Running {
    task: Task,
    started: Instant,
    beats: u64,
    halt: Halt,
}

impl Crew {
    pub fn new(ledger: Ledger, queue: Arc<dyn Queue>, threads: usize) -> Self {
        Self { ledger, queue, threads, running: Mutex::default(), unsaid: Mutex::default(), loads: Mutex::default() }
    }

    /// Waits for a message, and deals with it. An error is the store's or the broker's.
    pub fn step(&self, wait: Duration) -> io::Result<()> {
        self.say_the_unsaid()?;
        let Some(message) = self.queue.receive(wait)? else { return Ok(()) };
        let handled = match decode(&message) {
            Ok(task) => self.handle(&task),
            // If it was for a job that is wanted, the dispatcher will ask again.
            Err(error) => {
                warn!(%error, "dropped a message");
                self.ledger.dead_letters().keep_message(&message)
            }
        };
        let acknowledged = self.queue.acknowledge();
        crash_point("job.acknowledged", "");
        handled.and(acknowledged)
    }

    /// Shows that the running job lives, if that is due, and stops it if its load was cancelled. Call it often.
    /// An error of kind `TimedOut` says that the job hangs.
    pub fn beat(&self, now: Instant) -> io::Result<()> {
        let Some(Running { task, started, beats, halt }) = self.running.lock().clone() else { return Ok(()) };
        let age = now.saturating_duration_since(started);
        let due = age.as_millis() as u64 / task.beat_millis.max(1);
        if age > LONGEST_JOB {
            return Err(io::Error::new(io::ErrorKind::TimedOut, format!("{} of {} hangs", task.work, task.load)));
        } else if due <= beats {
            return Ok(());
        } else if self.is_moot(&task)? {
            halt.call();
        } else {
            self.ledger.mark(&task, Mark::Beat(due), "")?;
            self.ledger.store.remove(&[self.ledger.mark_of(&task, Mark::Beat(beats))])?;
        }
        self.running.lock().iter_mut().filter(|now| now.started == started).for_each(|running| running.beats = due);
        Ok(())
    }

    /// Gives the running job back, so that another worker can take it at once.
    pub fn resign(&self) -> io::Result<()> {
        let Some(Running { task, halt, .. }) = self.running.lock().take() else { return self.say_the_unsaid() };
        halt.call();
        self.ledger.mark(&task, Mark::Returned, "its worker was stopped")?;
        self.announce(&task)
    }

    fn handle(&self, task: &Task) -> io::Result<()> {
        let (Task { load, work, attempt, .. }, started) = (task, Instant::now());
        crash_point("job.received", work);
        let attempted = catch_unwind(AssertUnwindSafe(|| self.attempt(task, started)));
        self.running.lock().take();
        let seconds = started.elapsed().as_secs_f64();
        let count = |outcome| ATTEMPTS.with_label_values(&[work.kind(), outcome]).observe(seconds);
        match attempted {
            Ok(Ok(false)) => {
                count("dropped");
                return Ok(());
            }
            Ok(Ok(true)) => {
                info!(%load, job = %work, attempt, seconds, "did a job");
                count("done");
            }
            Ok(Err(error)) => {
                warn!(%load, job = %work, attempt, %error, "gave a job back");
                let (mark, outcome) =
                    if is_outage(&error) { (Mark::Returned, "returned") } else { (Mark::Failed, "failed") };
                count(outcome);
                *self.unsaid.lock() = Some((task.clone(), mark, error.to_string()));
                self.say_the_unsaid()?;
            }
            // Like any other death, it shows as silence.
            Err(_) => count("panicked"),
        }
        crash_point("job.recorded", work);
        let announced = self.announce(task);
        crash_point("job.announced", work);
        // The sweep may have come and gone while this ran.
        if self.ledger.has::<Ending>(load)? {
            self.ledger.store.clear(&self.ledger.scratch(task))?;
            self.ledger.store.clear(&self.ledger.job_folder(load, work))?;
        }
        announced
    }

    /// Says whether the attempt was this worker's to make.
    fn attempt(&self, task: &Task, started: Instant) -> io::Result<bool> {
        if self.is_moot(task)? {
            return Ok(false);
        }
        let Some(compiled) = self.compiled(&task.load)? else { return Ok(false) };
        let (order, program) = &*compiled;
        if !self.is_part_of(&order.load, task)? || !self.ledger.mark(task, Mark::Started, &nonce())? {
            return Ok(false);
        }
        let halt = Halt::default();
        *self.running.lock() = Some(Running { task: task.clone(), started, beats: 0, halt: halt.clone() });
        crash_point("job.started", &task.work);

        let (store, scratch) = (halt.over(self.ledger.store.clone()), self.ledger.scratch(task));
        let progress = Arc::new(|bytes| INPUT_BYTES.inc_by(bytes));
        let mut worker = Worker::new(&order.load, program, store.clone(), self.threads, progress);
        let Work::Job(job) = &task.work else { return commit(&self.ledger, order, worker, &scratch).map(|()| true) };
        let mut scratch = Scratch::new(store, scratch);
        let result = worker.work(job, &mut scratch)?;
        crash_point("job.worked", &task.work);
        scratch.finish()?;
        crash_point("job.written", &task.work);
        self.ledger.offer(&task.load, job, &result).map(|()| true)
    }

    /// A result for any other uploads than a batch's would stand in for that batch's own.
    fn is_part_of(&self, load: &Load, task: &Task) -> io::Result<bool> {
        let uploads = match &task.work {
            Work::Job(Job::Open { uploads }) => uploads,
            Work::Job(Job::Chunk(ChunkJob { upload, .. }) | Job::Uncut { upload }) => {
                return Ok(*upload < load.uploads.len());
            }
            Work::Reduce => return Ok(true),
        };
        Ok(match load.batches().into_iter().find(|batch| batch.contains(&uploads.start)) {
            Some(batch) if batch == *uploads => true,
            Some(batch) if uploads.len() == 1 => {
                matches!(self.ledger.result(&task.load, &Job::Open { uploads: batch })?, Some(JobResult::Scattered(_)))
            }
            _ => false,
        })
    }

    fn is_moot(&self, Task { load, work, .. }: &Task) -> io::Result<bool> {
        if *work == Work::Reduce { self.ledger.has::<Ending>(load) } else { self.ledger.has::<Verdict>(load) }
    }

    fn compiled(&self, id: &LoadId) -> io::Result<Option<Arc<(Order, Program)>>> {
        if let Some(compiled) = self.loads.lock().iter().find(|compiled| compiled.0.id == *id) {
            return Ok(Some(compiled.clone()));
        }
        let Some(order) = self.ledger.read::<Order>(id)? else { return Ok(None) };
        let refused = |_| io::Error::new(io::ErrorKind::InvalidData, "this worker's release refuses the load's rules");
        let program = order.load.compile().map_err(refused)?;
        let mut loads = self.loads.lock();
        loads.truncate(REMEMBERED_LOADS - 1);
        loads.push_front(Arc::new((order, program)));
        Ok(loads.front().cloned())
    }

    fn say_the_unsaid(&self) -> io::Result<()> {
        let Some((task, mark, note)) = self.unsaid.lock().clone() else { return Ok(()) };
        self.ledger.mark(&task, mark, &note).map(|_| *self.unsaid.lock() = None)
    }

    fn announce(&self, Task { load, work, .. }: &Task) -> io::Result<()> {
        self.queue.announce(&encode(&Hint { load: load.clone(), work: work.clone() }))
    }
}
