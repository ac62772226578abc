//! The reduce job: merges results into a report, and lays the pieces out as files. It reads no table's bytes.

use std::{
    collections::{BTreeMap, HashSet},
    io::{self, BufRead, BufReader},
};

use chrono::{SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use trommel_engine::{
    shift_lines,
    write::{Schema, Segment},
};
use trommel_report::{Code, FileReport, Problem, Report, Spread, Status, TableReport, Tally, Timing, page::Page};
use trommel_rules::Lineage;
use trommel_transport::{Extent, Location, Part, Store};

use crate::{
    Scratch, State, Worker, early, for_each_request,
    open::{Closed, Found},
    scratch::{Piece, Stream},
    sink::Spooled,
    survey::Survey,
};

/// A finished load, not yet under its final names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub files: Vec<(String, Vec<Part>)>,
    pub report: Report,
}

impl Manifest {
    /// Puts the files under `prefix`, the report last.
    pub fn publish(&self, store: &dyn Store, prefix: &Location) -> io::Result<()> {
        for_each_request(store, &self.files, |(path, parts)| store.compose(&prefix.join(path), parts))?;
        store.compose(&prefix.join(Report::FILE), &[Part::Bytes(self.report.to_json())])
    }

    fn add(&mut self, path: String, parts: Vec<Part>) -> FileReport {
        let file = FileReport { path: path.clone(), bytes: parts.iter().map(Part::size).sum() };
        self.files.push((path, parts));
        file
    }
}

impl Worker<'_> {
    /// `state` must want no more jobs.
    pub fn reduce(&self, state: State, scratch: &mut Scratch) -> io::Result<Manifest> {
        let (chunks, repairs) = state.chunks_and_repairs();
        let (Found { datasets, ignored }, mut pieces) = self.gather(state, scratch)?;
        let (rules, options) = (&self.program.rules, &self.load.options);
        let matched: HashSet<&String> = datasets.iter().filter_map(|closed| closed.report.rule_set.as_ref()).collect();
        let problems: Vec<Problem> = rules
            .required()
            .filter(|name| !matched.contains(name) && !options.satisfied.contains(*name))
            .map(|name| Problem::new(Code::Missing, format!("rule set {name} is `required`, and got no dataset")))
            .collect();
        let statuses = datasets
            .iter()
            .map(|closed| closed.report.status)
            .chain(problems.iter().map(|problem| problem.code.status()));
        let status = statuses.max().unwrap_or_default();
        let is_void = options.strict && status == Status::Held;
        let mut tallies: Vec<Tally> = rules.tables.iter().map(|table| Tally::new(table.columns.len())).collect();
        for (table, tally) in datasets.iter().filter_map(|closed| closed.loaded.as_ref()).filter(|_| !is_void) {
            tallies[*table].merge(tally, 0);
        }

        let report = Report {
            version: Report::VERSION,
            status,
            rules_digest: rules.digest.clone(),
            load_id: rules
                .tables
                .iter()
                .any(|table| table.lineage.contains(&Lineage::LoadId))
                .then(|| self.load.id.clone()),
            ignored,
            problems,
            tables: BTreeMap::new(),
            datasets: datasets.into_iter().map(|closed| closed.report).collect(),
            files: Vec::new(),
            timing: Timing {
                started: self.load.started.to_rfc3339_opts(SecondsFormat::Secs, true),
                seconds: (Utc::now() - self.load.started).as_seconds_f64(),
                input_bytes: self.load.uploads.iter().map(|upload| upload.object.size).sum(),
                chunks,
                repairs,
            },
        };
        let mut manifest = Manifest { files: Vec::new(), report };
        for (position, (table, tally)) in rules.tables.iter().zip(&tallies).enumerate() {
            let pieces = pieces.remove(&Stream::Table(position)).unwrap_or_default();
            let mut files = Vec::new();
            if !is_void && !options.dry_run {
                for (number, pieces) in pack(&pieces, options.part_size).into_iter().enumerate() {
                    let path = options.path(&table.name, number);
                    files.push(manifest.add(path, table_parts(&self.program.schemas[position], pieces)?));
                }
            }
            manifest.report.tables.insert(table.name.clone(), TableReport::new(table, tally, files));
        }
        for (stream, path) in [(Stream::Rejects, Report::REJECTS), (Stream::Losses, Report::LOSSES)] {
            let extents = pieces.remove(&stream).unwrap_or_default().into_iter().map(|piece| piece.extent);
            let file = manifest.add(path.into(), joined(extents));
            manifest.report.files.push(file);
        }
        let page = Page::of(&manifest.report).to_html();
        let file = manifest.add(Report::PAGE.into(), vec![Part::Bytes(page.into_bytes())]);
        manifest.report.files.push(file);
        Ok(manifest)
    }

    /// Every dataset, and the pieces of each stream, in input order.
    fn gather(&self, mut state: State, scratch: &mut Scratch) -> io::Result<(Found, BTreeMap<Stream, Vec<Piece>>)> {
        let (mut all, mut streams) = (Found::default(), BTreeMap::<_, Vec<_>>::new());
        for mut opened in std::mem::take(&mut state.opened).into_values() {
            all.datasets.append(&mut opened.found.datasets);
            all.ignored.append(&mut opened.found.ignored);
            if let Some(cut) = opened.cut {
                let closed = match state.survey(&cut) {
                    Survey::Waiting(_) => {
                        return Err(io::Error::other("a load was reduced before its chunks were done"));
                    }
                    Survey::Broken(error) => {
                        opened.pieces.clear();
                        Closed::broken(&cut.account.report, error)
                    }
                    Survey::Proven(results, counts) => {
                        let mut closed = Closed::new(cut.account, *counts, &[], self);
                        let is_kept = |piece: &&Piece| closed.loaded.is_some() || !piece.stream.is_table();
                        let pieces = results.into_iter().flat_map(|(result, shift)| {
                            result.pieces.iter().filter(is_kept).map(move |piece| (piece, shift))
                        });
                        opened.pieces.extend(self.shifted(pieces, &mut closed.report.spread, scratch)?);
                        closed
                    }
                };
                all.datasets.push(closed);
            }
            opened.pieces.into_iter().for_each(|piece| streams.entry(piece.stream).or_default().push(piece));
        }
        Ok((all, streams))
    }

    /// The pieces, or for log entries whose line numbers are so much too low, corrected copies. Only now can those be
    /// added to the `spread`.
    fn shifted<'a>(
        &self,
        pieces: impl Iterator<Item = (&'a Piece, u64)>,
        spread: &mut Option<Spread>,
        scratch: &mut Scratch,
    ) -> io::Result<Vec<Piece>> {
        const BUFFER: usize = 256 << 10;
        const FETCHED_EARLY: u64 = 2 << 20;
        let ask = |(piece, shift): (&'a Piece, u64)| {
            let Extent { location, range } = &piece.extent;
            let read = || self.inputs.store.read(location, None, range.clone(), FETCHED_EARLY);
            (piece, shift, (!piece.stream.is_table() && shift > 0).then(read))
        };
        let mut shifted = Vec::new();
        for (piece, shift, entries) in early(pieces.map(ask), 1) {
            let Some(entries) = entries else {
                shifted.push(piece.clone());
                continue;
            };
            let mut entries = BufReader::with_capacity(BUFFER.min(piece.size() as usize), entries?);
            let mut sink = Spooled::new(self.program, &self.load.options, scratch);
            let (mut entry, spread) = (Vec::new(), spread.get_or_insert_default());
            while !entries.fill_buf()?.is_empty() {
                let mut bytes = Vec::new();
                while bytes.len() < BUFFER && entries.read_until(b'\n', &mut entry)? > 0 {
                    let line = shift_lines(&entry, shift, &mut bytes);
                    if piece.stream == Stream::Rejects {
                        spread.add_rejected(line)
                    } else {
                        spread.add_invalid(line)
                    }
                    entry.clear();
                }
                sink.append(piece.stream, Segment { bytes, group: None })?;
            }
            shifted.append(&mut sink.pieces);
        }
        Ok(shifted)
    }
}

/// The pieces of each file of a table. There is always one file, so that a table with no rows still has its columns.
fn pack(mut pieces: &[Piece], part_size: Option<u64>) -> Vec<&[Piece]> {
    // Room for the header or the footer.
    let room = part_size.map_or(u64::MAX, |part_size| part_size - part_size / 16);
    let mut files = Vec::new();
    while files.is_empty() || !pieces.is_empty() {
        let sizes = pieces.iter().scan(0, |size, piece| {
            *size += piece.size();
            Some(*size)
        });
        let (file, rest) = pieces.split_at(sizes.take_while(|size| *size <= room).count().max(1).min(pieces.len()));
        files.push(file);
        pieces = rest;
    }
    files
}

fn table_parts(schema: &Schema, pieces: &[Piece]) -> io::Result<Vec<Part>> {
    let mut parts = joined(pieces.iter().map(|piece| piece.extent.clone()));
    let opening = schema.opening();
    match parts.first_mut() {
        // Every scratch object starts with the opening.
        Some(Part::Extent(first)) if first.range.start == opening.len() as u64 => first.range.start = 0,
        _ => parts.insert(0, Part::Bytes(opening)),
    }
    parts.push(Part::Bytes(schema.closing(pieces.iter().flat_map(|piece| &piece.groups))?));
    Ok(parts)
}

/// The extents, with those that adjoin as one.
fn joined(extents: impl Iterator<Item = Extent>) -> Vec<Part> {
    let mut joined: Vec<Extent> = Vec::new();
    for extent in extents {
        match joined.last_mut().filter(|last| last.location == extent.location && last.range.end == extent.range.start)
        {
            Some(last) => last.range.end = extent.range.end,
            None => joined.push(extent),
        }
    }
    joined.into_iter().map(Part::Extent).collect()
}
