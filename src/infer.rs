//! `trommel infer`.

use std::{
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use trommel_engine::{
    infer::{Draft, Survey},
    ordered,
};
use trommel_report::Status;
use trommel_rules::ReadSettings;
use trommel_transport::Anywhere;
use trommel_worker::{Asked, Inputs, SMALL_UPLOAD, Upload, early};

use crate::{
    failure::{Failure, Outcome, exit_code},
    inputs::find_uploads,
    terminal::{printable, tell},
    upload::all_cores,
};

const EXAMPLES: &str = "\
Examples:
  trommel infer incoming/ > rules.yaml
  trommel infer export.csv --encoding windows-1252 --date-order dmy";

/// Print rules that would load these files without losing a cell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files, folders to search, s3:// objects or prefixes, and postgres://…?table=NAME
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    read: ReadSettings,
}

pub fn run(args: Args) -> Outcome {
    args.read.check().map_err(Failure::Usage)?;
    let inputs = find_uploads(&args.inputs, &|_| false)?;
    if inputs.uploads.is_empty() {
        return Err(Failure::Usage("there is nothing to read: the inputs hold no file that is not hidden".into()));
    }
    let draft = draft(&inputs.uploads, &args.read, all_cores())?;
    io::stdout().write_all(draft.to_yaml(&args.read).as_bytes())?;
    let warnings = draft.warnings();
    warnings.iter().filter(|(status, _)| *status == Status::Held).for_each(|(_, warning)| tell(printable(warning)));
    Ok(exit_code(warnings.iter().map(|(status, _)| *status).max().unwrap_or_default()))
}

/// Small uploads are read side by side, and large ones each on all threads.
pub fn draft(uploads: &[Upload], read: &ReadSettings, threads: usize) -> io::Result<Draft> {
    let is_small = |upload: &Upload| upload.object.size <= SMALL_UPLOAD;
    let (mut draft, inputs) = (Draft::default(), Inputs::new(Arc::new(Anywhere), Arc::new(drop)));
    for run in uploads.chunk_by(|a, b| is_small(a) && is_small(b)) {
        let outer = threads.min(run.len());
        let mut run = early(run.iter().map(|upload| (upload, inputs.ask(&upload.object))), 1);
        let survey = |(upload, content): (&Upload, Asked)| {
            Survey::of(&upload.source, content(), read, if is_small(upload) { 1 } else { threads })
        };
        let add = |survey| {
            draft.add(survey);
            inputs.check()
        };
        ordered(outer, || Ok(run.next()), survey, add)?;
    }
    Ok(draft)
}
