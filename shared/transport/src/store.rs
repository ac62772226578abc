use std::{
    io::{self, Read},
    ops::{ControlFlow, Range},
    time::SystemTime,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    ///
    /// The caller means to take the first `sure` bytes, so a store that is far away starts on them at once. Without
    /// a `version`, that is only for an object that is never replaced.
    fn read(
        &self,
        location: &Location,
        version: Option<&str>,
        range: Range<u64>,
        sure: u64,
    ) -> io::Result<Box<dyn Read + Send>>;

    /// Starts an object. It can be read once it is finished.
    fn write(&self, location: &Location) -> io::Result<Box<dyn Writer>>;

    /// Makes an object of these parts. An extent that is the whole of its object may be moved rather than copied.
    /// It never replaces another object: that is an error of kind `AlreadyExists`.
    fn compose(&self, location: &Location, parts: &[Part]) -> io::Result<()>;

    /// How many requests are worth making at once.
    fn width(&self) -> usize {
        1
    }
}

/// Is given an object of a listing, and when it was last written.
pub type Visitor<'a> = dyn FnMut(Object, SystemTime) -> ControlFlow<()> + 'a;

/// A store that many machines share. Here `compose` moves nothing, and may be repeated with the same parts.
pub trait ObjectStore: Store {
    fn get(&self, location: &Location) -> io::Result<Option<Vec<u8>>>;

    /// Writes an object unless there is one. Says whether the object now holds these bytes.
    fn create(&self, location: &Location, bytes: &[u8]) -> io::Result<bool>;

    fn find(&self, location: &Location) -> io::Result<Option<Object>>;

    /// Gives `each` the objects whose names start with `prefix` and come after `after`, until it breaks. It makes only
    /// list requests, and holds one page at a time. Not every store puts `a-b` before `a/b`, as S3 does.
    fn scan(&self, prefix: &Location, after: Option<&Location>, each: &mut Visitor<'_>) -> io::Result<()>;

    /// An object that is not there counts as removed.
    fn remove(&self, locations: &[Location]) -> io::Result<()>;

    /// Discards what writers in and below a folder have not finished.
    fn abandon(&self, folder: &Location) -> io::Result<()>;

    /// Whether one object can be made of these parts.
    fn can_compose(&self, parts: &[Part]) -> bool;

    /// The objects in and below a folder, in byte order. It stops once it has more than `enough`.
    fn list(&self, folder: &Location, enough: usize) -> io::Result<Vec<Object>> {
        let mut objects = Vec::new();
        self.scan(&folder.join(""), None, &mut |object, _| {
            objects.push(object);
            if objects.len() > enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        objects.sort_by(|a, b| a.location.cmp(&b.location));
        Ok(objects)
    }

    /// Removes everything in and below a folder, finished or not.
    fn clear(&self, folder: &Location) -> io::Result<()> {
        let objects = self.list(folder, usize::MAX)?;
        self.remove(&objects.into_iter().map(|object| object.location).collect::<Vec<_>>())?;
        self.abandon(folder)
    }
}

pub trait Writer: Send {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Says that nothing from `length` on is wanted, and returns whether it was taken back.
    fn cut_back(&mut self, length: u64) -> io::Result<bool>;

    fn finish(self: Box<Self>) -> io::Result<()>;
}

/// Whether an error is the store's, so that trying again may help, rather than the object's own.
pub fn is_outage(error: &io::Error) -> bool {
    use io::ErrorKind::{AlreadyExists, FileTooLarge, InvalidData, InvalidFilename, NotFound, PermissionDenied};
    !matches!(error.kind(), NotFound | PermissionDenied | InvalidData | InvalidFilename | AlreadyExists | FileTooLarge)
}

pub(crate) fn changed() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it changed while it was being loaded")
}

pub(crate) fn in_the_way(location: &Location) -> io::Error {
    io::Error::new(io::ErrorKind::AlreadyExists, format!("{location} is in the way"))
}
