//! XML, told to a visitor. Nothing outside the document is ever read.

use std::{
    borrow::Cow,
    collections::HashMap,
    io::{BufReader, Read},
    sync::Arc,
};

use quick_xml::{
    XmlVersion,
    escape::resolve_xml_entity,
    events::{BytesRef, BytesStart, Event},
};
use trommel_rules::ReadSettings;

use super::{Scalar, Stance, Visitor};
use crate::{
    Content, Error, Kind,
    content::{Reader, fill},
    decode::Decoded,
};

/// The text in the encoding that its declaration gives, unless a BOM or the rules have given one.
pub(crate) fn as_declared(text: Decoded, raw: Arc<dyn Content>, read: &ReadSettings) -> Result<Decoded, Error> {
    let mut first = Vec::new();
    fill(&mut text.open(0)?, &mut first, 256)?;
    let first = String::from_utf8_lossy(&first);
    let label = match quick_xml::Reader::from_str(first.trim_start()).read_event() {
        Ok(Event::Decl(declaration)) => declaration.encoding().and_then(Result::ok).map(Cow::into_owned),
        _ => None,
    };
    // A declaration that could be read as it stands is not in UTF-16, whatever it says.
    let is_wide = |label: &String| label.to_ascii_lowercase().starts_with("utf-16");
    let Some(label) = label.filter(|label| read.encoding.is_none() && !text.has_bom(read) && !is_wide(label)) else {
        return Ok(text);
    };
    let encoding = label.parse().map_err(|cause| Error::unreadable(format_args!("{cause} in `encoding`")))?;
    Ok(Decoded::new(raw, &ReadSettings { encoding: Some(encoding), ..read.clone() })?)
}

pub(super) fn walk(reader: Reader, read: &ReadSettings, visitor: &mut impl Visitor) -> Result<(), Error> {
    const BUFFER: usize = 64 << 10;
    let mut reader = quick_xml::Reader::from_reader(BufReader::with_capacity(BUFFER, reader.take(0)));
    let mut walker = Walker {
        read,
        visitor,
        entities: HashMap::new(),
        text: String::new(),
        open: Vec::new(),
        has_root: false,
        line: 1,
    };
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        // The library would gather one event's text however long it is.
        reader.get_mut().get_mut().set_limit((read.record_limit() + BUFFER) as u64);
        let event = reader.read_event_into(&mut buffer);
        let taken = match event {
            _ if reader.get_ref().get_ref().limit() == 0 => Err(Error::record_too_long(read.record_limit())),
            Ok(Event::Eof) if walker.open.is_empty() && walker.has_root => return Ok(()),
            Ok(event) => walker.take(&event),
            Err(error) => Err(failure(error)),
        };
        taken
            .map_err(|error| if error.line.is_none() && !error.is_enough() { error.at(walker.line) } else { error })?;
    }
}

fn failure(error: impl Into<quick_xml::Error>) -> Error {
    match error.into() {
        quick_xml::Error::Encoding(_) => Error::bad_encoding(),
        quick_xml::Error::Io(error) => {
            Arc::into_inner(error).map_or_else(|| Error::unreadable("it cannot be read"), Error::from)
        }
        error => Error::corrupt("XML", error),
    }
}

struct Walker<'a, V> {
    read: &'a ReadSettings,
    visitor: &'a mut V,
    entities: HashMap<String, String>,
    /// The text of each open element, one after another.
    text: String,
    /// For each open element, where its text starts.
    open: Vec<usize>,
    has_root: bool,
    line: u64,
}

impl<V: Visitor> Walker<'_, V> {
    fn take(&mut self, event: &Event<'_>) -> Result<(), Error> {
        match event {
            Event::Start(tag) => self.start(tag, b">")?,
            Event::Empty(tag) => self.start(tag, b"/>").and_then(|()| self.end())?,
            Event::End(tag) => self.source(b"</", tag, b">").and_then(|()| self.end())?,
            Event::Text(text) => {
                // Indentation between children would pile up in the root.
                let is_own = self.open.last().is_some_and(|start| *start < self.text.len());
                if is_own || !text.trim_ascii().is_empty() {
                    self.append(&text.xml10_content())?;
                }
                self.visitor.source(text.as_bytes())?;
            }
            Event::CData(text) => {
                self.append(&text.xml10_content()).and_then(|()| self.source(b"<![CDATA[", text, b"]]>"))?
            }
            Event::GeneralRef(reference) => {
                self.resolve(reference).and_then(|()| self.source(b"&", reference, b";"))?
            }
            Event::DocType(definition) => self.entities = literal_entities(definition),
            Event::Comment(_) | Event::Decl(_) | Event::PI(_) => {}
            Event::Eof => return Err(Error::corrupt("XML", "it ends before its root element does")),
        }
        self.line += event.bytes().filter(|byte| *byte == b'\n').count() as u64;
        Ok(())
    }

    fn source(&mut self, before: &[u8], text: &str, after: &[u8]) -> Result<(), Error> {
        [before, text.as_bytes(), after].into_iter().try_for_each(|piece| self.visitor.source(piece))
    }

    fn append(&mut self, text: &str) -> Result<(), Error> {
        if self.open.is_empty() && !text.trim_matches(['\u{1a}', '\u{feff}', ' ', '\r', '\n']).is_empty() {
            return Err(Error::corrupt("XML", "there is text outside its root element"));
        }
        self.text.push_str(text);
        if self.text.len() > self.read.record_limit() {
            Err(Error::record_too_long(self.read.record_limit()))
        } else {
            Ok(())
        }
    }

    fn resolve(&mut self, reference: &BytesRef<'_>) -> Result<(), Error> {
        let text = match reference.resolve_char_ref().map_err(failure)? {
            Some(character) => character.to_string(),
            None => entity(&self.entities, reference).ok_or_else(|| {
                let name: String = reference.chars().take(40).collect();
                Error::unreadable(format_args!("the entity &{name}; is not plain text defined in the document, and trommel fetches and expands no other"))
            })?.to_owned(),
        };
        self.append(&text)
    }

    fn start(&mut self, tag: &BytesStart<'_>, close: &[u8]) -> Result<(), Error> {
        if self.open.len() >= self.read.depth_limit() {
            return Err(Error::too_deep(self.read));
        }
        self.visitor.enter(tag.local_name().into_inner(), Stance::Child, self.line)?;
        self.source(b"<", tag, close)?;
        self.open.push(self.text.len());
        self.has_root = true;
        if tag.attributes_raw().is_empty() {
            return Ok(());
        }
        // A repeated attribute is found by the visitor. The library's own check is quadratic.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(failure)?;
            if attribute.key.as_namespace_binding().is_some() || attribute.key.0.starts_with("xsi:") {
                continue;
            }
            let value = attribute
                .normalized_value_with(XmlVersion::Implicit1_0, 2, |name| entity(&self.entities, name))
                .map_err(failure)?;
            self.visitor.enter(attribute.key.local_name().into_inner(), Stance::Attribute, self.line)?;
            self.visitor.value(Scalar::Text(&value, Kind::Text))?;
            self.visitor.leave()?;
        }
        Ok(())
    }

    fn end(&mut self) -> Result<(), Error> {
        let start =
            self.open.pop().ok_or_else(|| Error::corrupt("XML", "an element is closed that was never opened"))?;
        if !self.text[start..].trim_ascii().is_empty() {
            self.visitor.value(Scalar::Text(&self.text[start..], Kind::Text))?;
        }
        self.text.truncate(start);
        self.visitor.leave()
    }
}

fn entity<'a>(declared: &'a HashMap<String, String>, name: &str) -> Option<&'a str> {
    resolve_xml_entity(name).or_else(|| declared.get(name).map(String::as_str))
}

/// The entities that stand for a short text with no markup and no other entity in it, so that none can blow up.
fn literal_entities(definition: &str) -> HashMap<String, String> {
    const LONGEST: usize = 1024;
    let literal = |declaration: &str| {
        let (name, rest) = declaration.trim_start().split_once(char::is_whitespace)?;
        let quote = rest.trim_start().chars().next().filter(|quote| matches!(quote, '"' | '\''))?;
        let (value, _) = rest.trim_start()[1..]
            .split_once(quote)
            .filter(|(value, _)| value.len() <= LONGEST && !value.contains('<'))?;
        Some((name.to_owned(), quick_xml::escape::unescape(value).ok()?.into_owned()))
    };
    definition.split("<!ENTITY").skip(1).filter_map(literal).collect()
}
