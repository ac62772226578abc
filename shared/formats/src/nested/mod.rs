//! Nested documents become flat datasets.
//!
//! Every nested format is told to a [`Visitor`] in the same few events. One visitor learns the document's [`Shape`].
//! A [`View`] of the shape says which elements are records and which are their columns, and a second visitor, the
//! [`Flattener`], fills batches by it.

mod document;
mod excerpt;
mod flatten;
mod json;
mod json_lines;
mod shape;
mod template;
mod view;
mod xml;

pub(crate) use self::{
    document::Document,
    flatten::Flattener,
    json::{is_json_object, starts_as_json},
    json_lines::scan_lines,
    shape::Survey,
    view::View,
    xml::as_declared,
};
use crate::{Error, Kind};

/// How an element stands in the one around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stance {
    /// Under a key, which should stand once.
    Member,
    /// In a list of objects, under the list's key.
    Item,
    /// An XML child: a list if it stands twice.
    Child,
    /// Apart from any child of the same name.
    Attribute,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Scalar<'a> {
    Null,
    /// It may be a list of plain values or of objects.
    EmptyList,
    Text(&'a str, Kind),
}

pub(crate) trait Visitor {
    fn enter(&mut self, name: &str, stance: Stance, line: u64) -> Result<(), Error>;
    fn value(&mut self, value: Scalar<'_>) -> Result<(), Error>;
    fn leave(&mut self) -> Result<(), Error>;

    /// The document's own text, in pieces: an element's come between its `enter` and its `leave`.
    fn source(&mut self, _: &[u8]) -> Result<(), Error> {
        Ok(())
    }
}
