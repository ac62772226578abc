//! The feeds file: what it may say, and what that comes to once it is checked.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use chrono_tz::Tz;
use globset::{Glob, GlobSet};
use serde::Deserialize;
use trommel_engine::write::OutputFormat;
use trommel_rules::{Located, RulesError, RulesFile};
use trommel_transport::Location;
use trommel_worker::Options;

use super::{SUBMITTED, calendar::Calendar, deadline::Partner, trigger::Trigger, webhook::Webhook};
use crate::intake::CHUNK_SIZE;

const POLL: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct FeedsFile {
    pub(super) feeds: BTreeMap<String, (Settings, Option<Webhook>)>,
    pub(super) webhook: Option<Webhook>,
}

/// The file means by a size, by seconds and by a folder of rules, what the command line does.
#[derive(Clone, Copy)]
pub struct Helpers {
    pub parse_size: fn(&str) -> Result<u64, String>,
    pub parse_seconds: fn(&str) -> Result<Duration, String>,
    pub read_rules: fn(&Path) -> Result<Vec<RulesFile>, String>,
}

pub struct Settings {
    pub watch: Location,
    pub rules: Location,
    pub helpers: Helpers,
    pub out: Location,
    pub trigger: Trigger,
    pub zone: Tz,
    pub options: Options,
    pub repeats: Repeats,
    pub existing: Existing,
    pub poll: Duration,
    pub partners: Vec<Partner>,
    /// One glob for each of the partners.
    pub partners_files: GlobSet,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeats {
    #[default]
    Hold,
    Load,
}

/// What becomes of the objects that a new feed finds.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Existing {
    #[default]
    Load,
    Skip,
}

type Text = Located<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    feeds: BTreeMap<String, Located<DeclaredFeed>>,
    webhook: Option<Located<DeclaredWebhook>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeclaredFeed {
    watch: Text,
    rules: Text,
    out: Text,
    marker: Option<Text>,
    schedule: Option<Text>,
    timezone: Option<Text>,
    #[serde(default)]
    format: OutputFormat,
    chunk_size: Option<Text>,
    part_size: Option<Text>,
    #[serde(default)]
    strict: bool,
    #[serde(default)]
    repeats: Repeats,
    #[serde(default)]
    existing: Existing,
    poll: Option<Text>,
    #[serde(default)]
    expect: BTreeMap<String, DeclaredPartner>,
    webhook: Option<Located<DeclaredWebhook>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeclaredPartner {
    files: Text,
    by: Text,
    from: Option<Text>,
    timezone: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeclaredWebhook {
    url: Option<String>,
    url_env: Option<String>,
    secret_env: Option<String>,
}

impl FeedsFile {
    /// Feeds must keep within the `allowed` prefixes, and out of the fleet's `state`.
    pub fn parse(
        path: &Path,
        text: &str,
        allowed: &[Location],
        state: &Location,
        helpers: Helpers,
    ) -> Result<Self, String> {
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let document = serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string());
        let context = Context { folder: path.parent().unwrap_or(path), allowed, state, helpers };
        let checked = document.and_then(|document| context.check(&document).map_err(|error| error.cause));
        checked.map_err(|cause| format!("{}: {cause}", path.display()))
    }
}

struct Context<'a> {
    folder: &'a Path,
    allowed: &'a [Location],
    state: &'a Location,
    helpers: Helpers,
}

impl Context<'_> {
    fn check(&self, Document { feeds: declared, webhook: shared }: &Document) -> Result<FeedsFile, RulesError> {
        let mut feeds = BTreeMap::new();
        for (name, feed) in declared {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
            if !(1..=50).contains(&name.len()) || !name.chars().all(is_plain) || name == SUBMITTED {
                return Err(
                    feed.error(format!("a feed's name is 1 to 50 letters, digits, `-` and `_`, and not {SUBMITTED}"))
                );
            }
            feeds.insert(name.clone(), (self.settings(feed)?, optional(&feed.webhook, webhook)?));
        }
        for (feed, (Settings { out, rules, .. }, _)) in declared.values().zip(feeds.values()) {
            for (written, own) in [(&feed.out, out), (&feed.rules, rules)] {
                if let Some((name, (other, _))) = feeds.iter().find(|(_, (other, _))| other.watch.overlaps(own)) {
                    let cause = format!("{own} overlaps {}, so the feed {name} would load what is in it", other.watch);
                    return Err(written.error(cause));
                }
            }
        }
        Ok(FeedsFile { feeds, webhook: optional(shared, webhook)? })
    }

    fn settings(&self, feed: &DeclaredFeed) -> Result<Settings, RulesError> {
        let zone = optional(&feed.timezone, |name| time_zone(name))?.unwrap_or(Tz::UTC);
        let trigger = match (&feed.marker, &feed.schedule) {
            (None, None) => Trigger::Each,
            (Some(name), None) if name.contains('/') => {
                return Err(name.error("a `marker` is a file's name, with no `/`"));
            }
            (Some(name), None) => Trigger::Marker(given(name, |name| glob(name))?.compile_matcher()),
            (None, Some(times)) => Trigger::Schedule(Box::new(given(times, |times| Calendar::parse(times, zone))?)),
            (Some(_), Some(times)) => return Err(times.error("a feed has a `marker` or a `schedule`, not both")),
        };
        let size = |size| optional(size, |size: &String| (self.helpers.parse_size)(size));
        let (chunk_size, part_size) = (size(&feed.chunk_size)?.or(Some(CHUNK_SIZE)), size(&feed.part_size)?);
        let poll = optional(&feed.poll, |seconds| (self.helpers.parse_seconds)(seconds))?;
        let globs = feed.expect.values().map(|partner| given(&partner.files, |files| glob(files)));
        Ok(Settings {
            watch: given(&feed.watch, |url| self.prefix(url))?,
            rules: given(&feed.rules, |rules| match rules.contains("://") {
                true => Location::s3(rules),
                false => Ok(PathBuf::from_iter([self.folder, Path::new(rules)]).into()),
            })?,
            helpers: self.helpers,
            out: given(&feed.out, |url| self.prefix(url))?,
            trigger,
            zone,
            options: Options { format: feed.format, chunk_size, part_size, strict: feed.strict, ..Options::default() },
            repeats: feed.repeats,
            existing: feed.existing,
            poll: poll.unwrap_or(POLL),
            partners: feed
                .expect
                .iter()
                .map(|(name, declared)| partner(name, declared, zone))
                .collect::<Result<_, _>>()?,
            partners_files: GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
                .map_err(|cause| feed.watch.error(cause))?,
        })
    }

    fn prefix(&self, url: &str) -> Result<Location, String> {
        let prefix = Location::s3(url.strip_suffix('/').unwrap_or(url))?;
        if url.contains('*') {
            Err(format!("{prefix} must be a prefix, not a pattern; `ignore` in the rules leaves files out"))
        } else if !self.allowed.iter().any(|allowed| prefix.below(allowed).is_some()) {
            Err(format!("{prefix} is not under any of the dispatcher's `--allow` prefixes"))
        } else if prefix.overlaps(self.state) {
            Err(format!("{prefix} overlaps the fleet's own state"))
        } else {
            Ok(prefix)
        }
    }
}

fn partner(name: &str, declared: &DeclaredPartner, zone: Tz) -> Result<Partner, RulesError> {
    let zone = optional(&declared.timezone, |name| time_zone(name))?.unwrap_or(zone);
    let calendar = |text: &String| Calendar::parse(text, zone);
    let (by, from) = (given(&declared.by, calendar)?, optional(&declared.from, calendar)?);
    Ok(Partner { name: name.into(), files: declared.files.value.clone(), by, from })
}

fn webhook(DeclaredWebhook { url, url_env, secret_env }: &DeclaredWebhook) -> Result<Webhook, String> {
    let variable = |name: &str| env::var(name).map_err(|_| format!("the webhook needs the variable {name}"));
    let url = match (url, url_env) {
        (Some(url), None) => url.clone(),
        (None, Some(name)) => variable(name)?,
        _ => return Err("a webhook has either a `url` or a `url_env`".into()),
    };
    Webhook::new(url.trim(), variable(secret_env.as_deref().unwrap_or("TROMMEL_WEBHOOK_SECRET"))?.trim())
}

fn time_zone(name: &str) -> Result<Tz, String> {
    name.parse().map_err(|_| format!("{name:?} is not a time zone such as Europe/Berlin"))
}

fn glob(text: &str) -> Result<Glob, String> {
    Glob::new(text).map_err(|cause| cause.to_string())
}

fn given<T, U>(value: &Located<T>, check: impl Fn(&T) -> Result<U, String>) -> Result<U, RulesError> {
    check(value).map_err(|cause| value.error(cause))
}

fn optional<T, U>(
    value: &Option<Located<T>>,
    check: impl Fn(&T) -> Result<U, String>,
) -> Result<Option<U>, RulesError> {
    value.as_ref().map(|value| given(value, check)).transpose()
}
