//! `trommel cat`.

use std::{
    io::{self, Write},
    ops::ControlFlow,
    path::PathBuf,
    process::ExitCode,
};

use trommel_engine::{Omitted, Unruled, transcribe, write::Csv};
use trommel_formats::{Dataset, Error, Look};
use trommel_report::{Code, Reason, Status, join};
use trommel_rules::ReadSettings;

use crate::{
    failure::{Failure, Outcome, exit_code},
    terminal::{printable, tell},
    upload::{Opened, all_cores},
};

const EXAMPLES: &str = "\
Examples:
  trommel cat export.txt
  trommel cat book.xlsx --dataset Sheet2 --raw-header
  trommel cat orders.json --dataset items | head";

/// Print one dataset of any file as plain CSV, with nothing typed or trimmed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file, or - for standard input
    file: PathBuf,
    /// A sheet, a member or a nested list, as `inspect` names it [default: the first]
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,
    /// Keep the header as written, and print none if there is none
    #[arg(long)]
    raw_header: bool,
    #[command(flatten)]
    read: ReadSettings,
}

pub fn run(args: Args) -> Outcome {
    args.read.check().map_err(Failure::Usage)?;
    let (upload, mut names) = (Opened::new(&args.file)?, Vec::new());
    let printed = upload.datasets(&args.read, |dataset| {
        let path = join(&upload.source, &dataset.name);
        match choose(&dataset, &args, &mut names) {
            Ok(None) => ControlFlow::Continue(()),
            Ok(Some(unruled)) => ControlFlow::Break(print(unruled, &path, args.raw_header)),
            Err(error) => ControlFlow::Break(unreadable(path, error)),
        }
    })?;
    match (printed, args.dataset) {
        (Some(outcome), _) => outcome,
        (None, Some(name)) => {
            Err(Failure::Usage(format!("{} has no dataset {name:?}; it has {names:?}", upload.source)))
        }
        (None, None) => unreadable(upload.source, Error::holds_nothing()),
    }
}

/// Nothing is a faithful copy of an empty file.
fn unreadable(path: String, error: Error) -> Outcome {
    if error.code != Code::Empty {
        return Err(Failure::Unreadable(path, error));
    }
    tell(printable(&format!("{path}: there is nothing in it to print")));
    Ok(ExitCode::SUCCESS)
}

/// The dataset that is asked for, if it is this one or in it. Those that are not are added to `names`.
fn choose(dataset: &Dataset, args: &Args, names: &mut Vec<String>) -> Result<Option<Unruled>, Error> {
    if args.dataset.as_ref().is_some_and(|wanted| !wanted.starts_with(&dataset.name)) {
        names.push(dataset.name.clone());
        return Ok(None);
    }
    let is_wanted = |name: &String| args.dataset.as_ref().is_none_or(|wanted| wanted == name);
    let look = if dataset.look() == Look::Usual && args.dataset.as_ref().is_some_and(|wanted| *wanted != dataset.name) {
        Look::Thorough
    } else {
        dataset.look()
    };
    let dataset = &dataset.with_look(look);
    for records in Unruled::selections(dataset, &args.read)? {
        let name = join(&dataset.name, records.as_deref().unwrap_or_default());
        if !is_wanted(&name) {
            names.push(name);
            continue;
        }
        // The header comes first, so every column must be known before anything is printed.
        let unruled = Unruled::open(dataset, &args.read, records.as_ref())?;
        let trial = || {
            transcribe(&unruled.layout, all_cores(), &mut io::sink(), drop)
                .is_ok_and(|read| read.is_err_and(|error| error.wants_thorough_look()))
        };
        return match dataset.may_hide_columns() && trial() {
            true => Unruled::open(&dataset.with_look(Look::Thorough), &args.read, records.as_ref()).map(Some),
            false => Ok(Some(unruled)),
        };
    }
    Ok(None)
}

fn print(Unruled { header, mut layout, .. }: Unruled, path: &str, raw_header: bool) -> Outcome {
    let note = |line: u64, what: &str, text: &str| {
        tell(printable(&format!(
            "{path}: line {line}: left out {what}: {}",
            text.chars().take(200).collect::<String>()
        )))
    };
    layout.preamble.titles.iter().for_each(|(line, text)| note(*line, "a title", text));
    layout.preamble.rejects.iter().for_each(|(line, _, text)| note(*line, "a full row above the header", text));
    layout.keep_any_width();
    let (mut out, mut status) = (io::stdout(), Status::Ok);
    let headings = if raw_header { header.written() } else { header.names() };
    out.write_all(&Csv::new(b',', std::iter::empty()).record(headings.iter().map(String::as_str)))?;
    let omit = |Omitted { line, reason, text }| match reason {
        Reason::Footnote => note(line, "a footnote", &text),
        _ => {
            note(line, reason.advice(), &text);
            status = if reason == Reason::BadEncoding { Status::Held } else { status };
        }
    };
    transcribe(&layout, all_cores(), &mut out, omit)?.map_err(|error| Failure::Unreadable(path.into(), error))?;
    out.flush()?;
    Ok(exit_code(status))
}
