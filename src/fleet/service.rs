//! What the two servers share: their connections, their log, their health pages and how they are stopped.

use std::{
    io,
    net::SocketAddr,
    panic,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{Router, http::StatusCode, routing::get};
use prometheus::TextEncoder;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    task::JoinHandle,
};
use tracing::{Level, error, info};
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};
use trommel_transport::{Amqp, Location, S3, runtime};
use trommel_worker::fleet::{LONGEST_JOB, Ledger};

use crate::failure::Failure;

/// How long a loop rests after an outage.
pub const PAUSE: Duration = Duration::from_millis(500);

pub const S3_HELP: &str = "\
S3 is found by the standard AWS settings, such as AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID and roles.";

#[derive(clap::Args)]
pub struct Connections {
    /// RabbitMQ, as amqp://USER:PASSWORD@HOST:PORT/VHOST or amqps://…
    #[arg(long, value_name = "URL", env = "TROMMEL_AMQP_URL", hide_env_values = true)]
    amqp_url: String,
    /// Where the fleet keeps its state. Dispatchers and workers with the same one are a fleet
    #[arg(long, value_name = "s3://PREFIX", env = "TROMMEL_STATE", value_parser = Location::s3)]
    pub state: Location,
}

impl Connections {
    pub fn open(&self) -> Result<(Ledger, Arc<Amqp>), Failure> {
        super::allocator::return_memory_promptly();
        start_log();
        // Fleets that share a broker must not take each other's jobs.
        let name = self.state.to_string().trim_end_matches('/').replacen("s3://", "trommel.", 1).replace('/', ".");
        if name.len() > 200 {
            return Err(Failure::Usage("`--state` names the fleet's queues too, so it must be shorter".into()));
        }
        let queue = Amqp::new(&self.amqp_url, &name, LONGEST_JOB + Duration::from_secs(3600));
        let queue = queue.map_err(|cause| Failure::Usage(format!("`--amqp-url`: {cause}")))?;
        Ok((Ledger::open(Arc::new(S3), self.state.clone())?, Arc::new(queue)))
    }
}

fn start_log() {
    // Libraries' events may quote URLs or bodies, and a panic's message a cell.
    let ours = Targets::new().with_target("trommel", Level::INFO);
    let json = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false).with_writer(io::stderr);
    tracing_subscriber::registry().with(json.log_internal_errors(false)).with(ours).init();
    panic::set_hook(Box::new(|panic| error!(at = panic.location().map(ToString::to_string), "panicked")));
}

#[derive(Default)]
pub struct Health {
    is_ready: AtomicBool,
    is_stopping: AtomicBool,
}

impl Health {
    pub fn set_ready(&self, is_ready: bool) {
        self.is_ready.store(is_ready, Ordering::Relaxed);
    }

    pub fn is_ready(&self) -> bool {
        self.is_ready.load(Ordering::Relaxed) && !self.is_stopping()
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }
}

/// Serves `routes` and the health pages, those at `apart` if it is given. After SIGTERM or Ctrl-C it serves on until
/// `linger` is over, and the task ends with the last request.
pub fn serve(
    address: SocketAddr,
    routes: Router,
    apart: Option<SocketAddr>,
    linger: Duration,
) -> io::Result<(Arc<Health>, JoinHandle<()>)> {
    let health = Arc::new(Health::default());
    let (asked, signalled) = (health.clone(), health.clone());
    let readiness = move || async move {
        if asked.is_ready() { (StatusCode::OK, "ready\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "not ready\n") }
    };
    let metrics = || async { TextEncoder::new().encode_to_string(&prometheus::gather()).unwrap_or_default() };
    let own =
        Router::new().route("/healthz", get("ok\n")).route("/readyz", get(readiness)).route("/metrics", get(metrics));
    runtime().block_on(async {
        let listener = listen(address).await?;
        let routes = match apart {
            Some(address) => {
                tokio::spawn(axum::serve(listen(address).await?, own).into_future());
                routes
            }
            None => routes.merge(own),
        };
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        info!(address = %listener.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");
        let stopped = async move {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            info!("stopping");
            signalled.is_stopping.store(true, Ordering::Relaxed);
            tokio::time::sleep(linger).await;
        };
        Ok((health, tokio::spawn(async { _ = axum::serve(listener, routes).with_graceful_shutdown(stopped).await })))
    })
}

async fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let unusable = |error: io::Error| io::Error::new(error.kind(), format!("cannot listen on {address}: {error}"));
    TcpListener::bind(address).await.map_err(unusable)
}

pub fn parse_seconds(text: &str) -> Result<Duration, String> {
    match text.strip_suffix('s').unwrap_or(text).parse() {
        Ok(seconds @ 0.1..=86_400.0) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("expected seconds, from 0.1 to 86400".into()),
    }
}
