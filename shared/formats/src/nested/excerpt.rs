//! The part of a surveyed document that holds a view's records. Each list costs its own length, not the document's.

use std::io::{self, Read};

use trommel_rules::{Format, ReadSettings};

use super::{Scalar, Stance, View, Visitor, json, xml};
use crate::{Content, Error, Position, decode::Decoded};

/// Tells the visitor of the document as far as `end`, which the survey counted, leaving out what it can of the start.
pub(super) fn walk(
    format: Format,
    text: &Decoded,
    read: &ReadSettings,
    (view, end): (&View, u64),
    visitor: &mut impl Visitor,
) -> Result<(), Error> {
    let mut excerpt = Excerpt { visitor, left: end, depth: 0, is_over: false };
    let walked = if format == Format::Xml {
        xml::walk(text.open(0)?, read, &mut excerpt)
    } else {
        let (opening, start) = json_opening(view).unwrap_or((String::new(), Position { offset: 0, line: 1 }));
        excerpt.left = (end - start.offset).saturating_add(opening.len() as u64);
        json::walk(Box::new(io::Cursor::new(opening).chain(text.open(start.offset)?)), start.line, read, &mut excerpt)
    };
    if excerpt.is_over { (0..excerpt.depth).try_for_each(|_| visitor.leave()) } else { walked }
}

/// What can stand for all that comes before the first item of the outermost list, and where that item is.
fn json_opening(view: &View) -> Option<(String, Position)> {
    let (shape, record) = (&view.shape, view.record);
    let list =
        std::iter::once(record).chain(shape.ancestors(record)).filter(|node| shape.nodes[*node].repeats).last()?;
    let is_enclosed = view.enclosing.is_some_and(|enclosing| enclosing < list);
    let start = shape.nodes[list].first_item.filter(|_| !is_enclosed)?;
    let keys = shape.names(0, list).into_iter().map(|name| format!("{{{}:", serde_json::Value::from(name)));
    Some((keys.collect::<String>() + "[", start))
}

struct Excerpt<'a, V> {
    visitor: &'a mut V,
    left: u64,
    depth: usize,
    is_over: bool,
}

impl<V: Visitor> Visitor for Excerpt<'_, V> {
    #[inline]
    fn enter(&mut self, name: &str, stance: Stance, line: u64) -> Result<(), Error> {
        self.depth += 1;
        self.visitor.enter(name, stance, line)
    }

    #[inline]
    fn value(&mut self, value: Scalar<'_>) -> Result<(), Error> {
        self.visitor.value(value)
    }

    #[inline]
    fn leave(&mut self) -> Result<(), Error> {
        self.depth -= 1;
        self.visitor.leave()
    }

    #[inline]
    fn source(&mut self, text: &[u8]) -> Result<(), Error> {
        self.is_over = text.len() as u64 > self.left;
        self.left = self.left.checked_sub(text.len() as u64).ok_or_else(Error::enough)?;
        self.visitor.source(text)
    }
}
