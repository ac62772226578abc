//! Where jobs put rows and log entries until the reducer gives them their place.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    io,
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use trommel_engine::{Program, write::RowGroup};
use trommel_transport::{Extent, Location, Store, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stream {
    Table(usize),
    Rejects,
    Losses,
}

impl Stream {
    pub fn is_table(self) -> bool {
        matches!(self, Self::Table(_))
    }
}

/// Whole rows or whole log entries, in a scratch object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Piece {
    pub stream: Stream,
    pub extent: Extent,
    pub groups: Vec<RowGroup>,
}

impl Piece {
    pub fn size(&self) -> u64 {
        self.extent.range.end - self.extent.range.start
    }
}

/// One object for each stream. Jobs that share it in order leave a table that only needs renaming, since each object
/// starts as the table's file does.
pub struct Scratch {
    store: Arc<dyn Store>,
    prefix: Location,
    spools: BTreeMap<Stream, Spool>,
}

struct Spool {
    writer: Box<dyn Writer>,
    location: Location,
    length: u64,
}

impl Scratch {
    /// No other scratch may have the same `prefix`.
    pub fn new(store: Arc<dyn Store>, prefix: Location) -> Self {
        Self { store, prefix, spools: BTreeMap::new() }
    }

    pub(crate) fn append(&mut self, program: &Program, stream: Stream, bytes: &[u8]) -> io::Result<Extent> {
        let spool = match self.spools.entry(stream) {
            Entry::Occupied(spool) => spool.into_mut(),
            Entry::Vacant(vacant) => {
                let (name, opening) = match stream {
                    Stream::Table(table) => (format!("table-{table}"), program.schemas[table].opening()),
                    Stream::Rejects => ("rejects".into(), Vec::new()),
                    Stream::Losses => ("losses".into(), Vec::new()),
                };
                let location = self.prefix.join(&name);
                let mut writer = self.store.write(&location)?;
                writer.append(&opening)?;
                vacant.insert(Spool { writer, location, length: opening.len() as u64 })
            }
        };
        spool.writer.append(bytes)?;
        let start = spool.length;
        spool.length += bytes.len() as u64;
        Ok(Extent { location: spool.location.clone(), range: start..spool.length })
    }

    /// Gives up a piece, and all that was appended to its stream after it.
    pub(crate) fn cut_back(&mut self, piece: &Piece) -> io::Result<()> {
        let start = piece.extent.range.start;
        if let Some(spool) = self.spools.get_mut(&piece.stream).filter(|spool| start < spool.length)
            && spool.writer.cut_back(start)?
        {
            spool.length = start;
        }
        Ok(())
    }

    /// Results name scratch objects, so they count only after this.
    pub fn finish(self) -> io::Result<()> {
        self.spools.into_values().try_for_each(|spool| spool.writer.finish())
    }
}
