use std::{collections::HashMap, io, sync::Arc};

use trommel_engine::{Plan, Program};
use trommel_formats::{Dataset, Error};
use trommel_report::DatasetReport;
use trommel_transport::Store;

use crate::{Inputs, Job, JobResult, Load, Scratch, Upload};

/// Told of each run of input bytes that is read. Some are read twice.
pub type Progress = Arc<dyn Fn(u64) + Send + Sync>;

/// Does one load's jobs, one at a time, each on all of its threads.
pub struct Worker<'a> {
    pub(crate) load: &'a Load,
    pub(crate) program: &'a Program,
    pub(crate) inputs: Inputs,
    pub(crate) threads: usize,
    /// By path, why a dataset got none of the rules, if those were inferred. That is the cause to hold it for.
    pub unreadable: HashMap<String, Error>,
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
        Self {
            load,
            program,
            inputs: Inputs::new(store, progress),
            threads,
            unreadable: HashMap::new(),
            last_plan: None,
        }
    }

    /// An error is the store's. Bad data is a result.
    pub fn work(&mut self, job: &Job, scratch: &mut Scratch) -> io::Result<JobResult> {
        let result = match job {
            Job::Open { uploads } => self.open(uploads.clone(), scratch).map(JobResult::Opened),
            Job::Uncut { upload } => self.open_whole(*upload..upload + 1, scratch).map(JobResult::Uncut),
            Job::Chunk(job) => self.chunk(job, scratch).map(Box::new).map(JobResult::Chunk),
        };
        self.inputs.check().and(result)
    }

    /// The plan of an upload that is one dataset of lines, and so can be cut. If it is not, gives its report, if any.
    pub(crate) fn plan_lines(
        &self,
        Upload { source, object, .. }: &Upload,
    ) -> Result<Plan<'a>, Option<Box<DatasetReport>>> {
        let unread = |error: Error| Some(Box::new(DatasetReport::unread(source, "", error.into())));
        let dataset =
            Dataset::of_lines(self.inputs.stored(object), &self.program.rules.read).map_err(unread)?.ok_or(None)?;
        match <[_; 1]>::try_from(self.program.plan_as_seen(source, &dataset, &self.load.id)) {
            Ok([planned]) => planned.map_err(Some),
            Err(_) => Err(None),
        }
    }
}
