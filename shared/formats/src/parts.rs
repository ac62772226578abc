//! Irregular text: files whose lines are of several kinds, each kind a dataset.
//!
//! A part is read as a text of its own, in which every other line is empty. So it is sniffed and tokenized as any
//! text is, and its lines keep their numbers.

use std::{
    collections::VecDeque,
    io::{self, Read},
    sync::Arc,
};

use trommel_report::Reason;
use trommel_rules::ReadSettings;

use crate::{
    Batch, Cell, Content, Dataset, Error, Fate, Layout, Row,
    blocks::Parcel,
    content::{Reader, fill, skip},
    cutter::strip_end_of_file_mark,
    dataset::Heads,
    decode::{Decoded, escape_bad_bytes},
    delimited,
    layout::Records,
    lines,
    producer::{Emit, produce},
};

/// The lines that one rule set selects.
#[derive(Clone)]
pub struct Part {
    text: Decoded,
    read: ReadSettings,
    /// The first of the lines that `skip_last` or `trailer` set aside, and the text of the last.
    closing: Option<(u64, String)>,
}

impl Part {
    pub fn new(dataset: &Dataset, read: &ReadSettings) -> Result<Self, Error> {
        let (text, count) = (dataset.text(read)?, read.closing_lines());
        let mut last = None;
        if count > 0 {
            for line in Lines::new(&text, read)? {
                last = Some(line?).filter(|(_, text)| !text.trim_ascii().is_empty()).or(last);
            }
        }
        let closing = last.map(|(line, text)| {
            ((line + 1).saturating_sub(count), String::from_utf8_lossy(text.trim_ascii_end()).into())
        });
        Ok(Self { text, read: read.clone(), closing })
    }

    pub fn heads(&self) -> Result<Heads, Error> {
        let read = ReadSettings { skip_last: None, trailer: None, ..self.read.clone() };
        delimited::heads(self.text.with_content(Arc::new(self.clone())), &read)
    }

    fn is_closing(&self, line: u64) -> bool {
        self.closing.as_ref().is_some_and(|(first, _)| line >= *first)
    }

    fn selects(&self, line: u64, text: &[u8]) -> bool {
        let ReadSettings { lines, starts_with, .. } = &self.read;
        lines.is_none_or(|lines| lines.contains(line))
            && starts_with.as_ref().is_none_or(|start| {
                [text, text.strip_prefix(b"\"").unwrap_or(text)].iter().any(|text| text.starts_with(start.as_bytes()))
            })
            && !self.is_closing(line)
    }

    fn skips(&self, line: u64, text: &[u8]) -> bool {
        line <= self.read.skip_first.unwrap_or(0)
            || self.is_closing(line)
            || text.trim_ascii().is_empty()
            || self.read.comment.as_ref().is_some_and(|comment| text.starts_with(comment.as_bytes()))
    }

    /// Completes the layout that one of this part's heads gave.
    ///
    /// `parent` is the layout of the records whose fields each row is to carry, with those fields. If `all_parts` are
    /// given, this is the dataset that rejects the lines which none of them selects or skips.
    pub fn finish(&self, own: Layout, parent: Option<(Layout, Vec<usize>)>, all_parts: Vec<Self>) -> Layout {
        let width = own.width + parent.as_ref().map_or(0, |(_, fields)| fields.len());
        let mut layout = Layout { width, read: self.read.clone(), ..own.clone() };
        // Other parts' lines are no records of this one.
        layout.preamble.records = layout.preamble.filled_records;
        let joiner = Arc::new(Joiner { part: self.clone(), own, parent, all_parts, width });
        layout.records = Records::Decoded(Arc::new(move || {
            let joiner = joiner.clone();
            Ok(Parcel::all(produce(move |emit| joiner.read(emit))))
        }));
        layout
    }
}

impl Content for Part {
    fn open_ahead(&self, offset: u64, _: u64) -> io::Result<Reader> {
        let lines = Lines::new(&self.text, &self.read).map_err(io::Error::other)?;
        skip(Box::new(Selection { part: self.clone(), lines, ready: VecDeque::new() }), offset)
    }

    fn size(&self) -> Option<u64> {
        None
    }
}

struct Selection {
    part: Part,
    lines: Lines,
    ready: VecDeque<u8>,
}

impl Read for Selection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_over = |line: u64| self.part.read.lines.is_some_and(|lines| line > lines.last);
        while self.ready.len() < buffer.len() && !is_over(self.lines.number + 1) {
            let Some((line, text)) = self.lines.next().transpose().map_err(io::Error::other)? else { break };
            // A bare LF would join a CR before it, and two lines would count as one.
            self.ready.extend(if self.part.selects(line, &text) { &text[..] } else { b"\r\n" });
        }
        self.ready.read(buffer)
    }
}

/// Each line's number and text, with its end.
struct Lines {
    reader: Reader,
    bytes: Vec<u8>,
    at: usize,
    is_all: bool,
    number: u64,
    limit: usize,
}

impl Lines {
    fn new(text: &Decoded, read: &ReadSettings) -> Result<Self, Error> {
        Ok(Self {
            reader: text.open(0)?,
            bytes: Vec::new(),
            at: 0,
            is_all: false,
            number: 0,
            limit: read.record_limit(),
        })
    }
}

impl Iterator for Lines {
    type Item = Result<(u64, Vec<u8>), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (end, next) = lines::end_or_rest(&self.bytes, self.at);
            if end - self.at > self.limit {
                return Some(Err(Error::record_too_long(self.limit).at(self.number + 1)));
            }
            if self.is_all || next < self.bytes.len() {
                let text = self.bytes[std::mem::replace(&mut self.at, next)..next].to_vec();
                self.number += 1;
                return (!text.is_empty()).then_some(Ok((self.number, text)));
            }
            self.bytes.drain(..std::mem::take(&mut self.at));
            let length = 2 * self.bytes.len() + (64 << 10);
            match fill(&mut self.reader, &mut self.bytes, length) {
                Ok(is_all) => self.is_all = is_all,
                Err(error) => return Some(Err(error.into())),
            }
            if self.is_all {
                strip_end_of_file_mark(&mut self.bytes);
            }
        }
    }
}

struct Joiner {
    part: Part,
    own: Layout,
    parent: Option<(Layout, Vec<usize>)>,
    all_parts: Vec<Part>,
    width: usize,
}

/// A parent record's line, and its fields unless it was rejected.
type Parent = (u64, Option<Vec<String>>);

impl Joiner {
    fn parents(&self) -> impl Iterator<Item = Result<Parent, Error>> + use<> {
        let parent = self.parent.clone();
        let batches = produce(move |emit| {
            let Some((layout, fields)) = parent else { return Ok(()) };
            layout.for_each(|batch| {
                let written = |row: usize| {
                    fields.iter().map(|field| batch.text.str(batch.row(row)[*field]).into_owned()).collect()
                };
                let rows = batch.rows.iter().enumerate().map(|(position, row)| (row.line, Some(written(position))));
                let is_lost =
                    |aside: &&crate::Aside| !matches!(aside.fate, Fate::Skipped | Fate::Rejected(Reason::Unselected));
                let mut records: Vec<Parent> =
                    rows.chain(batch.asides.iter().filter(is_lost).map(|aside| (aside.row.line, None))).collect();
                records.sort_by_key(|(line, _)| *line);
                emit(records)
            })
        });
        batches.flat_map(|records| {
            records.map_or_else(|error| vec![Err(error)], |records| records.into_iter().map(Ok).collect())
        })
    }

    fn read(&self, emit: Emit<'_, Batch>) -> Result<(), Error> {
        let is_taken = |line: u64, text: &[u8]| {
            self.all_parts.iter().any(|part| part.selects(line, text) || part.skips(line, text))
        };
        let lines = (!self.all_parts.is_empty()).then(|| Lines::new(&self.part.text, &self.part.read)).transpose()?;
        let mut strays = lines
            .into_iter()
            .flatten()
            .filter(|line| !matches!(line, Ok((line, text)) if is_taken(*line, text)))
            .peekable();
        let (mut parents, mut parent) = (self.parents().peekable(), None);
        let mut joined = Batch::new(self.width);
        let mut reject_strays = |before: u64, joined: &mut Batch, emit: Emit<'_, Batch>| {
            while let Some((line, text)) =
                strays.next_if(|stray| !matches!(stray, Ok((line, _)) if *line >= before)).transpose()?
            {
                let text = escape_bad_bytes(&text[..lines::end_or_rest(&text, 0).0], self.part.text.is_transcoded());
                let raw = joined.text.push(text.as_bytes());
                joined.set_aside(Row { raw, line }, Fate::Rejected(Reason::Unselected), &[]);
                self.emit_if_full(joined, emit)?;
            }
            Ok::<_, Error>(())
        };
        self.own.for_each(|batch| {
            let rows = batch.rows.iter().enumerate().map(|(position, row)| (*row, None, batch.row(position)));
            let asides = batch.asides.iter().filter(|aside| !aside.row.raw.is_empty());
            let mut records: Vec<_> = rows.chain(asides.map(|aside| (aside.row, Some(aside.fate), &[][..]))).collect();
            records.sort_by_key(|(row, ..)| row.line);
            for (row, fate, cells) in records {
                reject_strays(row.line, &mut joined, emit)?;
                while let Some((_, fields)) =
                    parents.next_if(|next| !matches!(next, Ok((line, _)) if *line >= row.line)).transpose()?
                {
                    parent = fields;
                }
                let mut copy = |cell: Cell| joined.text.push(batch.text.str(cell).as_bytes());
                let row = Row { raw: copy(row.raw), ..row };
                let is_orphan = self.parent.is_some() && parent.is_none();
                if let Some(fate) = fate.or(is_orphan.then_some(Fate::Rejected(Reason::NoParent))) {
                    joined.set_aside(row, fate, &[]);
                } else {
                    joined.cells.extend(cells.iter().map(|cell| copy(*cell)));
                    let cut = batch.cut.iter().filter(|(line, ..)| *line == row.line);
                    joined.cut.extend(cut.map(|(line, field, cell)| (*line, *field, copy(*cell))));
                    joined.cells.extend(parent.iter().flatten().map(|field| joined.text.push(field.as_bytes())));
                    joined.rescued.extend(batch.rescued.binary_search(&row.line).map(|_| row.line));
                    joined.suspect.extend(batch.suspect.binary_search(&row.line).map(|_| row.line));
                    joined.rows.push(row);
                }
                self.emit_if_full(&mut joined, emit)?;
            }
            Ok::<_, Error>(())
        })?;
        reject_strays(u64::MAX, &mut joined, emit)?;
        joined.last_line = self.part.closing.clone().map(|(_, text)| text);
        emit(joined)
    }

    fn emit_if_full(&self, joined: &mut Batch, emit: Emit<'_, Batch>) -> Result<(), Error> {
        if joined.is_full() { emit(std::mem::replace(joined, Batch::new(self.width))) } else { Ok(()) }
    }
}
