//! `trommel feeds`.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use chrono::{DateTime, Utc};
use trommel_dispatcher::{Drift, FeedStatus, Hold, Loss, PartnerStatus, Punctuality, Standing};
use trommel_report::count;

use super::client::Address;
use crate::{
    failure::Outcome,
    terminal::{printable, tell},
};

const EXAMPLES: &str = "\
Examples:
  trommel feeds
  trommel feeds --json";

/// A label, and what it says.
type Fact = (&'static str, String);

/// Show the fleet's feeds: their deadlines, and what needs looking at
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print what the API answers, with each feed's recent loads
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    address: Address,
}

pub fn run(Args { json, address }: Args) -> Outcome {
    let client = address.connect()?;
    if json {
        _ = writeln!(io::stdout(), "{:#}", client.get::<serde_json::Value>("feeds")?);
        return Ok(ExitCode::SUCCESS);
    }
    let feeds: Vec<FeedStatus> = client.get("feeds")?;
    if feeds.is_empty() {
        tell("The dispatcher has no feeds; `--feeds` gives it some.");
    }
    for feed @ FeedStatus { name, watch, out, trigger, .. } in &feeds {
        print(&format!("{name}: {watch} -> {out}, {trigger}"), [facts(feed), concerns(&feed.standing)].concat());
    }
    let submitted = concerns(&client.get("submitted")?);
    if !submitted.is_empty() {
        print("submitted: the loads that no feed started", submitted);
    }
    Ok(ExitCode::SUCCESS)
}

fn print(title: &str, facts: Vec<Fact>) {
    _ = writeln!(io::stdout(), "{}", printable(title));
    for (label, fact) in facts {
        _ = writeln!(io::stdout(), "  {label:<12}  {}", printable(&fact));
    }
}

fn when(time: Option<DateTime<Utc>>) -> String {
    time.map_or("never".into(), |time| time.format("%Y-%m-%d %H:%M:%SZ").to_string())
}

fn facts(FeedStatus { rules_error, trouble, waiting, partners, standing, .. }: &FeedStatus) -> Vec<Fact> {
    let mut facts = vec![("last success", when(standing.last_success))];
    facts.extend(standing.next_load.map(|time| ("next load", when(Some(time)))));
    facts.extend((*waiting > 0).then(|| ("waiting", count(*waiting as u64, "upload"))));
    facts.extend(trouble.clone().map(|trouble| ("failing", trouble)));
    facts.extend(rules_error.clone().map(|error| ("rules broken", error)));
    facts.extend(partners.iter().map(partner));
    facts
}

fn concerns(standing: &Standing) -> Vec<Fact> {
    let mut facts: Vec<Fact> = standing.holds.iter().flat_map(hold).collect();
    for Loss { load, table, column, share, limit, .. } in &standing.losses {
        facts
            .push(("loss", format!("{load}: {table}.{column} lost {:.2}%, over {:.2}%", 100.0 * share, 100.0 * limit)));
    }
    facts.extend(standing.drift.iter().map(drift));
    let unannounced =
        || format!("{}, since {}", count(standing.unannounced as u64, "load"), when(standing.unannounced_since));
    facts.extend((standing.unannounced > 0).then(|| ("unannounced", unannounced())));
    facts
}

fn partner(PartnerStatus { name, state, deadline, last_file, .. }: &PartnerStatus) -> Fact {
    let label = match state {
        Punctuality::Met => "delivered",
        Punctuality::Waiting => "expected",
        Punctuality::Late => "late",
    };
    (label, format!("{name}: due {}, last file {}", when(*deadline), when(*last_file)))
}

fn hold(Hold { load, has_failed, datasets, duplicates, .. }: &Hold) -> impl Iterator<Item = Fact> {
    let held = datasets.keys().map(move |source| match source.as_str() {
        "" => ("held", format!("{load}: a required rule set got no dataset")),
        source => ("held", format!("{load}: {source}")),
    });
    let duplicates =
        duplicates.iter().map(move |(source, original)| ("duplicate", format!("{load}: {source}, of {original}")));
    has_failed.then(|| ("failed", load.to_string())).into_iter().chain(held).chain(duplicates)
}

fn drift(Drift { load, rule_set, source, added, removed, .. }: &Drift) -> Fact {
    let changes = added.iter().map(|name| format!("+{name}")).chain(removed.iter().map(|name| format!("-{name}")));
    let changes = changes.reduce(|all, next| format!("{all} {next}")).unwrap_or("in another order".into());
    ("drift", format!("{load}: {source}, for {rule_set}: {changes}"))
}
