//! `trommel submit`.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use trommel_dispatcher::{Input, Submission};
use trommel_rules::{ReadSettings, Rules};
use trommel_transport::{Folder, Location, Object, ObjectStore, S3, Store, fingerprint};
use trommel_worker::{
    Upload,
    fleet::{LoadId, encode},
    for_each_request,
};

use super::{client::Address, wait::Waiting};
use crate::{
    failure::{EXIT_STATUS, Failure, Outcome},
    inputs::{find_uploads, s3_url},
    rules::read_rules,
    run::LoadFlags,
};

const EXAMPLES: &str = "\
Examples:
  trommel submit s3://acme/incoming/ --rules rules.yaml --out s3://acme/clean/monday --wait
  trommel submit big.csv --rules rules.yaml --out s3://acme/clean/big --format parquet --id big";

/// Start a load on the fleet, and print its id
#[derive(clap::Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{EXIT_STATUS}"))]
pub struct Args {
    /// s3:// objects and prefixes; or local files, folders and postgres://…?table=NAME, which are uploaded first
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// An empty prefix for the tables, the logs and the report
    #[arg(long, value_name = "s3://PREFIX", value_parser = Location::s3)]
    out: Location,
    /// The rules: a file, or a folder of them
    #[arg(long, value_name = "FILE")]
    rules: PathBuf,
    #[command(flatten)]
    flags: LoadFlags,
    /// The load's name. Submitting the same again gives the same load [default: the time and a random suffix]
    #[arg(long)]
    id: Option<LoadId>,
    /// Where local files are uploaded to [default: OUT-uploads]
    #[arg(long, value_name = "s3://PREFIX", env = "TROMMEL_STAGE", value_parser = Location::s3)]
    stage: Option<Location>,
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    address: Address,
    #[command(flatten)]
    read: ReadSettings,
}

pub fn run(args: Args) -> Outcome {
    let Args { id, flags: LoadFlags { format, chunk_size, part_size, strict }, read, .. } = args;
    let (client, rules, out) = (args.address.connect()?, read_rules(&args.rules)?, args.out.to_string());
    read.check().map_err(Failure::Usage)?;
    let parsed = Rules::parse(&rules, &read)?;
    let rules_path = args.rules.canonicalize().ok();
    let mut inputs = Vec::new();
    for run in args.inputs.chunk_by(|a, b| !a.starts_with("s3://") && !b.starts_with("s3://")) {
        match s3_url(&run[0])? {
            Some(url) => inputs.push(Input { url: url.to_string(), name: None }),
            None => {
                let stage = args.stage.clone().map_or_else(|| beside(&out), Ok)?;
                let local = find_uploads(run, &|path: &Path| Some(path) == rules_path.as_deref())?;
                inputs.extend(for_each_request(&S3, &local.uploads, |upload| staged(upload, &parsed, &stage))?);
            }
        }
    }
    let submission = Submission { id, inputs, out, rules, read, format, chunk_size, part_size, strict };
    args.waiting.follow(&client, client.post("loads", &submission)?)
}

fn beside(out: &str) -> Result<Location, Failure> {
    let out = out.trim_end_matches('/');
    // Beside a bucket is another bucket, which could be anyone's.
    if out.matches('/').count() < 3 {
        return Err(Failure::Usage(format!("{out} is a whole bucket, so `--stage` must say where local files go")));
    }
    Location::s3(&format!("{out}-uploads")).map_err(Failure::Usage)
}

/// Uploads a file, unless it is there from before. Of one that the rules ignore, only the name leaves this machine.
fn staged(Upload { source, object, .. }: &Upload, rules: &Rules, stage: &Location) -> io::Result<Input> {
    let size = if rules.ignores(source) { 0 } else { object.size };
    let identity =
        [object.location.as_path().as_os_str().as_encoded_bytes(), &encode(&(&object.version, size))].concat();
    let target = stage.join(&fingerprint(identity));
    if S3.find(&target)?.is_none() {
        copy(object, size, &target)?;
    }
    Ok(Input { url: target.to_string(), name: Some(source.clone()) })
}

fn copy(Object { location, version, .. }: &Object, size: u64, target: &Location) -> io::Result<()> {
    let unreadable = |error: io::Error| io::Error::new(error.kind(), format!("cannot read {location}: {error}"));
    let mut reader = Folder.read(location, Some(version), 0..size, u64::MAX).map_err(unreadable)?;
    let (mut writer, mut buffer) = (S3.write(target)?, vec![0; 256 << 10]);
    loop {
        match reader.read(&mut buffer).map_err(unreadable)? {
            0 => return writer.finish(),
            length => writer.append(&buffer[..length])?,
        }
    }
}
