//! `trommel worker`.

use std::{
    io,
    net::SocketAddr,
    num::NonZero,
    process::ExitCode,
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use axum::Router;
use tracing::{error, warn};
use trommel_transport::Queue;
use trommel_worker::fleet::Crew;

use super::service::{Connections, Health, PAUSE, S3_HELP, parse_seconds, serve};
use crate::{failure::Outcome, run::threads_or_cores};

const TICK: Duration = Duration::from_millis(50);
/// How long giving a job back may take.
const FAREWELL: Duration = Duration::from_secs(5);

const EXAMPLES: &str = "\
Examples:
  export TROMMEL_AMQP_URL=amqp://trommel:PASSWORD@rabbitmq:5672/%2f
  trommel worker --state s3://acme/state
  trommel worker --state s3://acme/state --threads 4 --listen 0.0.0.0:8080";

/// Do the fleet's jobs
#[derive(clap::Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{S3_HELP}"))]
pub struct Args {
    #[command(flatten)]
    connections: Connections,
    /// Where to serve /healthz, /readyz and /metrics. Port 0 is any free one
    #[arg(long, value_name = "ADDR", env = "TROMMEL_LISTEN", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// [default: one for each core]
    #[arg(long, value_name = "N", env = "TROMMEL_THREADS")]
    threads: Option<NonZero<u16>>,
    /// After SIGTERM, how long a job may go on before it is given back
    #[arg(long, value_name = "SECONDS", env = "TROMMEL_GRACE", default_value = "20", value_parser = parse_seconds)]
    grace: Duration,
}

pub fn run(args: Args) -> Outcome {
    let (ledger, queue) = args.connections.open()?;
    let (health, _) = serve(args.listen, Router::new(), None, args.grace + FAREWELL)?;
    let crew = Arc::new(Crew::new(ledger, queue.clone(), threads_or_cores(args.threads)));
    let working = thread::spawn({
        let (crew, health) = (crew.clone(), health.clone());
        move || keep_working(&crew, &*queue, &health)
    });
    let beating = thread::spawn({
        let crew = crew.clone();
        move || keep_beating(&crew)
    });
    while !health.is_stopping() {
        if beating.is_finished() || working.is_finished() && !health.is_stopping() {
            return Ok(ExitCode::FAILURE);
        }
        thread::sleep(TICK);
    }
    wait_for(&working, args.grace);
    let resigning = thread::spawn(move || crew.resign().inspect_err(|error| warn!(%error, "cannot give a job back")));
    wait_for(&resigning, FAREWELL);
    Ok(ExitCode::SUCCESS)
}

fn keep_working(crew: &Crew, queue: &dyn Queue, health: &Health) {
    while !health.is_stopping() {
        let outcome = if health.is_ready() { crew.step(5 * TICK) } else { queue.depth().map(drop) };
        health.set_ready(outcome.is_ok());
        if let Err(error) = outcome {
            warn!(%error, "cannot take jobs");
            thread::sleep(2 * PAUSE);
        }
    }
}

/// Returns if a job hangs. Nothing can stop its threads but the end of the process.
fn keep_beating(crew: &Crew) {
    loop {
        match crew.beat(Instant::now()) {
            Ok(()) => thread::sleep(TICK),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => return error!(%error, "giving up"),
            Err(error) => {
                warn!(%error, "cannot show that the job lives");
                thread::sleep(PAUSE);
            }
        }
    }
}

fn wait_for<T>(thread: &JoinHandle<T>, limit: Duration) {
    let started = Instant::now();
    while !thread.is_finished() && started.elapsed() < limit {
        thread::sleep(TICK);
    }
}
