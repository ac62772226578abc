//! Reads a stretch of a dataset on many threads: guess where each block starts, verify, repair.

use serde::{Deserialize, Serialize};
use trommel_formats::{Batch, Block, Error, Layout, Position, Start};

use crate::ordered;

/// So much text stays in a core's cache while it is worked on.
pub const BLOCK_SIZE: usize = 256 << 10;

/// The records that start from `start` on, and before `stop`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stretch {
    pub start: Start,
    pub stop: u64,
}

/// Where a stretch's first record really started, and where the record after its last does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Covered {
    pub start: Position,
    pub end: Position,
}

/// What is made of each block's records, on any thread. A block that was guessed wrong is made again.
pub trait Consumer: Sync {
    type Part<'a>
    where
        Self: 'a;
    type Made: Send;

    /// `bytes` is the block's length.
    fn begin(&self, bytes: usize) -> Self::Part<'_>;
    fn take(part: &mut Self::Part<'_>, batch: &mut Batch);
    fn end(&self, part: Self::Part<'_>) -> Self::Made;
}

impl Stretch {
    pub fn whole(layout: &Layout) -> Self {
        Self { start: Start::At(layout.body), stop: u64::MAX }
    }

    /// Gives `commit` what `consumer` made of the records, in order.
    ///
    /// The outer error is `commit`'s. The inner one is the data's, and means something only if the start was right.
    pub fn read<C: Consumer, E: Send>(
        self,
        layout: &Layout,
        block_size: usize,
        threads: usize,
        consumer: &C,
        mut commit: impl FnMut(C::Made) -> Result<(), E> + Send,
    ) -> Result<(Covered, Option<Error>), E> {
        let (Start::At(asked) | Start::Near(asked)) = self.start;
        let mut blocks = match layout.blocks(self.start, self.stop) {
            Ok(blocks) => blocks,
            Err(error) => return Ok((Covered { start: asked, end: asked }, Some(error))),
        };
        let start = blocks.position();
        let scanner = Scanner { layout, consumer, stop: self.stop };
        let mut prover = Prover { scanner: &scanner, proven: start, unread: None, tried: 0, commit: &mut commit };
        let length = layout
            .length()
            .map_or(u64::MAX, |length| (layout.body.offset + length).min(self.stop).saturating_sub(start.offset));
        let threads = threads.min((length / block_size as u64).saturating_add(1).try_into().unwrap_or(usize::MAX));

        let next = || {
            let left = self.stop.saturating_sub(blocks.position().offset);
            let size = left.min(block_size as u64) as usize;
            (left > 0 && !blocks.is_done()).then(|| blocks.read(size).map_err(Stop::Data)).transpose()
        };
        let mut outcome =
            ordered(threads, next, |block| scanner.scan(block, self.stop), |scanned| prover.prove(scanned));
        // The last record runs on past the stop.
        while outcome.is_ok()
            && let Some(mut unread) = prover.unread.take()
        {
            let more = blocks.read(unread.len() + 4096).map_err(Stop::Data);
            outcome = more.and_then(|more| {
                unread.extend(&more);
                prover.accept(scanner.scan(unread, self.stop))
            });
        }
        let covered = Covered { start, end: prover.proven };
        match outcome {
            Ok(()) => Ok((covered, None)),
            Err(Stop::Data(error)) => Ok((covered, Some(error))),
            Err(Stop::Commit(error)) => Err(error),
        }
    }
}

const LONG_RECORD: usize = 1 << 20;

enum Stop<E> {
    Data(Error),
    Commit(E),
}

struct Scanner<'a, C> {
    layout: &'a Layout,
    consumer: &'a C,
    stop: u64,
}

struct Scanned<Made> {
    block: Block,
    made: Made,
    end: Result<Position, Error>,
}

impl<C: Consumer> Scanner<'_, C> {
    fn scan(&self, mut block: Block, stop: u64) -> Scanned<C::Made> {
        let mut part = self.consumer.begin((block.end().min(stop).saturating_sub(block.start.offset)) as usize);
        let end = self.layout.scan(&mut block, stop.min(self.stop), &mut |batch| C::take(&mut part, batch));
        Scanned { block, made: self.consumer.end(part), end }
    }
}

/// The first block starts right. If each ends where the next begins, all do.
struct Prover<'a, C, Commit> {
    scanner: &'a Scanner<'a, C>,
    proven: Position,
    /// Bytes from `proven` on, which ended inside a record.
    unread: Option<Block>,
    /// How many of them were there when that was found.
    tried: usize,
    commit: Commit,
}

impl<C: Consumer, E, Commit: FnMut(C::Made) -> Result<(), E>> Prover<'_, C, Commit> {
    fn prove(&mut self, guessed: Scanned<C::Made>) -> Result<(), Stop<E>> {
        let boundary = guessed.block.start.offset;
        if let Some(mut unread) = self.unread.take() {
            unread.extend(&guessed.block);
            // A long record is read again only once it has doubled, or the time would grow with its square.
            if self.tried > LONG_RECORD && unread.len() < 2 * self.tried {
                self.unread = Some(unread);
                return Ok(());
            }
            self.accept(self.scanner.scan(unread, boundary))?;
        }
        match self.unread.take() {
            // A stray quote only seemed to run on, or nothing did.
            _ if self.proven.offset == boundary => self.accept(guessed),
            Some(unread) if self.proven.offset > boundary => self.accept(self.scanner.scan(unread, u64::MAX)),
            unread => {
                self.unread = unread;
                Ok(())
            }
        }
    }

    fn accept(&mut self, mut scanned: Scanned<C::Made>) -> Result<(), Stop<E>> {
        while scanned.end.is_ok() && scanned.block.has_leftovers() {
            (self.commit)(scanned.made).map_err(Stop::Commit)?;
            scanned = self.scanner.scan(scanned.block, u64::MAX);
        }
        let Scanned { block, made, end } = scanned;
        self.proven = end.map_err(Stop::Data)?;
        let is_unfinished = self.proven.offset < block.end().min(self.scanner.stop);
        self.unread = is_unfinished.then(|| block.rest(self.proven));
        self.tried = self.unread.as_ref().map_or(0, Block::len);
        (self.commit)(made).map_err(Stop::Commit)
    }
}
