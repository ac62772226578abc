//! A new load of what an earlier one did not load.

use std::{collections::HashMap, io};

use chrono::Utc;
use serde::{Deserialize, Serialize};
use trommel_report::{DatasetReport, Report, Status};
use trommel_rules::RulesFile;
use trommel_transport::fingerprint;
use trommel_worker::{
    Load, Upload,
    fleet::{LoadId, Order, Outcome, encode},
    for_each_request,
};

use crate::{Desk, LoadStatus, Refusal, Stage};

/// What is to differ from the earlier load.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    pub rules: Option<Vec<RulesFile>>,
    pub out: Option<String>,
}

/// What is to become of the uploads that a feed held as duplicates.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Duplicates {
    #[default]
    Hold,
    Load,
    Drop,
}

impl Desk {
    pub fn retry(&self, earlier: &LoadId, retry: Retry, choice: Duplicates) -> Result<LoadStatus, Refusal> {
        let asked = if matches!(choice, Duplicates::Hold) { encode(&retry) } else { encode(&(&retry, choice)) };
        let (id, request) = (earlier.retry(), fingerprint(asked));
        if let Some(order) = self.ledger.read::<Order>(&id)? {
            return self.repeat(&order, &request).map_err(|refusal| match refusal {
                Refusal::Conflict(_) => Refusal::Conflict(format!("{earlier} has been retried as {id}; retry that")),
                refusal => refusal,
            });
        }
        let Order { out, mut load, feed, mut duplicates, .. } = self.order(earlier)?;
        let mut uploads = match self.status(earlier)?.stage {
            Stage::Running(_) => return Err(Refusal::Conflict(format!("{earlier} is still running"))),
            Stage::Ended(Outcome::Done { status, held: 0, .. }) if status != Status::Held || !load.options.strict => {
                return Err(Refusal::Conflict(format!("{earlier} held nothing, so there is nothing to retry")));
            }
            Stage::Ended(Outcome::Done { .. }) if !load.options.strict => {
                let report = self.report(earlier)?;
                let loaded = report.datasets.iter().filter(|dataset| dataset.status != Status::Held);
                load.options.satisfied.extend(loaded.filter_map(|dataset| dataset.rule_set.clone()));
                held(&load.uploads, &report)?
            }
            Stage::Ended(_) => load.uploads.clone(),
        };
        match choice {
            Duplicates::Load => uploads.extend(duplicates.drain(..).map(|duplicate| duplicate.upload)),
            Duplicates::Drop => duplicates.clear(),
            Duplicates::Hold => {}
        }
        let out = retry.out.unwrap_or_else(|| {
            let out = out.to_string();
            let first = out.strip_suffix(&format!("-retry{}", earlier.generation())).unwrap_or(&out);
            format!("{first}-retry{}", id.generation())
        });
        let out = self.permit_output(&out)?;
        uploads.iter().try_for_each(|upload| self.allow(&upload.object.location))?;
        let all = uploads.len();
        if let Some(feed) = &feed {
            self.drop_reloaded(feed, earlier, load.started, &mut uploads)?;
        }
        let pinned = for_each_request(&*self.ledger.store, &uploads, |upload| self.pin_again(upload, feed.is_some()))?;
        let uploads: Vec<Upload> = pinned.into_iter().flatten().collect();
        if uploads.is_empty() {
            return Err(Refusal::Conflict(format!(
                "{earlier} has nothing to retry: a feed itself loads an upload that is replaced, one that was reloaded is done with, and a duplicate needs \
                 `--duplicates load`; `trommel dismiss {earlier}` ends its alerts"
            )));
        }
        let rules = match (retry.rules, &feed) {
            (None, Some(feed)) => self.rules_of(feed)?,
            (given, _) => given,
        };
        let rules = rules.unwrap_or(load.rules);
        let mut load = Load { id: id.to_string(), started: Utc::now(), rules, uploads, ..load };
        // What a later load took may be all that some rule set had.
        if load.uploads.len() < all
            && let Ok(program) = load.compile()
        {
            load.options.satisfied.extend(program.rules.required().cloned());
        }
        self.accept(Order { id, request, out, load, feed, duplicates })
    }

    /// An upload that was held whole is read as it is now, since its sender may have mended it. One that loaded in
    /// part must not have changed. A feed loads a mended upload itself, so a retry must not.
    fn pin_again(&self, upload: &Upload, is_fed: bool) -> io::Result<Option<Upload>> {
        let is_open = is_fed || upload.datasets.is_none();
        let now = if is_open { self.ledger.store.find(&upload.object.location)? } else { None };
        Ok(match now.filter(|now| *now != upload.object) {
            Some(mended) => (!is_fed).then(|| Upload { object: mended, ..upload.clone() }),
            None => Some(upload.clone()),
        })
    }
}

/// The uploads that had a dataset held, each narrowed to those datasets if it had others.
fn held(uploads: &[Upload], report: &Report) -> Result<Vec<Upload>, Refusal> {
    let mut by_source: HashMap<&str, Vec<&DatasetReport>> = HashMap::new();
    report.datasets.iter().for_each(|dataset| by_source.entry(&dataset.source).or_default().push(dataset));
    let narrowed = |upload: &Upload| {
        let (held, loaded): (Vec<&DatasetReport>, Vec<_>) =
            by_source.get(upload.source.as_str())?.iter().partition(|dataset| dataset.status == Status::Held);
        if held.is_empty() || loaded.is_empty() {
            return loaded.is_empty().then(|| Ok(upload.clone()));
        }
        let datasets = Some(held.iter().map(|dataset| dataset.dataset.clone()).collect());
        let upload = Upload { datasets, ..upload.clone() };
        // An archive can have two members of one name.
        Some(match loaded.iter().find(|dataset| upload.wants(&dataset.dataset)) {
            Some(twin) => Err(Refusal::Conflict(format!(
                "a retry would load {} again, since a held dataset shares its name",
                twin.path()
            ))),
            None => Ok(upload),
        })
    };
    uploads.iter().filter_map(narrowed).collect()
}
