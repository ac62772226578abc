//! Reads every dataset, and groups those with the same headers into tables.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    convert::Infallible,
    io,
    ops::ControlFlow,
    sync::Arc,
};

use trommel_formats::{Content, Dataset, Entry, Error, Look, Preamble, visit};
use trommel_report::{Occurrences, Reason, Status, Tally, count, join};
use trommel_rules::{Format, ReadSettings};

use super::{
    profile::{Profile, Profiler},
    verdict::{Evidence, Verdict, judge},
};
use crate::{BLOCK_SIZE, Stretch, Unruled};

/// What one upload holds.
#[derive(Default)]
pub struct Survey {
    datasets: Vec<Surveyed>,
    unreadable: Vec<(String, Error)>,
}

pub(super) struct Surveyed {
    /// The upload's, with the member's or sheet's name.
    pub path: String,
    /// What its table would be named after.
    stem: String,
    /// What a rule set must say to read it as it was read here.
    pub records: Option<String>,
    pub is_headerless: bool,
    pub is_nested: bool,
    pub names: Vec<String>,
    is_semicolon: bool,
    under_header: Option<u64>,
    profiles: Vec<Profile>,
    /// Its rows, and the records that a load would reject whatever the types.
    tally: Tally,
    /// The lines above the header that would be skipped.
    pub titles: Vec<u64>,
}

impl Survey {
    pub fn of(source: &str, content: io::Result<Arc<dyn Content>>, read: &ReadSettings, threads: usize) -> Self {
        let (mut survey, mut sheets) = (Self::default(), Vec::new());
        let mut each = |entry| {
            let Entry::Dataset(dataset) = entry else { return ControlFlow::<()>::Continue(()) };
            match survey_dataset(source, &dataset, read, threads) {
                Ok(found) => {
                    sheets.extend(found.iter().map(|_| dataset.is_sheet()));
                    survey.datasets.extend(found);
                }
                Err(error) => survey.unreadable.push((join(source, &dataset.name), error)),
            }
            ControlFlow::Continue(())
        };
        let visited = content.map_err(Error::from).and_then(|content| visit(content, read, &|_| false, &mut each));
        survey.unreadable.extend(visited.err().map(|error| (source.to_owned(), error)));
        let books: Vec<String> = survey
            .datasets
            .iter()
            .map(|dataset| dataset.path.rsplit_once('/').unwrap_or_default().0.to_owned())
            .collect();
        for (position, dataset) in survey.datasets.iter_mut().enumerate().filter(|(position, _)| sheets[*position]) {
            let (book, sheet) = dataset.path.rsplit_once('/').unwrap_or_default();
            let is_only = [position.wrapping_sub(1), position + 1]
                .iter()
                .all(|other| books.get(*other).is_none_or(|other| other != book));
            dataset.stem = if is_only { stem(book).into() } else { format!("{}_{sheet}", stem(book)) };
        }
        survey
    }
}

fn survey_dataset(
    source: &str,
    dataset: &Dataset,
    read: &ReadSettings,
    threads: usize,
) -> Result<Vec<Surveyed>, Error> {
    let path = join(source, &dataset.name);
    let selections = Unruled::selections(dataset, read)?;
    let one = |records: &Option<String>| {
        let Unruled { head, choice, header, layout, records, .. } = Unruled::open(dataset, read, records.as_ref())?;
        let mut profiles = vec![Profile::default(); layout.width];
        let mut tally = Tally::default();
        let Preamble { titles, rejects, .. } = &layout.preamble;
        rejects.iter().for_each(|(line, reason, text)| tally.add_rejected(*reason, *line, text));
        let add = |(block, rejects): (Vec<Profile>, Tally)| {
            tally.merge(&rejects, 0);
            profiles.iter_mut().zip(block).for_each(|(sum, block)| sum.merge(block));
            Ok::<_, Infallible>(())
        };
        let Ok((_, error)) =
            Stretch::whole(&layout).read(&layout, BLOCK_SIZE, threads, &Profiler::new(layout.width, read), add);
        let report = head.report(choice);
        // A blank heading at the end, over nothing, is only padding.
        let is_padding =
            |column: &usize| choice.is_some() && *column >= header.named_width().max(1) && profiles[*column].is_empty();
        let width = layout.width - (0..layout.width).rev().take_while(is_padding).count();
        let surveyed = Surveyed {
            titles: titles.iter().map(|(line, _)| *line).collect(),
            is_nested: matches!(
                report.format,
                Some(Format::Json | Format::Jsonl | Format::Xml | Format::Avro | Format::Parquet)
            ),
            stem: [stem(&path), records.as_deref().map_or("", last_step)].join("_"),
            path: path.clone(),
            records,
            is_headerless: header.written().is_empty(),
            names: header.names()[..width].to_vec(),
            is_semicolon: report.delimiter.is_some_and(|delimiter| delimiter.starts_with(';')),
            under_header: (choice.is_some() && read.header.is_none()).then_some(layout.body.line),
            profiles,
            tally,
        };
        error.map_or(Ok((!head.is_empty()).then_some(surveyed)), Err)
    };
    let found = selections.iter().filter_map(|records| one(records).transpose()).collect::<Result<_, Error>>();
    match found {
        Err(error) if error.wants_thorough_look() && dataset.look() != Look::Thorough => {
            survey_dataset(source, &dataset.with_look(Look::Thorough), read, threads)
        }
        found => found,
    }
}

fn last_step(records: &str) -> &str {
    if records == ReadSettings::WRAPPER { "document" } else { records.rsplit('/').next().unwrap_or(records) }
}

/// `sales` of `in/sales.csv.gz`.
fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    let name = [".gz", ".zst", ".bz2"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// Rules in the making.
#[derive(Default)]
pub struct Draft {
    pub(super) tables: Vec<DraftTable>,
    by_names: HashMap<BTreeSet<String>, usize>,
    taken: HashSet<String>,
    /// For each stem, the number that its latest table was given.
    numbers: HashMap<String, usize>,
    /// The paths of the datasets that got no rule set, and why.
    pub unreadable: Vec<(String, Error)>,
}

pub(super) struct DraftTable {
    pub name: String,
    pub datasets: Vec<Surveyed>,
}

impl Draft {
    pub fn add(&mut self, survey: Survey) {
        self.unreadable.extend(survey.unreadable);
        for dataset in survey.datasets {
            let table = *self.by_names.entry(dataset.names.iter().cloned().collect()).or_insert(self.tables.len());
            if table == self.tables.len() {
                let name = self.unused_name(&dataset.stem);
                self.tables.push(DraftTable { name, datasets: Vec::new() });
            }
            self.tables[table].datasets.push(dataset);
        }
    }

    /// What a load would not keep, whatever its rules said of types; and whether that would hold a dataset.
    pub fn warnings(&self) -> Vec<(Status, String)> {
        let mut warnings: Vec<_> =
            self.unreadable.iter().map(|(path, error)| (Status::Held, format!("{path}: {error}"))).collect();
        for dataset in self.tables.iter().flat_map(|table| &table.datasets) {
            warnings.extend(
                dataset.warnings().into_iter().map(|(status, what)| (status, format!("{}: {what}", dataset.path))),
            );
        }
        warnings
    }

    fn unused_name(&mut self, stem: &str) -> String {
        let lower = stem.to_lowercase();
        let words: Vec<&str> =
            lower.split(|c: char| !c.is_alphanumeric() && c != '-').filter(|word| !word.is_empty()).collect();
        let name = if words.is_empty() { "data".into() } else { words.join("_") };
        let name = &name[..name.floor_char_boundary(100)];
        let number = self.numbers.entry(name.into()).or_default();
        loop {
            *number += 1;
            let name = if *number == 1 { name.into() } else { format!("{name}_{number}") };
            if !matches!(&*name, "rejects" | "losses") && self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}

impl Surveyed {
    fn warnings(&self) -> Vec<(Status, String)> {
        let mut warnings = Vec::new();
        if let [first, ..] = self.titles[..] {
            let lines = count(self.titles.len() as u64, "line");
            let what = format!("{lines} from line {first} would be skipped as a title; if that is wrong, set `header`");
            warnings.push((Status::Ok, what));
        }
        if self.is_headerless {
            warnings.push((Status::Ok, "its first row looks like the rest; if it is a header, set `header`".into()));
        }
        for (reason, Occurrences { count: records, first_line }) in &self.tally.rejects {
            let holds = matches!(reason, Reason::BadEncoding | Reason::ReorderedHeader)
                || self.tally.rejected() > self.tally.rows;
            let what = format!(
                "{} would be rejected, first at line {first_line}: {}",
                count(*records, "record"),
                reason.advice()
            );
            warnings.push((if holds { Status::Held } else { Status::Warn }, what));
        }
        for (name, profile) in self.names.iter().zip(&self.profiles).filter(|(_, profile)| profile.errors.count > 0) {
            let (cells, line) = (count(profile.errors.count, "cell"), profile.errors.first_line);
            let what = format!(
                "column {name} has {cells} with an error, or a formula without its result, first at line {line}; \
                 have a spreadsheet save the file, or take the column out"
            );
            warnings.push((Status::Warn, what));
        }
        warnings
    }
}

impl DraftTable {
    pub fn names(&self) -> &[String] {
        &self.datasets[0].names
    }

    pub fn verdicts(&self) -> Vec<Verdict> {
        let evidence = self.datasets.iter().map(|dataset| {
            let by_name: HashMap<&String, &Profile> = dataset.names.iter().zip(&dataset.profiles).collect();
            Evidence {
                source: &dataset.path,
                profiles: self.names().iter().map(|name| by_name[name]).collect(),
                is_semicolon: dataset.is_semicolon,
                under_header: dataset.under_header,
            }
        });
        judge(self.names().len(), &evidence.collect::<Vec<_>>())
    }
}
