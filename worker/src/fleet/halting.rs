//! Jobs know nothing of being stopped. To one that is no longer wanted, the store simply goes out.

use std::{
    io::{self, Read},
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use trommel_transport::{Location, Part, Store, Writer};

#[derive(Clone, Default)]
pub(super) struct Halt(Arc<AtomicBool>);

impl Halt {
    pub fn call(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn check(&self) -> io::Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(io::Error::other("the job is no longer wanted")) } else { Ok(()) }
    }

    pub fn over(&self, store: Arc<dyn Store>) -> Arc<dyn Store> {
        Arc::new(Halting { inner: store, halt: self.clone() })
    }
}

struct Halting<T> {
    inner: T,
    halt: Halt,
}

impl Store for Halting<Arc<dyn Store>> {
    fn read(
        &self,
        location: &Location,
        version: Option<&str>,
        range: Range<u64>,
        sure: u64,
    ) -> io::Result<Box<dyn Read + Send>> {
        self.halt.check()?;
        Ok(Box::new(Halting { inner: self.inner.read(location, version, range, sure)?, halt: self.halt.clone() }))
    }

    fn write(&self, location: &Location) -> io::Result<Box<dyn Writer>> {
        self.inner.write(location)
    }

    fn compose(&self, location: &Location, parts: &[Part]) -> io::Result<()> {
        self.inner.compose(location, parts)
    }

    fn width(&self) -> usize {
        self.inner.width()
    }
}

impl Read for Halting<Box<dyn Read + Send>> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.halt.check()?;
        self.inner.read(buffer)
    }
}
