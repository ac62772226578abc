//! Where cleaned blocks go while it is still open whether their dataset loads.

use std::{collections::BTreeMap, io};

use trommel_engine::{
    Program,
    write::{Rows, Segment},
};

use crate::{
    Options, Scratch,
    scratch::{Piece, Stream},
};

/// One block's share of each stream.
pub(crate) struct Written<R> {
    pub table: usize,
    pub rows: R,
    pub rejects: Vec<u8>,
    pub losses: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Undo {
    /// A held dataset keeps its logs: they are the evidence.
    Rows,
    Everything,
}

pub(crate) trait Sink: Send {
    type Rows: Send;
    type Error: Send;

    /// Runs on any thread.
    fn prepare(rows: Rows) -> Self::Rows;
    fn write(&mut self, block: Written<Self::Rows>) -> Result<(), Self::Error>;
    fn mark(&mut self) -> usize;
    fn undo(&mut self, mark: usize, undo: Undo) -> Result<(), Self::Error>;
}

/// Writes to scratch as it goes, so that memory stays flat.
pub(crate) struct Spooled<'a> {
    program: &'a Program,
    scratch: &'a mut Scratch,
    grain: u64,
    pub pieces: Vec<Piece>,
    /// Pieces before this one must not grow, or an undo would miss what they gained.
    last_mark: usize,
}

impl<'a> Spooled<'a> {
    pub fn new(program: &'a Program, options: &Options, scratch: &'a mut Scratch) -> Self {
        Self { program, scratch, grain: options.grain(), pieces: Vec::new(), last_mark: 0 }
    }

    pub fn append(&mut self, stream: Stream, Segment { bytes, group }: Segment) -> io::Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let extent = self.scratch.append(self.program, stream, &bytes)?;
        let has_room = |piece: &&mut Piece| !stream.is_table() || piece.size() + bytes.len() as u64 <= self.grain;
        match self.pieces[self.last_mark..].iter_mut().rfind(|piece| piece.stream == stream).filter(has_room) {
            Some(last) if last.extent.range.end == extent.range.start => {
                last.extent.range.end = extent.range.end;
                last.groups.extend(group);
            }
            _ => self.pieces.push(Piece { stream, extent, groups: group.into_iter().collect() }),
        }
        Ok(())
    }
}

impl Sink for Spooled<'_> {
    type Rows = Segment;
    type Error = io::Error;

    fn prepare(rows: Rows) -> Segment {
        rows.seal()
    }

    fn write(&mut self, Written { table, rows, rejects, losses }: Written<Segment>) -> io::Result<()> {
        self.append(Stream::Table(table), rows)?;
        self.append(Stream::Rejects, Segment { bytes: rejects, group: None })?;
        self.append(Stream::Losses, Segment { bytes: losses, group: None })
    }

    fn mark(&mut self) -> usize {
        self.last_mark = self.pieces.len();
        self.last_mark
    }

    fn undo(&mut self, mark: usize, undo: Undo) -> io::Result<()> {
        let undone = self.pieces.extract_if(mark.., |piece| undo == Undo::Everything || piece.stream.is_table());
        undone.collect::<Vec<_>>().iter().try_for_each(|piece| self.scratch.cut_back(piece))?;
        self.mark();
        Ok(())
    }
}

/// Keeps small uploads in memory, so that many can be cleaned at once and share a segment.
#[derive(Default)]
pub(crate) struct Buffered {
    blocks: Vec<Written<Rows>>,
    size: usize,
}

/// A small upload grew too large to keep in memory.
pub(crate) struct Overflow;

impl Buffered {
    const MOST_BYTES: usize = 8 << 20;

    /// Makes room for another upload, and returns what the last one took.
    pub fn renew_allowance(&mut self) -> usize {
        std::mem::take(&mut self.size)
    }

    pub fn seal(self) -> Vec<Written<Segment>> {
        let mut tables: BTreeMap<usize, Rows> = BTreeMap::new();
        let (mut rejects, mut losses) = (Vec::new(), Vec::new());
        for mut block in self.blocks {
            tables.entry(block.table).or_insert_with(Rows::discarded).append(block.rows);
            rejects.append(&mut block.rejects);
            losses.append(&mut block.losses);
        }
        let written = |(table, rows): (usize, Rows)| Written {
            table,
            rows: rows.seal(),
            rejects: std::mem::take(&mut rejects),
            losses: std::mem::take(&mut losses),
        };
        tables.into_iter().map(written).collect()
    }
}

impl Sink for Buffered {
    type Rows = Rows;
    type Error = Overflow;

    fn prepare(rows: Rows) -> Rows {
        rows
    }

    fn write(&mut self, block: Written<Rows>) -> Result<(), Overflow> {
        self.size += block.rows.size() + block.rejects.len() + block.losses.len();
        self.blocks.push(block);
        if self.size > Self::MOST_BYTES { Err(Overflow) } else { Ok(()) }
    }

    fn mark(&mut self) -> usize {
        self.blocks.len()
    }

    fn undo(&mut self, mark: usize, undo: Undo) -> Result<(), Overflow> {
        match undo {
            Undo::Rows => self.blocks[mark..].iter_mut().for_each(|block| block.rows = Rows::discarded()),
            Undo::Everything => self.blocks.truncate(mark),
        }
        Ok(())
    }
}
