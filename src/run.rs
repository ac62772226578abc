//! `trommel run`.

use std::{mem, num::NonZero, path::PathBuf, sync::Arc};

use chrono::Utc;
use trommel_engine::write::OutputFormat;
use trommel_rules::{ReadSettings, RulesFile};
use trommel_transport::{Anywhere, fingerprint};
use trommel_worker::{Load, Options, Worker, run_here};

use crate::{
    destination::Destination,
    failure::{EXIT_STATUS, Failure, Outcome, exit_code},
    infer::draft,
    inputs::{find_uploads, is_url},
    rules::read_rules,
    size::parse_size,
    summary,
    terminal::progress_bar,
    upload::all_cores,
};

const EXAMPLES: &str = "\
Examples:
  trommel run incoming/ --rules rules.yaml --out clean/
  trommel run export.xlsx --out clean/
  trommel run big.csv --rules rules.yaml --out clean/ --format parquet --part-size 256MiB
  trommel run s3://acme/incoming/ --rules rules.yaml --out s3://acme/clean/
  trommel run export.csv --rules rules.yaml --out trial/ --dry-run --encoding windows-1252";

/// Load files into tables on this machine
#[derive(clap::Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{EXIT_STATUS}"))]
pub struct Args {
    /// Files, folders to search, s3:// objects or prefixes, and postgres://…?table=NAME
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder or s3:// prefix for the tables, the logs and the report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The rules: a file, or a folder of them [default: those that `infer` would print]
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    #[command(flatten)]
    flags: LoadFlags,
    /// [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u16>>,
    /// Write the report and the logs, but no table
    #[arg(long)]
    dry_run: bool,
    /// Replace the load that the folder holds, once the new one is ready
    #[arg(long)]
    overwrite: bool,
    /// What the load_id column says [default: a digest of the rules and the inputs' names, sizes and times]
    #[arg(long)]
    id: Option<String>,
    /// Say only what was held
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    read: ReadSettings,
}

/// The flags that `submit` has too.
#[derive(clap::Args)]
pub struct LoadFlags {
    /// csv, parquet or jsonl
    #[arg(long, default_value_t)]
    pub format: OutputFormat,
    /// Cut uploads into chunks of this size [default: none for `run`, 64MiB on the fleet]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub chunk_size: Option<u64>,
    /// Write each table as a folder of files of about this size
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub part_size: Option<u64>,
    /// Hold any dataset with a warning, and write no table if any is held
    #[arg(long)]
    pub strict: bool,
}

pub fn run(args: Args) -> Outcome {
    let Args { flags: LoadFlags { format, chunk_size, part_size, strict }, dry_run, .. } = args;
    args.read.check().map_err(Failure::Usage)?;
    let given_rules = args.rules.as_deref().map(read_rules).transpose()?;
    let mut load = Load {
        id: String::new(),
        started: Utc::now(),
        rules: given_rules.unwrap_or_default(),
        flags: args.read,
        uploads: Vec::new(),
        options: Options { format, chunk_size, part_size, strict, dry_run, ..Options::default() },
    };
    let given_program = args.rules.is_some().then(|| load.compile()).transpose()?;
    if let Some(missing) = args.inputs.iter().find(|input| !is_url(input) && !input.exists()) {
        return Err(Failure::Usage(format!("there is no file or folder {}", missing.display())));
    }
    let destination = Destination::claim(&args.out, args.overwrite, dry_run)?;
    let rules_path = args.rules.and_then(|path| path.canonicalize().ok());
    let mut inputs = find_uploads(&args.inputs, &|path| destination.owns(path) || Some(path) == rules_path.as_deref())?;
    load.uploads = mem::take(&mut inputs.uploads);
    let is_ignored = |source: &str| given_program.as_ref().is_some_and(|program| program.rules.ignores(source));
    if load.uploads.iter().all(|upload| is_ignored(&upload.source)) {
        return Err(Failure::Usage(
            "there is nothing to load: the inputs hold no file that is not hidden or ignored".into(),
        ));
    }
    let threads = threads_or_cores(args.threads);
    let (program, unreadable) = match given_program {
        Some(program) => (program, Vec::new()),
        None => {
            let draft = draft(&load.uploads, &load.flags, threads)?;
            load.rules = vec![RulesFile { name: "the inferred rules".into(), text: draft.to_yaml(&load.flags) }];
            (load.compile()?, draft.unreadable)
        }
    };
    load.id = args.id.unwrap_or_else(|| digest(&load));
    let tables = program.rules.tables.iter().filter(|_| !dry_run).map(|table| load.options.path(&table.name, 0));
    destination.check(&load, tables.collect::<Vec<_>>().iter().map(String::as_str))?;

    let bar = progress_bar(load.uploads.iter().map(|upload| upload.object.size).sum(), args.quiet);
    let progress = Arc::new(move |bytes| bar.inc(bytes));
    let mut worker = Worker::new(&load, &program, Arc::new(Anywhere), threads, progress);
    worker.unreadable.extend(unreadable);
    let manifest = run_here(worker, &destination.scratch())?;
    destination.commit(&load, &manifest)?;
    summary::print(&manifest.report, &args.out.display().to_string(), args.quiet);
    let status = manifest.report.status;
    // Freeing the reports of thousands of datasets one by one would take a twentieth of their load.
    mem::forget(manifest);
    Ok(exit_code(status))
}

/// The same inputs under the same rules are the same load, so running it again gives the same bytes.
fn digest(load: &Load) -> String {
    let rules = load.rules.iter().map(|file| file.text.clone());
    let uploads = load.uploads.iter().map(|upload| format!("\0{}\0{}", upload.source, upload.object.version));
    fingerprint(rules.chain(uploads).collect::<String>())[..16].into()
}

pub fn threads_or_cores(threads: Option<NonZero<u16>>) -> usize {
    threads.map_or_else(all_cores, |threads| threads.get().into())
}
