//! A nested document whose shape is known, and the heads that it offers.

use std::sync::Arc;

use trommel_report::ReadReport;
use trommel_rules::{Format, ReadSettings};

use super::{Flattener, Survey, View, excerpt, json, json_lines, shape::Shape, view, xml};
use crate::{
    Batch, Content, Error, Head, Look, Position,
    blocks::Parcel,
    columnar,
    content::fill,
    dataset::Heads,
    decode::Decoded,
    delimited::Dialect,
    head::{Body, Keys},
    layout::Records,
    lined::Lined,
    producer::produce,
};

pub(crate) struct Document {
    format: Format,
    source: Source,
    shape: Arc<Shape>,
    /// Whether the shape is that of the whole document.
    is_complete: bool,
    /// Whether records beyond the part that was surveyed are wanted too.
    reads_on: bool,
    /// Of the first line of JSON Lines.
    start: Position,
}

enum Source {
    Text(Decoded),
    Columnar(Arc<columnar::Table>),
}

impl Document {
    pub fn text(format: Format, text: Decoded, read: &ReadSettings, look: Look) -> Result<Self, Error> {
        // Where the document is one list, its start shows which the records are. Elsewhere only the whole does.
        let mut first = Vec::new();
        fill(&mut text.open(0)?, &mut first, 64)?;
        let is_list = format == Format::Jsonl || format == Format::Json && first.trim_ascii_start().starts_with(b"[");
        let budget = if look == Look::Glance || look == Look::Usual && is_list { 256 << 10 } else { u64::MAX };
        let mut survey = Survey::new(read, budget);
        let (start, outcome) = match format {
            Format::Jsonl => json_lines::survey(&text, read, &mut survey),
            Format::Xml => (Position::default(), xml::walk(text.open(0)?, read, &mut survey)),
            _ => (Position::default(), json::walk(text.open(0)?, 1, read, &mut survey)),
        };
        let is_complete =
            outcome.map(|()| true).or_else(|error| if error.is_enough() { Ok(false) } else { Err(error) })?;
        let shape = Arc::new(survey.finish());
        if shape.nodes.len() == 1 {
            return Err(Error::unreadable("none of its lines is a JSON object"));
        }
        if format == Format::Xml && shape.nodes[1].name.eq_ignore_ascii_case("html") && read.records.is_none() {
            return Err(Error::unreadable(
                "it is a web page; if it holds a table, open it in a spreadsheet and save that",
            ));
        }
        Ok(Self {
            format,
            source: Source::Text(text),
            shape,
            is_complete,
            reads_on: !is_complete && look != Look::Glance,
            start,
        })
    }

    pub fn columnar(table: columnar::Table, read: &ReadSettings) -> Result<Self, Error> {
        let mut survey = Survey::new(read, u64::MAX);
        table.describe(read, &mut survey)?;
        let (format, shape) = (table.format, Arc::new(survey.finish()));
        Ok(Self {
            format,
            source: Source::Columnar(Arc::new(table)),
            shape,
            is_complete: true,
            reads_on: false,
            start: Position::default(),
        })
    }

    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    pub fn further_records(&self) -> Vec<String> {
        view::further(&self.shape)
    }

    pub fn heads(self: Arc<Self>, read: &ReadSettings) -> Heads {
        let (views, read) = (View::candidates(&self.shape, read.records.as_deref()), read.clone());
        Box::new(views.into_iter().map(move |(record, enclosing)| {
            let view = Arc::new(View::new(self.shape.clone(), record, enclosing, read.records.as_deref()));
            let keys = Keys { view: view.clone(), start: self.start };
            let encoding = if let Source::Text(text) = &self.source { Some(text.name()) } else { None };
            let records = Some(view.path()).filter(|path| !path.is_empty());
            let report = ReadReport { format: Some(self.format), encoding, records, ..ReadReport::default() };
            let document = self.clone();
            Head::of_keys(&read, report, keys, Arc::new(move |body: Body<'_>| document.records(&view, body)))
        }))
    }

    fn records(&self, view: &Arc<View>, Body { read, start, .. }: Body<'_>) -> Records {
        let (format, view, read) = (self.format, view.clone(), read.clone());
        match &self.source {
            Source::Text(text) if format == Format::Jsonl => {
                let lines_alone = Dialect::new(
                    "",
                    None,
                    None,
                    &ReadSettings { max_record_bytes: read.max_record_bytes, ..ReadSettings::default() },
                );
                let lined = Lined::new(text.clone(), &read, start, lines_alone, view.names.len());
                Records::Lined(Box::new(Lined { view: Some(view), ..lined }))
            }
            Source::Text(text) => {
                let (text, end) = (text.clone(), view.end().filter(|_| !self.reads_on).unwrap_or(u64::MAX));
                Records::Decoded(Arc::new(move || {
                    let (text, view, read) = (text.clone(), view.clone(), read.clone());
                    Ok(Parcel::all(produce(move |emit| {
                        let mut flush =
                            |batch: &mut Batch| emit(std::mem::replace(batch, Batch::new(view.names.len())));
                        let mut flattener = Flattener::new(&view, &read, Some(&mut flush));
                        excerpt::walk(format, &text, &read, (&view, end), &mut flattener)?;
                        let last = flattener.batch;
                        emit(last)
                    })))
                }))
            }
            Source::Columnar(table) => {
                let table = table.clone();
                Records::Decoded(Arc::new(move || table.parcels(&view, &read)))
            }
        }
    }
}
