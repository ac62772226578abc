//! One table's worth of an upload, and the ways that it can be read.

use std::sync::Arc;

use parking_lot::Mutex;
use trommel_report::Code;
use trommel_rules::{Format, ReadSettings};

use crate::{
    Content, Error, Head, columnar,
    content::{Prefixed, fill},
    decode::Decoded,
    delimited,
    detect::{self, Signature},
    lines,
    nested::{self, Document},
    workbook::{self, Sheet},
};

/// How much of a dataset is read to learn its columns, in formats whose header does not say it all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Look {
    /// Only the start, whatever the format. Good for showing, not for loading.
    Glance,
    /// Only the start of JSON Lines, JSON arrays and sheets. If the rest has more columns, reading it fails with an error that
    /// [`wants_thorough_look`](Error::wants_thorough_look).
    #[default]
    Usual,
    Thorough,
}

pub struct Dataset {
    /// The archive member or sheet; empty for a file that is one dataset.
    pub name: String,
    pub(crate) form: Form,
    look: Look,
    /// Each is surveyed once, however many rule sets ask. The key is what its reading depends on.
    documents: Mutex<Vec<(ReadSettings, Arc<Document>)>>,
}

#[derive(Clone)]
pub(crate) enum Form {
    Bytes(Arc<Prefixed>),
    Sheet(Arc<Sheet>),
}

pub type Heads = Box<dyn Iterator<Item = Head>>;

enum Opened {
    Delimited(Decoded),
    Nested(Arc<Document>),
    Sheet(Arc<Sheet>),
}

impl Dataset {
    pub(crate) fn new(name: String, form: Form) -> Self {
        Self { name, form, look: Look::Usual, documents: Mutex::default() }
    }

    /// The upload as one dataset, if it is text of one record after another, and so can be cut into chunks.
    pub fn of_lines(upload: Arc<dyn Content>, read: &ReadSettings) -> Result<Option<Self>, Error> {
        let content = Prefixed::new(upload)?;
        let is_lined = detect::signature(&content.first) == Signature::None
            && text_format(&Decoded::new(content.clone(), read)?, read)
                .is_ok_and(|format| !matches!(format, Format::Json | Format::Xml));
        Ok(is_lined.then(|| Self::new(String::new(), Form::Bytes(content))))
    }

    pub fn is_sheet(&self) -> bool {
        matches!(self.form, Form::Sheet(_))
    }

    pub fn look(&self) -> Look {
        self.look
    }

    pub fn with_look(&self, look: Look) -> Self {
        Self { look, ..Self::new(self.name.clone(), self.form.clone()) }
    }

    /// Whether a thorough look could find columns that this one misses.
    pub fn may_hide_columns(&self) -> bool {
        let documents = self.documents.lock();
        self.look == Look::Usual && (self.is_sheet() || documents.iter().any(|(_, document)| !document.is_complete()))
    }

    /// The first rows under each reading that could be right, the likeliest first.
    pub fn heads(&self, read: &ReadSettings) -> Result<Heads, Error> {
        match self.open(read)? {
            Opened::Delimited(content) => delimited::heads(content, read),
            Opened::Nested(document) => Ok(document.heads(read)),
            Opened::Sheet(sheet) => Ok(Box::new(std::iter::once(sheet.head(read, self.look)?))),
        }
    }

    /// The values of `records` that select its further datasets: arrays of objects and repeated elements.
    pub fn further_records(&self, read: &ReadSettings) -> Result<Vec<String>, Error> {
        Ok(if let Opened::Nested(document) = self.open(read)? { document.further_records() } else { Vec::new() })
    }

    pub(crate) fn text(&self, read: &ReadSettings) -> Result<Decoded, Error> {
        match self.open(read)? {
            Opened::Delimited(content) => Ok(content),
            _ => Err(Error::new(
                Code::NoMatch,
                "`lines`, `starts_with` and `parent` apply only to delimited and fixed-width text",
            )),
        }
    }

    fn open(&self, read: &ReadSettings) -> Result<Opened, Error> {
        let content = match &self.form {
            Form::Sheet(sheet) => return Ok(Opened::Sheet(sheet.clone())),
            Form::Bytes(content) => content,
        };
        let ReadSettings { format, encoding, skip_bytes, skip_first, max_record_bytes, max_columns, max_depth, .. } =
            *read;
        let key = ReadSettings {
            format,
            encoding,
            skip_bytes,
            skip_first,
            max_record_bytes,
            max_columns,
            max_depth,
            ..ReadSettings::default()
        };
        let mut documents = self.documents.lock();
        if let Some((_, document)) = documents.iter().find(|(known, _)| *known == key) {
            return Ok(Opened::Nested(document.clone()));
        }
        let document = match detect::signature(&content.first) {
            Signature::Foreign(what) => return Err(Error::foreign(what)),
            Signature::Zip | Signature::CompoundFile => return Err(workbook::no_workbook()),
            Signature::Columnar(format) => {
                Document::columnar(columnar::Table::open(format, content.clone(), read)?, read)?
            }
            _ => {
                let text = Decoded::new(content.clone(), read)?;
                match text_format(&text, read)? {
                    Format::Xml => {
                        Document::text(Format::Xml, nested::as_declared(text, content.clone(), read)?, read, self.look)?
                    }
                    format @ (Format::Json | Format::Jsonl) => Document::text(format, text, read, self.look)?,
                    Format::Csv | Format::Fixed => return Ok(Opened::Delimited(text)),
                    other => return Err(Error::unreadable(format_args!("it is not {other}, which `format` declares"))),
                }
            }
        };
        let document = Arc::new(document);
        documents.push((key, document.clone()));
        Ok(Opened::Nested(document))
    }
}

fn text_format(text: &Decoded, read: &ReadSettings) -> Result<Format, Error> {
    if let Some(declared) = read.format {
        return Ok(declared);
    }
    let (mut reader, mut bytes) = (text.open(0)?, Vec::with_capacity(1024));
    let mut is_all = fill(&mut reader, &mut bytes, 1024)?;
    if memchr::memchr3(b'{', b'[', b'<', &bytes).is_some() || bytes.trim_ascii().is_empty() {
        // Only a second line tells JSON Lines from JSON.
        let is_object_open = |bytes: &[u8]| bytes.trim_ascii_start().starts_with(b"{") && lines::count(bytes) < 2;
        let mut length = 16 << 10;
        while !is_all && (length == 16 << 10 || is_object_open(&bytes) && length < read.record_limit()) {
            length *= 2;
            is_all = fill(&mut reader, &mut bytes, length)?;
        }
    }
    detect::text_format(&bytes, is_all)
}
