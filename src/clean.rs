//! `trommel clean`.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
    process::{self, ExitCode},
};

use trommel_engine::{
    BLOCK_SIZE, Stretch,
    tidy::{Schema, Tidied, Tidier},
};
use trommel_formats::Layout;
use trommel_report::count;

use crate::{
    failure::{Failure, Outcome},
    terminal::tell,
    upload::all_cores,
};

const EXAMPLES: &str = r#"Examples:
  trommel clean -j schema.json -l log.json < dirty.csv > clean.csv
  trommel clean -j '{"columns": [{"name": "n", "column_type": "Int"}]}' -l log.json -s '\t' -i in.tsv -o out.tsv"#;

/// Clean a stream of CSV by a JSON schema, in place of csv_log_cleaner
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The schema: a path, or the JSON itself
    #[arg(short = 'j', long)]
    schema: String,
    /// Where to write the log
    #[arg(short, long, value_name = "FILE")]
    log: PathBuf,
    /// The separator of the input and the output; '\t' is a tab
    #[arg(short, long, default_value = ",", value_parser = parse_separator)]
    sep: u8,
    /// Accepted for csv_log_cleaner's sake: memory is flat whatever it says
    #[arg(short, long = "buffer_size", visible_alias = "buffer-size", value_name = "ROWS")]
    buffer_size: Option<u64>,
    /// [default: standard input]
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn parse_separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        br"\t" => Ok(b'\t'),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err("expected one ASCII character other than a quote or a line end"),
    }
}

pub fn run(args: Args) -> Outcome {
    let schema = read_schema(&args.schema)?;
    refuse_to_overwrite(&args)?;
    let source = args.input.as_ref().map_or("standard input".into(), |path| path.display().to_string());
    let input: Box<dyn Read + Send> = match &args.input {
        Some(path) => {
            Box::new(File::open(path).map_err(|error| Failure::Usage(format!("cannot read {source}: {error}")))?)
        }
        None => Box::new(io::stdin()),
    };
    let (header, layout) = Layout::of_stream(input, &char::from(args.sep).to_string())
        .map_err(|error| Failure::Unreadable(source.clone(), error))?;
    let tidier = Tidier::new(&schema, &header, args.sep).map_err(Failure::Usage)?;
    let mut log =
        Log { file: BufWriter::new(create(&args.log)?), tidier: &tidier, sum: Tidied::default(), malformed: 0 };
    let mut output: Box<dyn Write + Send> = match &args.output {
        Some(path) => Box::new(create(path)?),
        None => Box::new(io::stdout()),
    };

    log.file.write_all(b"{\n  \"malformed_rows\": [")?;
    let mut write = |tidied: Tidied| {
        match output.write_all(&tidied.bytes).and_then(|()| output.flush()) {
            // Another thread may be waiting for input that never comes, so there is no going back the usual way.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => process::exit(i32::from(log.finish().is_err())),
            written => written.and_then(|()| log.add(&tidied)),
        }
    };
    write(Tidied { bytes: tidier.csv.record(header.iter().map(String::as_str)), ..Tidied::default() })?;
    let (_, error) = Stretch::whole(&layout).read(&layout, BLOCK_SIZE, all_cores(), &tidier, write)?;
    log.finish()?;
    if log.malformed > 0 {
        tell(format_args!(
            "Left out {}; see `malformed_rows` in {}",
            count(log.malformed, "malformed row"),
            args.log.display()
        ));
    }
    error.map_or(Ok(ExitCode::SUCCESS), |error| Err(Failure::Unreadable(source, error)))
}

fn read_schema(schema: &str) -> Result<Schema, Failure> {
    let unreadable = |error| Failure::Usage(format!("cannot read the schema in {schema}: {error}"));
    let json = if schema.trim_start().starts_with('{') {
        schema.to_owned()
    } else {
        fs::read_to_string(schema).map_err(unreadable)?
    };
    serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .map_err(|error| Failure::Usage(format!("the schema is not valid: {error}")))
}

fn refuse_to_overwrite(args: &Args) -> Result<(), Failure> {
    let input = args.input.as_deref().unwrap_or(Path::new("/dev/stdin"));
    let paths = [Some(input), Some(Path::new(&args.schema)), args.output.as_deref(), Some(&args.log)];
    let files: Vec<PathBuf> =
        paths.into_iter().flatten().filter_map(|path| path.canonicalize().ok()).filter(|path| path.is_file()).collect();
    let twice =
        files.iter().enumerate().find(|(position, file)| files[..*position].contains(file)).map(|(_, file)| file);
    match twice.or(args.output.as_ref().filter(|output| **output == args.log && !output.starts_with("/dev"))) {
        Some(file) => Err(Failure::Usage(format!("{} is named twice, and would be overwritten", file.display()))),
        None => Ok(()),
    }
}

fn create(path: &Path) -> io::Result<File> {
    File::create(path)
        .map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display())))
}

/// Malformed rows are written as they come, so that any number of them takes no memory.
struct Log<'a> {
    file: BufWriter<File>,
    tidier: &'a Tidier,
    sum: Tidied,
    malformed: u64,
}

impl Log<'_> {
    fn add(&mut self, tidied: &Tidied) -> io::Result<()> {
        self.sum.add_counts(tidied);
        for row in &tidied.malformed {
            write!(self.file, "{}\n    {}", if self.malformed > 0 { "," } else { "" }, serde_json::to_string(row)?)?;
            self.malformed += 1;
        }
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        let columns = serde_json::to_string_pretty(&self.tidier.log(&self.sum))?.replace('\n', "\n  ");
        let indent = if self.malformed > 0 { "\n  " } else { "" };
        writeln!(
            self.file,
            "{indent}],\n  \"total_rows\": {},\n  \"columns_with_errors\": {columns}\n}}",
            self.sum.rows
        )?;
        self.file.flush()
    }
}
