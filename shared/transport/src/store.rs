use std::{
    io::{self, Read},
    ops::Range,
};

use serde::{Deserialize, Serialize};

use crate::Location;

/// An input, pinned as it was when it was listed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub location: Location,
    pub size: u64,
    pub version: String,
}

/// Some bytes of an object that a [`Writer`] wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub location: Location,
    pub range: Range<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Bytes(Vec<u8>),
    Extent(Extent),
}

impl Part {
    pub fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Extent(Extent { range, .. }) => range.end - range.start,
        }
    }
}

pub trait Store: Send + Sync {
    /// Gives exactly the bytes of `range`, or an error. With a `version`, any other is an error of kind `InvalidData`.
    fn read(&self, location: &Location, version: Option<&str>, range: Range<u64>) -> io::Result<Box<dyn Read + Send>>;

    /// Starts an object. It can be read once it is finished.
    fn write(&self, location: &Location) -> io::Result<Box<dyn Writer>>;

    /// Makes an object of these parts. An extent that is the whole of its object may be moved rather than copied.
    fn compose(&self, location: &Location, parts: &[Part]) -> io::Result<()>;
}

pub trait Writer: Send {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Says that nothing from `length` on is wanted, and returns whether it was taken back.
    fn cut_back(&mut self, length: u64) -> io::Result<bool>;

    fn finish(self: Box<Self>) -> io::Result<()>;
}

/// Whether an error in reading is the store's, so that trying again may help, rather than the object's own.
pub fn is_outage(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidData, NotFound, PermissionDenied};
    !matches!(error.kind(), NotFound | PermissionDenied | InvalidData)
}
