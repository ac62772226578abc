//! Accepts a load: pins its inputs, claims its output, and writes its order.

use std::{io, path::PathBuf, slice};

use chrono::Utc;
use serde::{Deserialize, Serialize};
use tracing::info;
use trommel_engine::write::OutputFormat;
use trommel_rules::{ReadSettings, RulesFile};
use trommel_transport::{Location, Object, fingerprint, is_outage, nonce};
use trommel_worker::{
    Load, Options, Upload, distinct_uploads,
    fleet::{Claim, Ending, LoadId, Order, Verdict, crash_point, encode},
    for_each_request, stored_uploads,
};

use crate::{Desk, LoadStatus, Progress, Refusal};

pub(crate) const CHUNK_SIZE: u64 = 64 << 20;
const LEAST_SIZE: u64 = 16;
const MOST_UPLOADS: usize = 100_000;
const MOST_CHUNKS: u64 = 100_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    pub id: Option<LoadId>,
    pub inputs: Vec<Input>,
    pub out: String,
    pub rules: Vec<RulesFile>,
    #[serde(default)]
    pub read: ReadSettings,
    #[serde(default)]
    pub format: OutputFormat,
    pub chunk_size: Option<u64>,
    pub part_size: Option<u64>,
    #[serde(default)]
    pub strict: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// An object or a prefix.
    pub url: String,
    /// What the rules and the report are to call an object, if not by the end of its key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Desk {
    pub fn submit(&self, mut submission: Submission) -> Result<LoadStatus, Refusal> {
        let id = match submission.id.take() {
            Some(id) if id.generation() > 0 => return Err(Refusal::Invalid(format!("{id} is the name of a retry"))),
            Some(id) => id,
            None => format!("{}-{}", Utc::now().format("%Y%m%d-%H%M%S"), &nonce()[..8]).parse().expect("it is plain"),
        };
        let request = fingerprint(encode(&submission));
        let Submission { inputs, out, rules, read, format, chunk_size, part_size, strict, .. } = submission;
        let out = self.permit_output(&out)?;
        if let Some(order) = self.ledger.read(&id)? {
            return self.repeat(&order, &request);
        }
        read.check().map_err(Refusal::Invalid)?;
        let options =
            Options { format, chunk_size: chunk_size.or(Some(CHUNK_SIZE)), part_size, strict, ..Options::default() };
        let uploads = self.pin(&inputs)?;
        let load = Load { id: id.to_string(), started: Utc::now(), rules, flags: read, uploads, options };
        self.accept(Order { id, request, out, load, feed: None, duplicates: Vec::new() })
    }

    pub(crate) fn permit_output(&self, url: &str) -> Result<Location, Refusal> {
        let out = self.permit(url.strip_suffix('/').unwrap_or(url))?;
        if out.overlaps(&self.ledger.root) {
            return Err(Refusal::Forbidden(format!("{out} holds the fleet's own state")));
        }
        if let Some(feed) = self.feeds.watching(&out) {
            return Err(Refusal::Forbidden(format!("{out} overlaps the prefix that the feed {feed} watches")));
        }
        Ok(out)
    }

    fn pin(&self, inputs: &[Input]) -> Result<Vec<Upload>, Refusal> {
        let too_many = || Refusal::Invalid(format!("a load takes at most {MOST_UPLOADS} uploads; submit several"));
        let locate = |input: &Input| Ok((self.permit(&input.url)?, input.name.clone()));
        let inputs = inputs.iter().map(locate).collect::<Result<Vec<_>, Refusal>>()?;
        let (store, mut all) = (&*self.ledger.store, Vec::<(PathBuf, Upload)>::new());
        for inputs in inputs.chunks(store.width()) {
            let found = for_each_request(store, inputs, |(input, _)| stored_uploads(store, input, MOST_UPLOADS));
            let found = found.map_err(|error| match error.kind() {
                io::ErrorKind::FileTooLarge => too_many(),
                _ => blame(error),
            })?;
            for ((input, name), mut found) in inputs.iter().zip(found) {
                match (name, &mut found[..]) {
                    (None, _) => {}
                    (Some(name), [(_, upload)]) if upload.object.location == *input => upload.source = name.clone(),
                    _ => return Err(Refusal::Invalid(format!("{input} is a prefix, and so cannot have a `name`"))),
                }
                all.extend(
                    found.into_iter().filter(|(_, upload)| upload.object.location.below(&self.ledger.root).is_none()),
                );
            }
            if all.len() > MOST_UPLOADS {
                return Err(too_many());
            }
        }
        Ok(distinct_uploads(all))
    }

    /// The answer to a request whose id is taken.
    pub(crate) fn repeat(&self, order: &Order, request: &str) -> Result<LoadStatus, Refusal> {
        if order.request != request {
            return Err(Refusal::Conflict(format!(
                "there is already a load {}, which asked for something else",
                order.id
            )));
        }
        self.reclaim(order)?;
        self.status(&order.id)
    }

    pub(crate) fn accept(&self, order: Order) -> Result<LoadStatus, Refusal> {
        check(&order).map_err(Refusal::Invalid)?;
        self.admit(order)
    }

    /// For a load that has been decided on, and that no one is there to be refused. If it cannot be done, it fails.
    pub(crate) fn accept_or_fail(&self, order: Order) -> Result<LoadStatus, Refusal> {
        if let Err(cause) = check(&order) {
            self.ledger.settle(&order.id, Verdict::Failed(cause))?;
        }
        self.admit(order)
    }

    fn admit(&self, order: Order) -> Result<LoadStatus, Refusal> {
        let Order { id, request, out, .. } = &order;
        let (store, claim, text) = (&self.ledger.store, self.ledger.new_claim(id), encode(&Claim { out: out.clone() }));
        // Of two rivals that each claim and then look, at least one sees the other.
        store.create(&claim, &text)?;
        crash_point("submit.claimed", id);
        if let Err(refusal) = self.check_vacancy(id, out) {
            store.remove(slice::from_ref(&claim))?;
            return self.ledger.read(id)?.map_or(Err(refusal), |twin| self.repeat(&twin, request));
        }
        let standing = self.ledger.settle(id, order.clone())?;
        crash_point("submit.ordered", id);
        if standing.request != *request {
            store.remove(&[claim])?;
            return self.repeat(&standing, request);
        }
        // Had this taken very long, the claim would have been removed as abandoned.
        store.create(&claim, &text)?;
        info!(load = %id, uploads = standing.uploads(), "accepted a load");
        self.notify(id);
        Ok(LoadStatus::running(&standing, Progress::default()))
    }

    /// A load is found by its claim, which is removed if its order is slow to follow.
    pub(crate) fn reclaim(&self, order @ Order { id, .. }: &Order) -> io::Result<()> {
        if self.ledger.claims()?.iter().all(|(claimed, _)| claimed != id) && !self.ledger.has::<Ending>(id)? {
            self.ledger.claim_again(order)?;
        }
        self.notify(id);
        Ok(())
    }

    fn check_vacancy(&self, id: &LoadId, out: &Location) -> Result<(), Refusal> {
        let ledger = &self.ledger;
        let is_rival = |(other, claim): &(LoadId, Location)| {
            let overlaps = other != id && ledger.claim(claim)?.is_some_and(|claim| claim.out.overlaps(out));
            Ok((overlaps && !ledger.has::<Ending>(other)?).then(|| other.clone()))
        };
        if let Some(rival) = for_each_request(&*ledger.store, &ledger.claims()?, is_rival)?.into_iter().flatten().next()
        {
            return Err(Refusal::Conflict(format!("the load {rival} is writing to, above or below {out}")));
        }
        let is_file = |object: &Object| object.location.below(out) != Some("");
        if ledger.store.list(out, 1).map_err(blame)?.iter().any(is_file) {
            return Err(Refusal::Conflict(format!("{out} is not empty, and the fleet overwrites nothing")));
        }
        Ok(())
    }
}

/// A URL that the store refuses is the request's fault.
fn blame(error: io::Error) -> Refusal {
    if is_outage(&error) { error.into() } else { Refusal::Invalid(error.to_string()) }
}

fn check(Order { load, duplicates, .. }: &Order) -> Result<(), String> {
    let Options { chunk_size, part_size, .. } = load.options;
    if chunk_size.into_iter().chain(part_size).any(|size| size < LEAST_SIZE) {
        return Err(format!("the least size of a chunk or a part is {LEAST_SIZE} bytes"));
    }
    if load.rules.is_empty() {
        return Err("a load needs rules".into());
    }
    let program = load.compile().map_err(|error| error.to_string())?;
    if duplicates.is_empty() && load.uploads.iter().all(|upload| program.rules.ignores(&upload.source)) {
        return Err("there is nothing to load: the inputs hold no file that is not hidden or ignored".into());
    }
    let bytes: u64 = load.uploads.iter().map(|upload| upload.object.size).sum();
    match bytes / chunk_size.unwrap_or(u64::MAX) {
        chunks if chunks > MOST_CHUNKS => {
            Err(format!("{chunks} chunks are over the limit of {MOST_CHUNKS}; raise `--chunk-size`"))
        }
        _ => Ok(()),
    }
}
