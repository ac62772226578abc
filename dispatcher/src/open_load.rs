//! One open load: which of its jobs are wanted, which are out, and what became of them.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    io, mem,
};

use tracing::warn;
use trommel_transport::{Depth, Queue};
use trommel_worker::{
    Job, State,
    fleet::{Ending, Ledger, Mark, Order, Outcome, Seal, Task, Verdict, Work, crash_point, encode},
    for_each_request,
};

use crate::{
    LoadStatus, Progress,
    metrics::METRICS,
    watch::{Finding, STRIKES, Watch},
};

/// What one pass over the loads has to work with.
pub struct Pass<'a> {
    pub ledger: &'a Ledger,
    pub queue: &'a dyn Queue,
    pub beat_millis: u64,
    /// The most jobs of one load that are out at once, so that another load's never wait behind more.
    pub window: usize,
    /// Whether to look at everything, rather than only where hints point.
    pub is_round: bool,
    /// Known in a round, if the broker answers.
    pub depth: Option<Depth>,
}

pub struct OpenLoad {
    pub order: Order,
    state: State,
    is_committed: bool,
    /// Wanted, but not yet out.
    backlog: VecDeque<Work>,
    /// By name.
    out: BTreeMap<String, (Work, Watch)>,
    hinted: Vec<Work>,
    /// Whether the load's own records may have changed.
    is_suspect: bool,
    /// Whether results may be missing from `state` that no watch will find.
    is_behind: bool,
    /// Results since the backlog was worked out, if it has been.
    fresh: Option<usize>,
    pub progress: Progress,
}

impl OpenLoad {
    pub fn new(order: Order) -> Self {
        Self {
            order,
            state: State::default(),
            is_committed: false,
            backlog: VecDeque::new(),
            out: BTreeMap::new(),
            hinted: Vec::new(),
            is_suspect: true,
            is_behind: true,
            fresh: None,
            progress: Progress::default(),
        }
    }

    pub fn status(&self) -> LoadStatus {
        LoadStatus::running(&self.order, self.progress.clone())
    }

    pub fn hear(&mut self, work: Option<Work>) {
        self.is_suspect |= matches!(work, None | Some(Work::Reduce));
        self.hinted.extend(work);
    }

    pub fn forgive(&mut self) {
        self.out.values_mut().for_each(|(_, watch)| watch.forgive());
    }

    /// Takes in what has happened, and queues what follows from it.
    pub fn advance(&mut self, pass: &Pass<'_>) -> io::Result<Option<Ending>> {
        if (mem::take(&mut self.is_suspect) || pass.is_round)
            && let Some(ending) = self.read_records(pass.ledger)?
        {
            return Ok(Some(ending));
        }
        let mut unsettled = self.collect(pass.ledger)?;
        if pass.is_round {
            unsettled = self.out.values().map(|(work, _)| work.clone()).collect();
        }
        if let Some(ending) = self.inspect(pass, &unsettled)? {
            return Ok(Some(ending));
        }
        self.collect(pass.ledger)?;
        if self.is_behind {
            (self.state, self.progress.jobs_done) = pass.ledger.state(&self.order.id)?;
            (self.is_behind, self.fresh) = (false, None);
        }
        self.plan(pass.window);
        self.publish(pass).map(|()| None)
    }

    fn read_records(&mut self, ledger: &Ledger) -> io::Result<Option<Ending>> {
        let ending = ledger.read(&self.order.id)?;
        if ending.is_some() || self.is_committed {
            return Ok(ending);
        }
        match ledger.read::<Verdict>(&self.order.id)?.map(|verdict| verdict.outcome()) {
            Some(Some(outcome)) => return ledger.end(&self.order, outcome).map(Some),
            Some(None) => (self.is_committed, self.fresh) = (true, None),
            None => {}
        }
        Ok(None)
    }

    /// Reads the results that hints point to, and returns the work that has none.
    fn collect(&mut self, ledger: &Ledger) -> io::Result<Vec<Work>> {
        let (hinted, mut unsettled) = (mem::take(&mut self.hinted), Vec::new());
        let results = for_each_request(&*ledger.store, &hinted, |work| match work {
            Work::Job(job) => ledger.result(&self.order.id, job),
            Work::Reduce => Ok(None),
        })?;
        for (work, result) in hinted.into_iter().zip(results) {
            let Some(result) = result else {
                unsettled.push(work);
                continue;
            };
            self.state.record(result);
            // Another dispatcher may have queued it first.
            let waiting =
                |backlog: &mut VecDeque<Work>| backlog.remove(backlog.iter().position(|other| *other == work)?);
            let was_wanted = self.out.remove(&work.to_string()).is_some() || waiting(&mut self.backlog).is_some();
            self.progress.jobs_done += usize::from(was_wanted);
            (self.progress.trouble, self.fresh) = (None, self.fresh.map(|fresh| fresh + 1));
        }
        Ok(unsettled)
    }

    /// Looks at the marks of work that is out.
    fn inspect(&mut self, pass: &Pass<'_>, works: &[Work]) -> io::Result<Option<Ending>> {
        let (ledger, id) = (pass.ledger, self.order.id.clone());
        for (work, trace) in works.iter().zip(for_each_request(&*ledger.store, works, |work| ledger.trace(&id, work))?)
        {
            let Some((_, watch)) = self.out.get_mut(&work.to_string()) else { continue };
            if trace.has_result {
                self.hinted.push(work.clone());
                continue;
            }
            let (end, is_last) = match watch.observe(&trace, pass.depth) {
                Finding::Nothing => continue,
                Finding::Lost => {
                    METRICS.requeued_jobs.with_label_values(&["lost"]).inc();
                    continue;
                }
                Finding::Over { end, is_last } => (end, is_last),
            };
            let task = Task { load: id.clone(), work: work.clone(), attempt: watch.attempt, beat_millis: 0 };
            let note = end.map(|mark| ledger.note(&task, mark)).transpose()?;
            let cause = note.as_deref().unwrap_or("its worker died");
            warn!(load = %id, job = %work, attempt = task.attempt, cause, is_last, "an attempt came to nothing");
            self.progress.trouble = Some(format!("{} job: {cause}", work.kind()));
            match (is_last, work, note) {
                (false, ..) => {}
                (true, Work::Job(job), None) => {
                    self.give_up(ledger, job)?;
                    continue;
                }
                (true, _, note) => {
                    let cause = note.unwrap_or_else(|| format!("the reduce job killed its worker {STRIKES} times"));
                    ledger.dead_letters().keep_job(&id, work, &cause)?;
                    if let Some(outcome) = self.fail(ledger, work, cause)? {
                        crash_point("dispatch.failed", &id);
                        return ledger.end(&self.order, outcome).map(Some);
                    }
                }
            }
            let reason = match end {
                None => "died",
                Some(Mark::Returned) => "returned",
                Some(_) => "failed",
            };
            METRICS.requeued_jobs.with_label_values(&[reason]).inc();
            self.out.insert(work.to_string(), (work.clone(), Watch::new(task.attempt.saturating_add(1))));
            // A reducer gives up if it sees results that call for more jobs.
            self.is_behind |= *work == Work::Reduce && end == Some(Mark::Returned) && !self.is_committed;
        }
        Ok(None)
    }

    fn give_up(&mut self, ledger: &Ledger, job: &Job) -> io::Result<()> {
        let cause = format!("reading it killed a worker {STRIKES} times; a worker may need more memory");
        ledger.dead_letters().keep_job(&self.order.id, &Work::Job(job.clone()), &cause)?;
        ledger.offer(&self.order.id, job, &job.given_up(&self.order.load, &cause))?;
        crash_point("dispatch.given-up", &self.order.id);
        self.hinted.push(Work::Job(job.clone()));
        Ok(())
    }

    /// How the load ends, unless it is too far along to fail.
    fn fail(&self, ledger: &Ledger, work: &Work, cause: String) -> io::Result<Option<Outcome>> {
        let outcome = ledger.settle(&self.order.id, Verdict::Failed(cause.clone()))?.outcome();
        if outcome.is_some() || *work != Work::Reduce {
            return Ok(outcome);
        }
        match ledger.settle(&self.order.id, Seal::Broken(cause))? {
            Seal::Broken(error) => Ok(Some(Outcome::Failed { error })),
            Seal::Whole => Ok(None),
        }
    }

    fn plan(&mut self, window: usize) {
        // Working out what is wanted costs as much as the load has chunks, so a long backlog is drawn on for a while.
        if self.fresh.is_none_or(|fresh| 4 * fresh > self.backlog.len()) {
            let jobs = if self.is_committed { Vec::new() } else { self.state.next_jobs(&self.order.load) };
            let wanted = if jobs.is_empty() { vec![Work::Reduce] } else { jobs.into_iter().map(Work::Job).collect() };
            let mut out: HashMap<Work, Watch> = mem::take(&mut self.out).into_values().collect();
            self.backlog.clear();
            for work in wanted {
                match out.remove(&work) {
                    Some(watch) => _ = self.out.insert(work.to_string(), (work, watch)),
                    None => self.backlog.push_back(work),
                }
            }
            self.fresh = Some(0);
        }
        while self.out.len() < window
            && let Some(work) = self.backlog.pop_front()
        {
            self.out.insert(work.to_string(), (work, Watch::new(1)));
        }
        self.progress.jobs_left = self.out.len() + self.backlog.len();
    }

    fn publish(&mut self, pass: &Pass<'_>) -> io::Result<()> {
        for (work, watch) in self.out.values_mut().filter(|(_, watch)| watch.is_due) {
            let (load, beat_millis) = (self.order.id.clone(), pass.beat_millis);
            crash_point("dispatch.queueing", &work);
            pass.queue.publish(&encode(&Task { load, work: work.clone(), attempt: watch.attempt, beat_millis }))?;
            crash_point("dispatch.queued", &work);
            watch.is_due = false;
        }
        Ok(())
    }
}
