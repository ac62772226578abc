//! `trommel dispatcher`.

use std::{
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use chrono::Utc;
use tracing::warn;
use trommel_dispatcher::{Board, Closed, Desk, Event, Feeds, FeedsFile, Helpers, Janitor, Keeper, Reconciler, router};
use trommel_transport::{Location, Queue, runtime};
use trommel_worker::fleet::{LoadId, decode};

use super::service::{Connections, PAUSE, S3_HELP, parse_seconds, serve};
use crate::{
    failure::{Failure, Outcome},
    rules::read_rules,
    size::parse_size,
};

const EXAMPLES: &str = "\
Examples:
  export TROMMEL_AMQP_URL=amqp://trommel:PASSWORD@rabbitmq:5672/%2f
  trommel dispatcher --state s3://acme/state --allow s3://acme/incoming s3://acme/clean
  trommel dispatcher --state s3://acme/state --allow s3://acme --feeds feeds.yaml";

/// Start loads for feeds or on request, and keep their jobs moving
#[derive(clap::Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{S3_HELP}"))]
pub struct Args {
    #[command(flatten)]
    connections: Connections,
    /// Where to serve the API, the pages, /healthz, /readyz and /metrics
    #[arg(long, value_name = "ADDR", env = "TROMMEL_LISTEN", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Serve /healthz, /readyz and /metrics here instead, as they need no token
    #[arg(long, value_name = "ADDR", env = "TROMMEL_LISTEN_METRICS")]
    listen_metrics: Option<SocketAddr>,
    /// The only prefixes that loads may read and write
    #[arg(long, value_name = "s3://PREFIX", env = "TROMMEL_ALLOW", value_parser = Location::s3)]
    #[arg(required = true, num_args = 1.., value_delimiter = ',')]
    allow: Vec<Location>,
    /// The prefixes to watch, with their rules, schedules and deadlines, and the webhook
    #[arg(long, value_name = "FILE", env = "TROMMEL_FEEDS")]
    feeds: Option<PathBuf>,
    /// The bearer token that clients must give. Required unless listening on loopback
    #[arg(long, env = "TROMMEL_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// How long a worker may be silent before its job goes to another
    #[arg(long, value_name = "SECONDS", env = "TROMMEL_SILENCE", default_value = "30", value_parser = parse_seconds)]
    silence: Duration,
}

pub fn run(args: Args) -> Outcome {
    let token = args.token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    if token.is_none() && !args.listen.ip().is_loopback() {
        return Err(Failure::Usage(format!("anyone who can reach {} could run loads; set TROMMEL_TOKEN", args.listen)));
    }
    let feeds = args.feeds.map(|path| read_feeds(&path, &args.allow, &args.connections.state)).transpose()?;
    let (ledger, queue) = args.connections.open()?;
    let ((events, heard), (closed, to_sweep)) = (mpsc::channel(), mpsc::channel());
    let (board, feeds) = (Board::default(), Feeds::new(feeds.unwrap_or_default(), &ledger));
    prometheus::register(Box::new(feeds.clone())).expect("there is one such collector");
    let desk =
        Desk { ledger: ledger.clone(), allowed: args.allow, board: board.clone(), events: events.clone(), feeds };
    let desk = Arc::new(desk);
    let (health, server) = serve(args.listen, router(desk.clone(), token), args.listen_metrics, Duration::ZERO)?;
    let mut reconciler = Reconciler::new(ledger.clone(), queue.clone(), board, args.silence);
    let mut threads = vec![
        thread::spawn(move || relay_hints(&*queue, &events)),
        thread::spawn(move || keep_sweeping(Janitor::new(ledger), &to_sweep, 2 * args.silence)),
    ];
    threads.extend(Keeper::all(&desk).into_iter().map(|keeper| thread::spawn(move || keep(keeper, args.silence))));

    while !health.is_stopping() {
        // A dispatcher that seems well while one of its feeds is dead is worse than one that is started again.
        if threads.iter().any(JoinHandle::is_finished) {
            return Ok(ExitCode::FAILURE);
        }
        for Closed { id, feed } in reconciler.pass(Instant::now()) {
            desk.feeds.wake(feed.as_deref());
            _ = closed.send(id);
        }
        health.set_ready(reconciler.is_ready());
        let first = heard.recv_timeout(Duration::from_millis(100)).ok();
        first.into_iter().chain(heard.try_iter()).for_each(|event| reconciler.hear(event));
    }
    _ = runtime().block_on(async { tokio::time::timeout(Duration::from_secs(5), server).await });
    Ok(ExitCode::SUCCESS)
}

fn read_feeds(path: &Path, allowed: &[Location], state: &Location) -> Result<FeedsFile, Failure> {
    let unreadable = |error| Failure::Usage(format!("cannot read the feeds in {}: {error}", path.display()));
    let helpers =
        Helpers { parse_size, parse_seconds, read_rules: |path| read_rules(path).map_err(|error| error.to_string()) };
    FeedsFile::parse(path, &fs::read_to_string(path).map_err(unreadable)?, allowed, state, helpers)
        .map_err(Failure::Usage)
}

fn keep(mut keeper: Keeper, interval: Duration) {
    loop {
        keeper.pass();
        keeper.rest(interval);
    }
}

fn relay_hints(queue: &dyn Queue, events: &Sender<Event>) {
    loop {
        match queue.listen(Duration::from_secs(1)).map(|hint| hint.map(|hint| decode(&hint))) {
            Ok(Some(Ok(hint))) => _ = events.send(Event::Hint(hint)),
            Ok(Some(Err(error))) => warn!(%error, "dropped a message"),
            Ok(None) => {}
            // The reconciler meets the same outage, and reports it.
            Err(_) => thread::sleep(PAUSE),
        }
    }
}

fn keep_sweeping(mut janitor: Janitor, closed: &Receiver<LoadId>, interval: Duration) {
    let mut next_patrol = Instant::now();
    loop {
        let swept = match closed.recv_timeout(next_patrol.saturating_duration_since(Instant::now())) {
            Ok(id) => janitor.sweep(&id),
            Err(mpsc::RecvTimeoutError::Disconnected) => return,
            Err(mpsc::RecvTimeoutError::Timeout) => {
                next_patrol = Instant::now() + interval;
                janitor.patrol(Utc::now())
            }
        };
        if let Err(error) = swept {
            warn!(%error, "cannot sweep");
        }
    }
}
