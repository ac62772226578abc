//! Fills a batch with the records of one view.

use trommel_report::Reason;
use trommel_rules::ReadSettings;

use super::{Scalar, Stance, View, Visitor, shape::Open, view::Role};
use crate::{Batch, Cell, Error, Fate, Kind, Row};

/// Takes a full batch, and leaves an empty one.
type Flush<'a> = &'a mut dyn FnMut(&mut Batch) -> Result<(), Error>;

pub(crate) struct Flattener<'a> {
    view: &'a View,
    pub batch: Batch,
    flush: Option<Flush<'a>>,
    record_limit: usize,
    stack: Vec<Open>,
    /// How deep inside an element that is of no interest.
    ignored_depth: usize,
    /// The record being read, then the enclosing record's fields.
    cells: Vec<Cell>,
    line: u64,
    /// Its text, if a record is being read.
    raw: Option<Vec<u8>>,
    spare_raw: Vec<u8>,
    is_void: bool,
    /// Whether the record, and the enclosing one, gave one key two values.
    has_duplicate: [bool; 2],
    /// The batch's rows, and its weight, when the outermost record that is being read began.
    began_at: (usize, usize),
}

impl<'a> Flattener<'a> {
    /// Without `flush`, the batch only grows.
    pub fn new(view: &'a View, read: &ReadSettings, flush: Option<Flush<'a>>) -> Self {
        Self {
            view,
            batch: Batch::new(view.names.len()),
            flush,
            record_limit: read.record_limit(),
            stack: vec![Open::default()],
            ignored_depth: 0,
            cells: vec![Cell::NULL; view.names.len()],
            line: 0,
            raw: None,
            spare_raw: Vec::new(),
            is_void: false,
            has_duplicate: [false; 2],
            began_at: (0, 0),
        }
    }

    /// Forgets an element that broke off.
    pub fn abandon(&mut self) {
        self.stack.truncate(1);
        (self.ignored_depth, self.raw) = (0, None);
    }

    fn end_record(&mut self) -> Result<(), Error> {
        let mut raw = self.raw.take().unwrap_or_default();
        if !self.is_void {
            let row = Row { raw: self.batch.text.push(&raw), line: self.line };
            if self.has_duplicate[0] {
                self.batch.set_aside(row, Fate::Rejected(Reason::DuplicateKey), &self.cells);
            } else {
                self.batch.rows.push(row);
                self.batch.cells.extend_from_slice(&self.cells);
            }
        }
        raw.clear();
        self.spare_raw = raw;
        // A record's text and its values are both kept, and its cells count too.
        if self.batch.weight() - self.began_at.1 > 4 * self.record_limit + 2 * self.cells.len() {
            return Err(Error::record_too_long(self.record_limit).at(self.line));
        }
        Ok(())
    }

    /// The enclosing record's fields may follow the records inside it, so they are filled in at its end.
    fn end_enclosing(&mut self) {
        let (own, first_row) = (self.view.own_width, self.began_at.0);
        for row in self.batch.cells.chunks_exact_mut(self.cells.len().max(1)).skip(first_row) {
            row[own..].copy_from_slice(&self.cells[own..]);
        }
        if self.has_duplicate[1] {
            self.batch.sift(|_, row, _| (row >= first_row).then_some(Fate::Rejected(Reason::DuplicateKey)));
        }
    }
}

impl Visitor for Flattener<'_> {
    #[inline]
    fn enter(&mut self, name: &str, stance: Stance, line: u64) -> Result<(), Error> {
        if self.ignored_depth > 0 {
            self.ignored_depth += 1;
            return Ok(());
        }
        let (view, top) = (self.view, self.stack.len() - 1);
        let node = view.shape.child(&mut self.stack[top], name, stance).ok_or_else(Error::late_column)?;
        if view.role(node) == Role::Outside {
            self.ignored_depth = 1;
            return Ok(());
        }
        if stance == Stance::Item && !view.shape.nodes[node].repeats {
            return Err(Error::late_column());
        }
        self.stack.push(Open::at(node));
        if node == self.view.outermost() {
            self.began_at = (self.batch.rows.len(), self.batch.weight());
            self.cells[view.own_width..].fill(Cell::NULL);
            self.has_duplicate[1] = false;
        }
        if node == view.record {
            self.cells[..view.own_width].fill(Cell::NULL);
            (self.line, self.is_void, self.has_duplicate[0]) = (line, false, false);
            self.raw = Some(std::mem::take(&mut self.spare_raw));
        }
        Ok(())
    }

    #[inline]
    fn value(&mut self, value: Scalar<'_>) -> Result<(), Error> {
        if self.ignored_depth > 0 {
            return Ok(());
        }
        let node = self.stack[self.stack.len() - 1].node;
        let (column, text, kind) = match (self.view.role(node), value) {
            (_, Scalar::Null | Scalar::EmptyList) if node == self.view.record => {
                self.is_void = true;
                return Ok(());
            }
            (Role::Column(column), Scalar::Text(text, kind)) => (column, text, kind),
            (Role::Column(column), Scalar::EmptyList) => (column, "[]", Kind::Text),
            (_, Scalar::Text(..)) if !self.view.shape.nodes[node].has_value => return Err(Error::late_column()),
            _ => return Ok(()),
        };
        if text.len() > self.record_limit {
            return Err(Error::record_too_long(self.record_limit).at(self.line));
        }
        let earlier = self.cells[column];
        if !earlier.is_empty() && self.batch.text.bytes(earlier) != text.as_bytes() {
            self.has_duplicate[usize::from(column >= self.view.own_width)] = true;
        }
        self.cells[column] = self.batch.text.push_value(text, kind);
        Ok(())
    }

    #[inline]
    fn leave(&mut self) -> Result<(), Error> {
        if self.ignored_depth > 0 {
            self.ignored_depth -= 1;
            return Ok(());
        }
        let node = self.stack.pop().map_or(0, |open| open.node);
        if node == self.view.record {
            self.end_record()?;
        }
        if Some(node) == self.view.enclosing {
            self.end_enclosing();
        }
        if node == self.view.outermost()
            && self.batch.is_full()
            && let Some(flush) = &mut self.flush
        {
            flush(&mut self.batch)?;
        }
        Ok(())
    }

    #[inline]
    fn source(&mut self, text: &[u8]) -> Result<(), Error> {
        let Some(raw) = self.raw.as_mut().filter(|_| !self.view.is_wrapper) else { return Ok(()) };
        raw.extend_from_slice(text);
        if raw.len() > self.record_limit {
            Err(Error::record_too_long(self.record_limit).at(self.line))
        } else {
            Ok(())
        }
    }
}
