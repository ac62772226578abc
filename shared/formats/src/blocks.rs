//! A body, block by block. A block is the unit of work for a thread.

use std::{collections::VecDeque, iter::Peekable};

use serde::{Deserialize, Serialize};

use crate::{Batch, Error, cutter::Cutter, lined::TextBlock};

/// A scan makes so much text of a block's parcels, or twice what they seemed to hold, before it leaves the rest.
const LEAST_UNPACKED: usize = 8 << 20;

/// A place in a dataset's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    pub line: u64,
}

/// Where to begin. The line is that of the first record, or else whatever the caller will count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// A record starts here.
    At(Position),
    /// At the likeliest record start from here on.
    Near(Position),
}

/// Records that a decoder has read, and the work that is left to make batches of them.
pub(crate) struct Parcel {
    /// About how many bytes of text they come to.
    pub weight: usize,
    pub unpack: Box<Unpack>,
}

/// Makes the next few batches and returns their weight, or `None` if all have been made.
type Unpack = dyn FnMut(&mut dyn FnMut(&mut Batch)) -> Result<Option<usize>, Error> + Send;
pub(crate) type Parcels = Box<dyn Iterator<Item = Result<Parcel, Error>> + Send>;

impl Parcel {
    pub fn all(batches: impl Iterator<Item = Result<Batch, Error>> + Send + 'static) -> Parcels {
        let parcel = |batch: Batch| {
            let (weight, mut batch) = (batch.weight(), Some(batch));
            let unpack = move |each: &mut dyn FnMut(&mut Batch)| {
                let Some(mut batch) = batch.take() else { return Ok(None) };
                each(&mut batch);
                Ok(Some(weight))
            };
            Self { weight, unpack: Box::new(unpack) }
        };
        Box::new(batches.map(move |batch| batch.map(parcel)))
    }
}

pub struct Block {
    pub start: Position,
    pub(crate) contents: Contents,
}

pub(crate) enum Contents {
    Text(TextBlock),
    /// Whole records, with their weight, which stands in for a length.
    Parcels(VecDeque<Parcel>, usize),
}

impl Block {
    pub fn len(&self) -> usize {
        match &self.contents {
            Contents::Text(text) => text.bytes.len(),
            Contents::Parcels(_, weight) => *weight,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn end(&self) -> u64 {
        self.start.offset + self.len() as u64
    }

    /// Whether a scan left some of its parcels, which held far more than they seemed to. Another scan goes on with them.
    pub fn has_leftovers(&self) -> bool {
        matches!(&self.contents, Contents::Parcels(parcels, _) if !parcels.is_empty())
    }

    pub(crate) fn unpack(&mut self, each: &mut dyn FnMut(&mut Batch)) -> Result<Position, Error> {
        let (mut made, most) = (0, (2 * self.len()).max(LEAST_UNPACKED));
        while made < most
            && let Contents::Parcels(parcels, _) = &mut self.contents
            && let Some(parcel) = parcels.front_mut()
        {
            match (parcel.unpack)(each)? {
                Some(weight) => made += weight,
                None => _ = parcels.pop_front(),
            }
        }
        Ok(Position { offset: self.end(), line: self.start.line })
    }

    /// The part from `start` on, of a block that ended inside a record. Only text does.
    pub fn rest(mut self, start: Position) -> Self {
        if let Contents::Text(text) = &mut self.contents {
            text.bytes.drain(..(start.offset - self.start.offset) as usize);
        }
        Self { start, ..self }
    }

    pub fn extend(&mut self, next: &Self) {
        if let (Contents::Text(text), Contents::Text(next)) = (&mut self.contents, &next.contents) {
            text.bytes.extend_from_slice(&next.bytes);
            (text.tail, text.is_last) = (next.tail.clone(), next.is_last);
        }
    }
}

pub struct Blocks<'a>(pub(crate) Source<'a>);

pub(crate) enum Source<'a> {
    Text(Cutter<'a>),
    Parcels(Peekable<Parcels>, Position),
}

impl Blocks<'_> {
    /// Where the next block starts.
    pub fn position(&self) -> Position {
        match &self.0 {
            Source::Text(cutter) => cutter.position(),
            Source::Parcels(_, position) => *position,
        }
    }

    pub fn is_done(&mut self) -> bool {
        match &mut self.0 {
            Source::Text(cutter) => cutter.is_done(),
            Source::Parcels(parcels, _) => parcels.peek().is_none(),
        }
    }

    /// The next block, of about `size` bytes.
    pub fn read(&mut self, size: usize) -> Result<Block, Error> {
        let start = self.position();
        let contents = match &mut self.0 {
            Source::Text(cutter) => Contents::Text(cutter.read(size)?),
            Source::Parcels(parcels, position) => {
                let (mut taken, mut weight) = (VecDeque::new(), 0);
                while weight < size
                    && let Some(parcel) = parcels.next().transpose()?
                {
                    weight += parcel.weight;
                    taken.push_back(parcel);
                }
                position.offset += weight as u64;
                Contents::Parcels(taken, weight)
            }
        };
        Ok(Block { start, contents })
    }
}
