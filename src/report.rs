//! `trommel report`.

use std::{
    collections::HashMap,
    fs,
    io::{self, BufReader, IsTerminal, Read, Write},
    path::PathBuf,
    process::ExitCode,
};

use serde::Deserialize;
use trommel_report::{
    DatasetReport, Report, Spread,
    page::{Page, Sources},
};
use trommel_transport::{Anywhere, Location, ObjectStore, S3, Store};

use crate::{
    failure::{Failure, Outcome},
    inputs::s3_url,
};

const EXAMPLES: &str = "\
Examples:
  trommel report clean/ --source 'acme/*' --out for-acme.html
  trommel report s3://acme/clean/monday --source 'nordlicht/*' --source 'nl-*.csv' > for-nordlicht.html
  trommel report clean/ > everything.html";

/// Make a load's report page for one partner, with nothing of anyone else's
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The folder or s3:// prefix that holds the load
    dir: PathBuf,
    /// The partner's files: a glob on uploads' paths, or `UPLOAD/GLOB` for some of one's datasets. May be repeated [default: the whole load]
    #[arg(long, value_name = "GLOB")]
    source: Vec<Sources>,
    /// Where to write the page [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(Args { dir, source, out }: Args) -> Outcome {
    if out.is_none() && io::stdout().is_terminal() {
        return Err(Failure::Usage("the page is HTML; name a file for it with `--out`, or redirect it".into()));
    }
    let root = s3_url(&dir)?.unwrap_or_else(|| dir.into());
    let mut report = read_report(&root)?;
    restore_spreads(&root, &mut report)?;
    let page = if source.is_empty() { Some(Page::of(&report)) } else { Page::for_partner(&report, &source) };
    let Some(page) = page else {
        let example = report.datasets.first().map(DatasetReport::path).unwrap_or_default();
        return Err(Failure::Usage(format!("`--source` matches none of the load's paths, such as {example:?}")));
    };
    match out {
        Some(path) => fs::write(&path, page.to_html())
            .map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display())))?,
        None => io::stdout().write_all(page.to_html().as_bytes())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn read_report(root: &Location) -> Result<Report, Failure> {
    let file = root.join(Report::FILE);
    let json = if file.is_s3() {
        S3.get(&file)?.ok_or_else(|| io::ErrorKind::NotFound.into())
    } else {
        fs::read(file.as_path())
    };
    let json = json.map_err(|error| Failure::Usage(format!("{root} holds no load: cannot read {file}: {error}")))?;
    serde_json::from_slice(&json).map_err(|error| Failure::Usage(format!("{file} is not a load's report: {error}")))
}

/// A report need not have `spread`. Then the logs say where the loss lies.
fn restore_spreads(root: &Location, report: &mut Report) -> io::Result<()> {
    #[derive(Deserialize)]
    struct Entry {
        source: String,
        dataset: String,
        line: u64,
    }

    if report.datasets.iter().any(|dataset| dataset.spread.is_some()) {
        return Ok(());
    }
    let mut spreads: HashMap<(String, String), Spread> = HashMap::new();
    for (log, add) in [(Report::REJECTS, Spread::add_rejected as fn(&mut _, _)), (Report::LOSSES, Spread::add_invalid)]
    {
        let Some(file) = report.files.iter().find(|file| file.path == log && file.bytes > 0) else { continue };
        let location = root.join(log);
        let unreadable = |error: io::Error| io::Error::new(error.kind(), format!("cannot read {location}: {error}"));
        let entries: Box<dyn Read> = Anywhere.read(&location, None, 0..file.bytes, 0).map_err(unreadable)?;
        for entry in serde_json::Deserializer::from_reader(BufReader::new(entries)).into_iter() {
            let Entry { source, dataset, line } = entry.map_err(|error| unreadable(error.into()))?;
            add(spreads.entry((source, dataset)).or_default(), line);
        }
    }
    for dataset in &mut report.datasets {
        dataset.spread = spreads.remove(&(dataset.source.clone(), dataset.dataset.clone()));
        // It has at least a line for each record, which is all that is known of its length.
        dataset.spread.iter_mut().for_each(|spread| spread.reach(dataset.records));
    }
    Ok(())
}
