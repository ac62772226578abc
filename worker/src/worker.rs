use std::{io, sync::Arc};

use trommel_engine::{Origin, Plan, Program, match_dataset};
use trommel_formats::Content;
use trommel_report::DatasetReport;
use trommel_transport::Store;

use crate::{Job, JobResult, Load, Scratch, input::Inputs};

/// Told of each run of input bytes that is read. Some are read twice.
pub type Progress = Arc<dyn Fn(u64) + Send + Sync>;

/// Does one load's jobs, one at a time, each on all of its threads.
pub struct Worker<'a> {
    pub(crate) load: &'a Load,
    pub(crate) program: &'a Program,
    pub(crate) inputs: Inputs,
    pub(crate) threads: usize,
    /// The last chunk's upload and plan. A plan is not stored: any worker finds the same one from the same bytes.
    pub(crate) last_plan: Option<(usize, Plan<'a>)>,
}

impl<'a> Worker<'a> {
    pub fn new(
        load: &'a Load,
        program: &'a Program,
        store: Arc<dyn Store>,
        threads: usize,
        progress: Progress,
    ) -> Self {
        Self { load, program, inputs: Inputs::new(store, progress), threads, last_plan: None }
    }

    /// An error is the store's. Bad data is a result.
    pub fn work(&mut self, job: &Job, scratch: &mut Scratch) -> io::Result<JobResult> {
        let result = match job {
            Job::Open { uploads } => self.open(uploads.clone(), scratch).map(JobResult::Opened),
            Job::Chunk(job) => self.chunk(job, scratch).map(JobResult::Chunk),
        };
        self.inputs.check().and(result)
    }

    /// On failure, gives the report of the held dataset.
    pub(crate) fn plan(
        &self,
        source: &str,
        dataset: &str,
        content: &Arc<dyn Content>,
    ) -> Result<Plan<'a>, Box<DatasetReport>> {
        let found = match_dataset(&self.program.rules, source, dataset, content)?;
        let plan = Plan::new(self.program, Origin { source, dataset, load_id: &self.load.id }, found);
        plan.map_err(|error| Box::new(DatasetReport::unread(source, dataset, error.into())))
    }
}
