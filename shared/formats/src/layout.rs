//! Everything needed to read a dataset's body.

use std::{ops::Range, sync::Arc};

use trommel_report::Reason;
use trommel_rules::ReadSettings;

use crate::{
    Batch, Block, Blocks, Content, Error, Position, Start,
    blocks::{Contents, Parcels, Source},
    cutter::Cutter,
    delimited::Path,
    lined::Lined,
};

#[derive(Clone)]
pub struct Layout {
    pub(crate) records: Records,
    pub read: ReadSettings,
    pub width: usize,
    pub body: Position,
    pub preamble: Preamble,
}

#[derive(Clone)]
pub(crate) enum Records {
    /// Text that threads can read apart.
    Lined(Box<Lined>),
    /// Whatever must be read from its start. Each call starts again.
    Decoded(Arc<dyn Fn() -> Result<Parcels, Error> + Send + Sync>),
}

/// What stands before the body. Whatever is not rejected is skipped.
#[derive(Clone, Debug, Default)]
pub struct Preamble {
    pub records: u64,
    /// Those of them that are not empty lines or comments.
    pub(crate) filled_records: u64,
    /// The line and text of each filled row above the header that is skipped.
    pub titles: Vec<(u64, String)>,
    pub rejects: Vec<(u64, Reason, String)>,
}

impl Layout {
    /// The offsets of the body, if it can be cut into chunks.
    pub fn extent(&self) -> Option<Range<u64>> {
        match &self.records {
            Records::Lined(lined) => lined.content.size().map(|size| self.body.offset..size),
            Records::Decoded(_) => None,
        }
    }

    /// The length of the body, where that is known without reading it.
    pub fn length(&self) -> Option<u64> {
        let Records::Lined(lined) = &self.records else { return None };
        Some(lined.content.length()?.saturating_sub(self.body.offset))
    }

    /// For those who want the cells of a record of any width: a wrong width no longer counts against a quote.
    pub fn keep_any_width(&mut self) {
        if let Records::Lined(lined) = &mut self.records {
            lined.is_lenient = true;
        }
    }

    pub fn use_path(&mut self, path: Path) {
        if let Records::Lined(lined) = &mut self.records {
            lined.path = path;
        }
    }

    /// The records that start before `stop` are sure to be wanted.
    pub fn blocks(&self, start: Start, stop: u64) -> Result<Blocks<'_>, Error> {
        Ok(Blocks(match &self.records {
            Records::Lined(lined) => Source::Text(Cutter::new(lined, start, stop)?),
            Records::Decoded(parcels) => Source::Parcels(parcels()?.peekable(), self.body),
        }))
    }

    /// Reads the block's records that start before `stop`, taking it that one starts where the block does.
    ///
    /// Returns where the first unread record starts: before `stop` if the block holds only part of it. A block
    /// that [has leftovers](Block::has_leftovers) is to be scanned again.
    pub fn scan(&self, block: &mut Block, stop: u64, each: &mut dyn FnMut(&mut Batch)) -> Result<Position, Error> {
        match (&self.records, &mut block.contents) {
            (Records::Lined(lined), Contents::Text(text)) => lined.scan(text, block.start, stop, each),
            (_, Contents::Parcels(..)) => block.unpack(each),
            (Records::Decoded(_), Contents::Text(_)) => unreachable!("a block is scanned by the layout that cut it"),
        }
    }

    /// Reads the body on this thread, until `each` fails. Nothing is fetched ahead, as a sample wants one batch.
    pub fn for_each<E: From<Error>>(&self, mut each: impl FnMut(&mut Batch) -> Result<(), E>) -> Result<(), E> {
        let mut blocks = self.blocks(Start::At(self.body), self.body.offset)?;
        let (mut unread, mut outcome): (Option<Block>, _) = (None, Ok(()));
        while outcome.is_ok() && !blocks.is_done() {
            let mut block = blocks.read(unread.as_ref().map_or(0, Block::len).max(64 << 10))?;
            if let Some(mut earlier) = unread.take() {
                earlier.extend(&block);
                block = earlier;
            }
            let end = loop {
                let end = self.scan(&mut block, u64::MAX, &mut |batch| {
                    if outcome.is_ok() {
                        outcome = each(batch)
                    }
                })?;
                if outcome.is_err() || !block.has_leftovers() {
                    break end;
                }
            };
            unread = (end.offset < block.end()).then(|| block.rest(end));
        }
        outcome
    }
}
