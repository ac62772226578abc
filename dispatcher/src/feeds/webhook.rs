//! Announces ended loads, at least once each, signed as the Standard Webhooks specification says.

use std::{io, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Url, blocking::Client, header::CONTENT_TYPE, redirect};
use serde_json::json;
use sha2::Sha256;
use tracing::{info, warn};
use trommel_report::Report;
use trommel_transport::root_cause;
use trommel_worker::fleet::{Outcome, crash_point};

use super::{Feed, FeedLoad, entry::Event};
use crate::Stage;

const TIMEOUT: Duration = Duration::from_secs(10);
/// So that a long outbox does not keep its feed from loading.
const MOST_CALLS: usize = 50;

#[derive(Clone)]
pub struct Webhook {
    /// It may hold a secret, so nothing quotes it.
    url: Url,
    key: Hmac<Sha256>,
    client: Client,
}

impl Webhook {
    pub fn new(url: &str, secret: &str) -> Result<Self, String> {
        let url = url.parse::<Url>().ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("a webhook's URL starts with http:// or https://")?;
        let key =
            BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok().filter(|key| key.len() >= 24);
        let key = key.ok_or("a webhook's secret is 24 or more bytes in base64, as from `openssl rand -base64 32`")?;
        // A redirect would take a signed message to where no one said it should go.
        let client = Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none()).user_agent("trommel");
        let client = if url.scheme() == "http" { client.tls_certs_only([]) } else { client };
        let (key, client) = (Hmac::new_from_slice(&key).expect("any length will do"), client.build().map_err(cause)?);
        Ok(Self { url, key, client })
    }

    fn call(&self, feed: Option<&str>, load: &FeedLoad) -> Result<(), String> {
        // The specification joins the signed parts by full stops, so an id may not have one. No load's has a colon.
        let (id, time, body) = (load.status.id.to_string().replace('.', ":"), Utc::now().timestamp(), body(feed, load));
        let signature = self.key.clone().chain_update(format!("{id}.{time}.{body}")).finalize().into_bytes();
        let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        let request = request.header("webhook-id", id).header("webhook-timestamp", time);
        let request = request.header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        let status = request.body(body).send().map_err(cause)?.status();
        if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
    }
}

fn cause(error: reqwest::Error) -> String {
    root_cause(&error.without_url())
}

/// Names and counts alone. Even a failure's cause stays with the dispatcher.
fn body(feed: Option<&str>, FeedLoad { status: load, counts, drifted }: &FeedLoad) -> String {
    let (kind, status) = match &load.stage {
        Stage::Ended(Outcome::Done { status, .. }) => ("load.done", Some(status)),
        Stage::Ended(Outcome::Cancelled) => ("load.cancelled", None),
        _ => ("load.failed", None),
    };
    let report = status.map(|_| load.out.join(Report::FILE));
    let data = json!({
        "id": load.id, "feed": feed, "status": status, "out": load.out, "report": report, "uploads": load.uploads,
        "counts": counts, "drifted": drifted,
    });
    json!({"type": kind, "timestamp": load.ended, "data": data}).to_string()
}

impl Feed {
    /// Makes the calls that are due, until one fails.
    pub fn announce(&self, webhook: &Webhook) -> io::Result<()> {
        for _ in 0..MOST_CALLS {
            let (mut chosen, now) = (None, Utc::now());
            self.journal().append(|history, _| {
                let due = history.outbox.values().filter(|it| it.due <= now && it.is_wanted(now));
                chosen = due.min_by_key(|it| (it.due, it.since)).map(|it| it.load.clone());
                chosen.as_ref().map(|load| Event::Calling(load.status.id.clone()))
            })?;
            let Some(load) = chosen else { return Ok(()) };
            let id = &load.status.id;
            crash_point("webhook.calling", id);
            let answer = webhook.call(self.settings.as_ref().map(|_| &*self.name), &load);
            self.journal().append(|_, _| Some(Event::Called { load: id.clone(), was_heard: answer.is_ok() }))?;
            if let Err(error) = answer {
                warn!(load = %id, error, "the webhook failed");
                return Ok(());
            }
            info!(load = %id, "announced a load");
        }
        self.wake();
        Ok(())
    }
}
