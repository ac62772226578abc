//! Uploads as content, telling a store that fails from a file that is bad.

use std::{
    io::{self, Read},
    sync::Arc,
};

use bytes::Bytes;
use parking_lot::Mutex;
use trommel_formats::Content;
use trommel_transport::{Object, Store, is_outage};

use crate::{Progress, SMALL_UPLOAD};

/// In S3, a look takes about as long as fetching this much.
const SMALL_OBJECT: u64 = 4 << 20;

/// Gives an upload's content, which may be on its way already.
pub type Asked = Box<dyn FnOnce() -> io::Result<Arc<dyn Content>> + Send>;

/// Readers of formats turn every error into "unreadable". An outage must not hold a good file, so it is noted here,
/// and fails the job instead.
#[derive(Clone)]
pub struct Inputs {
    pub(crate) store: Arc<dyn Store>,
    progress: Progress,
    outage: Arc<Mutex<Option<io::Error>>>,
}

impl Inputs {
    pub fn new(store: Arc<dyn Store>, progress: Progress) -> Self {
        Self { store, progress, outage: Arc::default() }
    }

    pub fn stored(&self, object: &Object) -> Arc<dyn Content> {
        Arc::new(Stored { inputs: self.clone(), object: object.clone() })
    }

    /// Reads nothing yet.
    pub(crate) fn later(&self, object: &Object) -> Asked {
        let stored = self.stored(object);
        Box::new(|| Ok(stored))
    }

    /// Starts to fetch a small upload, so that it is read once rather than once for each look at it.
    pub fn ask(&self, object: &Object) -> Asked {
        if object.size > if object.location.is_s3() { SMALL_OBJECT } else { SMALL_UPLOAD } {
            return self.later(object);
        }
        let (reader, size) = (self.stored(object).open_ahead(0, object.size), object.size as usize);
        Box::new(move || {
            let mut bytes = vec![0; size];
            reader?.read_exact(&mut bytes)?;
            Ok(Arc::new(Bytes::from(bytes)))
        })
    }

    /// Fails if the store has, since the last check.
    pub fn check(&self) -> io::Result<()> {
        self.outage.lock().take().map_or(Ok(()), Err)
    }

    fn note(&self, object: &Object, error: io::Error) -> io::Error {
        if is_outage(&error) && error.kind() != io::ErrorKind::Interrupted {
            let outage = io::Error::new(error.kind(), format!("cannot read {}: {error}", object.location));
            self.outage.lock().get_or_insert(outage);
        }
        error
    }
}

#[derive(Clone)]
struct Stored {
    inputs: Inputs,
    object: Object,
}

impl Content for Stored {
    fn open_ahead(&self, offset: u64, sure: u64) -> io::Result<Box<dyn Read + Send>> {
        let Object { location, size, version } = &self.object;
        let reader = self.inputs.store.read(location, Some(version), offset.min(*size)..*size, sure);
        Ok(Box::new(Watched {
            reader: reader.map_err(|error| self.inputs.note(&self.object, error))?,
            of: self.clone(),
        }))
    }

    fn size(&self) -> Option<u64> {
        Some(self.object.size)
    }
}

struct Watched {
    reader: Box<dyn Read + Send>,
    of: Stored,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Stored { inputs, object } = &self.of;
        let read = self.reader.read(buffer).map_err(|error| inputs.note(object, error))?;
        (inputs.progress)(read as u64);
        Ok(read)
    }
}
