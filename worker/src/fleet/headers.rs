//! The headers that a load's datasets had. The report says where each stands, so only the start of a dataset is read.

use std::{collections::HashMap, io, ops::ControlFlow};

use trommel_engine::{Unruled, ordered};
use trommel_formats::{Dataset, Entry, Look, visit};
use trommel_report::{DatasetReport, Report, join};
use trommel_rules::{Rules, normalise};

use super::SeenHeader;
use crate::{Inputs, Load, SMALL_UPLOAD, Upload};

pub(super) fn read(load: &Load, rules: &Rules, inputs: &Inputs, report: &Report) -> io::Result<Vec<SeenHeader>> {
    let mut matched: HashMap<&str, Vec<&DatasetReport>> = HashMap::new();
    for dataset in report.datasets.iter().filter(|dataset| dataset.table.is_some()) {
        matched.entry(&dataset.source).or_default().push(dataset);
    }
    let of = |upload: &Upload| {
        matched.get(upload.source.as_str()).map_or_else(Vec::new, |datasets| of_upload(upload, datasets, rules, inputs))
    };
    let mut headers: Vec<SeenHeader> = Vec::new();
    let mut keep = |found: Vec<SeenHeader>| {
        for header in found {
            let last = headers.iter().rfind(|last| last.rule_set == header.rule_set);
            if last.is_none_or(|last| last.names != header.names) {
                headers.push(header);
            }
        }
        inputs.check()
    };
    for run in load.uploads.chunk_by(|a, b| a.object.size.max(b.object.size) <= SMALL_UPLOAD) {
        let mut uploads = run.iter();
        ordered(inputs.store.width().min(run.len()), || Ok(uploads.next()), of, &mut keep)?;
    }
    Ok(headers)
}

/// A header that can no longer be read, as of an upload that was replaced meanwhile, is left out.
fn of_upload(upload: &Upload, reports: &[&DatasetReport], rules: &Rules, inputs: &Inputs) -> Vec<SeenHeader> {
    let seen = |report: &DatasetReport, names| {
        let rule_set = report.rule_set.clone().or(report.table.clone())?;
        Some(SeenHeader { rule_set, source: upload.source.clone(), names })
    };
    let (mut written, implied): (Vec<&DatasetReport>, _) =
        reports.iter().partition(|report| report.read.header_row.is_some());
    let mut headers: Vec<_> = implied.iter().filter_map(|report| seen(report, implied_names(report)?)).collect();
    if written.is_empty() {
        return headers;
    }
    let is_ignored = |name: &str| rules.ignores(&join(&upload.source, name));
    _ = visit(inputs.stored(&upload.object), &rules.read, &is_ignored, &mut |entry| {
        if let Entry::Dataset(dataset) = entry {
            let is_of_it = |report: &mut &DatasetReport| {
                let part = report.rule_set.as_deref().unwrap_or_default();
                report.dataset == dataset.name || report.dataset == join(&dataset.name, part)
            };
            let (reports, start) = (written.extract_if(.., is_of_it), dataset.with_look(Look::Glance));
            headers.extend(reports.filter_map(|report| seen(report, written_names(&start, report, rules)?)));
        }
        if written.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    headers
}

fn written_names(dataset: &Dataset, report: &DatasetReport, rules: &Rules) -> Option<Vec<String>> {
    let read = &rules.rule_sets.iter().find(|set| set.name == report.rule_set)?.read;
    let Unruled { header, choice, .. } = Unruled::open_as(dataset, read, None, Some(&report.read)).ok()?;
    choice.map(|_| header.names().iter().take(header.named_width()).cloned().collect())
}

/// Where no row names the columns, as in JSON, their order means nothing, and only the whole dataset shows them all.
fn implied_names(report: &DatasetReport) -> Option<Vec<String>> {
    let known = report.columns.iter().map(|column| &column.name).filter(|name| !report.missing_columns.contains(name));
    let mut names: Vec<String> = known.chain(&report.unknown_columns).map(|name| normalise(name)).collect();
    names.sort();
    (report.records > 0).then_some(names)
}
