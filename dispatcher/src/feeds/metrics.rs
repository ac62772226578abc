//! The feeds' metrics. They are read off the journals, so every dispatcher gives the same: take the `max`, not the
//! `sum`. A dispatcher gives none before it knows, and whatever an alert reads falls to zero rather than vanishing.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use prometheus::{
    core::{Collector, Desc},
    proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType},
};

use super::{
    Feed, Feeds, Punctuality, Standing,
    history::Totals,
    status::{Record, Sighting, View},
    trigger::Trigger,
};

impl Collector for Feeds {
    fn desc(&self) -> Vec<&Desc> {
        Vec::new()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let mut families = BTreeMap::new();
        for feed in self.0.values() {
            Page { families: &mut families, feed: &feed.name }.write(feed, &feed.view.lock());
        }
        families.into_values().collect()
    }
}

struct Page<'a> {
    families: &'a mut BTreeMap<&'static str, MetricFamily>,
    feed: &'a str,
}

fn seconds_since(time: Option<DateTime<Utc>>) -> f64 {
    time.map_or(0, |time| (Utc::now() - time).num_seconds().max(0)) as f64
}

impl Page<'_> {
    fn write(&mut self, feed: &Feed, View { rules_error, trouble, sighting, record }: &View) {
        self.add("trommel_feed_failing", "Whether the feed's last pass failed.", &[], trouble.is_some().into());
        if let (Some(settings), Some(sighting)) = (&feed.settings, sighting) {
            let is_broken = rules_error.is_some().into();
            self.add("trommel_feed_rules_broken", "Whether the feed's rules cannot be used.", &[], is_broken);
            self.listing(sighting, matches!(settings.trigger, Trigger::Schedule(_)));
        }
        if let Some(record) = record {
            self.concerns(record);
            self.totals(&record.totals);
        }
    }

    fn listing(&mut self, sighting: &Sighting, has_schedule: bool) {
        self.add("trommel_feed_waiting_uploads", "New uploads that no load has taken.", &[], sighting.waiting as f64);
        let due = sighting.waiting - sighting.not_due;
        self.add("trommel_feed_due_uploads", "Those of them that wait only for room.", &[], due as f64);
        let waited = seconds_since(sighting.oldest().filter(|_| !has_schedule));
        self.add(
            "trommel_feed_oldest_waiting_seconds",
            "The age of the oldest, unless it awaits a schedule.",
            &[],
            waited,
        );
        for partner in &sighting.partners {
            let (labels, is_late) = ([("partner", &*partner.name)], partner.state == Punctuality::Late);
            self.add("trommel_partner_late", "Whether the partner's file is overdue.", &labels, is_late.into());
        }
    }

    fn concerns(&mut self, Record { standing, totals, rule_sets }: &Record) {
        let Standing { last_success, holds, losses, drift, unannounced_since, .. } = standing;
        if let Some(time) = last_success {
            let help = "When a load last ended with nothing held.";
            self.add("trommel_feed_last_success_timestamp_seconds", help, &[], time.timestamp() as f64);
        }
        let unfit: usize = holds.iter().flat_map(|hold| hold.datasets.values()).sum();
        for (cause, count) in [("unfit", unfit), ("duplicate", holds.iter().map(|hold| hold.duplicates.len()).sum())] {
            self.add("trommel_held_datasets", "Datasets that are still held.", &[("cause", cause)], count as f64);
        }
        let failed = holds.iter().filter(|hold| hold.has_failed).count();
        self.add("trommel_failed_loads", "Loads that failed, and that no retry has made good.", &[], failed as f64);
        for rule_set in rule_sets {
            let (labels, has_drifted) = ([("rule_set", &**rule_set)], drift.iter().any(|it| it.rule_set == *rule_set));
            self.add("trommel_header_drift", "Whether the header changed within a day.", &labels, has_drifted.into());
        }
        for (table, columns) in &totals.columns {
            for (column, total) in columns {
                let labels = [("table", &**table), ("column", &**column)];
                let loss = losses.iter().find(|loss| (&loss.table, &loss.column) == (table, column));
                let (share, limit) = loss.map_or((0.0, total.limit), |loss| (loss.share, loss.limit));
                let help = "The share of a dataset's cells that were invalid, if one was over the limit within a day.";
                self.add("trommel_column_loss_ratio", help, &labels, share);
                self.add("trommel_column_loss_limit_ratio", "The column's `alert_above`.", &labels, limit);
                self.add(
                    "trommel_invalid_cells_total",
                    "Invalid cells in loaded datasets.",
                    &labels,
                    total.invalid as f64,
                );
            }
        }
        let help = "How long the oldest load has waited for the webhook to take it.";
        self.add("trommel_oldest_unannounced_load_seconds", help, &[], seconds_since(*unannounced_since));
    }

    fn totals(&mut self, Totals { loads, retries, counts, rejects, .. }: &Totals) {
        for outcome in ["ok", "warn", "held", "cancelled", "failed"] {
            let count = loads.get(outcome).copied().unwrap_or(0);
            self.add("trommel_loads_total", "Loads that ended.", &[("outcome", outcome)], count as f64);
        }
        for (status, count) in
            [("ok", counts.ok_datasets), ("warn", counts.warn_datasets), ("held", counts.held_datasets)]
        {
            self.add("trommel_datasets_total", "Datasets of loads that are done.", &[("status", status)], count as f64);
        }
        let fates = ["loaded", "rejected", "skipped", "held"];
        for (fate, count) in fates.into_iter().zip([counts.rows, counts.rejected, counts.skipped, counts.held_records])
        {
            self.add("trommel_records_total", "Records of loads that are done.", &[("fate", fate)], count as f64);
        }
        for (reason, count) in rejects {
            self.add(
                "trommel_rejects_total",
                "Rejected records in loaded datasets.",
                &[("reason", reason)],
                *count as f64,
            );
        }
        self.add(
            "trommel_upload_bytes_total",
            "The size of the uploads of done loads.",
            &[],
            counts.input_bytes as f64,
        );
        self.add("trommel_repairs_total", "Chunks that ran again after a wrong guess.", &[], counts.repairs as f64);
        self.add("trommel_retries_total", "Loads that ended and were retries.", &[], *retries as f64);
    }

    fn add(&mut self, name: &'static str, help: &str, labels: &[(&str, &str)], value: f64) {
        let pair = |(name, value): &(&str, &str)| {
            let mut pair = LabelPair::default();
            pair.set_name((*name).into());
            pair.set_value((*value).into());
            pair
        };
        let mut metric = Metric::from_label([("feed", self.feed)].iter().chain(labels).map(pair).collect());
        let family = self.families.entry(name).or_default();
        family.set_name(name.into());
        family.set_help(help.into());
        if name.ends_with("_total") {
            let mut counter = Counter::default();
            counter.set_value(value);
            metric.set_counter(counter);
            family.set_field_type(MetricType::COUNTER);
        } else {
            let mut gauge = Gauge::default();
            gauge.set_value(value);
            metric.set_gauge(gauge);
            family.set_field_type(MetricType::GAUGE);
        }
        family.mut_metric().push(metric);
    }
}
