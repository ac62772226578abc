//! Someone who submits a load, may cancel or retry it, asks again when in doubt, and in the end checks the outcome.

use trommel_dispatcher::{Desk, Input, Refusal, Retry, Stage, Submission};
use trommel_engine::write::OutputFormat;
use trommel_report::{DatasetReport, Report, Status};
use trommel_transport::{Memory, ObjectStore};
use trommel_worker::fleet::{Ending, LoadId, Order, Outcome};

use crate::{
    workload,
    world::{World, at},
};

pub struct Client {
    id: LoadId,
    submission: Submission,
    is_accepted: bool,
    wants_to_cancel: bool,
    /// What it was told when it did.
    was_cancelled: Option<bool>,
    retries_to_ask_for: u8,
    retry: Option<LoadId>,
}

impl Client {
    pub fn new(number: usize) -> Self {
        let id: LoadId = format!("load-{number}").parse().unwrap();
        let submission = Submission {
            id: Some(id.clone()),
            inputs: vec![Input { url: at(&format!("in/{id}")).to_string(), name: None }],
            out: at(&format!("out/{id}")).to_string(),
            rules: workload::rules(),
            format: fastrand::choice([OutputFormat::Csv, OutputFormat::Jsonl, OutputFormat::Parquet]).unwrap(),
            chunk_size: Some(fastrand::u64(150..700)),
            strict: fastrand::u8(..10) == 0,
            ..Submission::default()
        };
        let wants_to_cancel = fastrand::u8(..4) == 0;
        Self {
            id,
            submission,
            is_accepted: false,
            wants_to_cancel,
            was_cancelled: None,
            retries_to_ask_for: 2,
            retry: None,
        }
    }

    pub fn upload(&self, memory: &Memory) {
        for file in 0..fastrand::usize(1..=4) {
            memory.create(&at(&format!("in/{}/{file}.csv", self.id)), workload::upload().as_bytes()).unwrap();
        }
    }

    pub fn is_done(&self) -> bool {
        self.is_accepted && !self.wants_to_cancel && self.retries_to_ask_for == 0
    }

    pub fn step(&mut self, desk: &Desk) {
        match self.ask(desk) {
            Ok(()) | Err(Refusal::Store(_)) => {}
            Err(refusal) => panic!("refused: {refusal}"),
        }
    }

    fn ask(&mut self, desk: &Desk) -> Result<(), Refusal> {
        if !self.is_accepted {
            desk.submit(self.submission.clone())?;
            self.is_accepted = true;
        } else if self.wants_to_cancel {
            if fastrand::u8(..6) == 0 {
                self.was_cancelled = match desk.cancel(&self.id) {
                    Err(Refusal::Conflict(_)) => Some(false),
                    answer => answer.map(|_| Some(true))?,
                };
                self.wants_to_cancel = false;
            }
        } else if self.retries_to_ask_for > 0 {
            match desk.status(&self.id)?.stage {
                Stage::Running(_) => return Ok(()),
                Stage::Ended(Outcome::Done { held: 0, .. }) => {}
                Stage::Ended(_) => {
                    let retry = desk.retry(&self.id, Retry::default(), Default::default())?.id;
                    assert_eq!(*self.retry.get_or_insert(retry.clone()), retry);
                }
            }
            self.retries_to_ask_for -= 1;
        }
        Ok(())
    }

    pub fn audit(&self, world: &World) {
        let report = audit(world, &self.id, self.was_cancelled == Some(true));
        if self.was_cancelled == Some(false) {
            world.note("cancelled too late");
        }
        let Some(retry) = &self.retry else { return };
        world.note("retried");
        audit(world, retry, false);
        let sources = |id| {
            let uploads = world.ledger().read::<Order>(id).unwrap().unwrap().load.uploads;
            uploads.into_iter().map(|upload| upload.source).collect::<Vec<_>>()
        };
        let has_loaded = |source: &String| {
            let mut datasets = report.iter().filter(|_| !self.submission.strict).flat_map(|report| &report.datasets);
            datasets.any(|dataset| dataset.source == *source && dataset.status != Status::Held)
        };
        let left: Vec<String> = sources(&self.id).into_iter().filter(|source| !has_loaded(source)).collect();
        assert_eq!(sources(retry), left);
    }
}

/// Returns the load's report, if it has one.
fn audit(world: &World, id: &LoadId, was_cancelled: bool) -> Option<Report> {
    let Order { out, mut load, .. } = world.ledger().read(id).unwrap().unwrap();
    let Ending { outcome, .. } = world.ledger().read(id).unwrap().unwrap();
    let mut files = workload::files(&world.memory, &out);
    match outcome {
        Outcome::Done { .. } => assert!(!was_cancelled),
        Outcome::Cancelled => {
            assert!(was_cancelled && files.is_empty());
            world.note("cancelled");
            return None;
        }
        Outcome::Failed { error } => {
            assert!(world.may_give_up() && error.contains("killed its worker") && !files.contains_key("report.json"));
            world.note("failed");
            return None;
        }
    }
    let report: Report = serde_json::from_slice(&world.memory.get(&out.join("report.json")).unwrap().unwrap()).unwrap();
    if report.timing.repairs > 0 {
        world.note("repaired");
    }
    let is_given_up =
        |dataset: &&DatasetReport| dataset.problems.iter().any(|problem| problem.message.contains("killed"));
    let given_up: Vec<&String> = report.datasets.iter().filter(is_given_up).map(|dataset| &dataset.source).collect();
    // Row groups follow the chunks and the batches, and in text nothing does.
    let is_text = load.options.format != OutputFormat::Parquet;
    load.options.chunk_size.take_if(|_| is_text);
    load.uploads.retain(|upload| !given_up.contains(&&upload.source));
    load.options.part_size = world.is_cramped.then_some(16 << 30);
    let mut expected = workload::run_alone(&world.memory, &load);
    if world.may_give_up() && (!given_up.is_empty() || !is_text) {
        let is_comparable = |name: &String| name.starts_with("orders") && is_text && !load.options.strict;
        files.retain(|name, _| is_comparable(name) || name == "losses.jsonl");
        expected.retain(|name, _| is_comparable(name) || name == "losses.jsonl");
        world.note(if given_up.is_empty() { "exact in its losses" } else { "given up" });
    } else {
        assert!(given_up.is_empty());
        world.note("exact");
    }
    assert!(files == expected, "{id} is not what one machine makes");
    Some(report)
}
