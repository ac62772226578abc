//! An object store in memory, on which a whole fleet can be simulated.

use std::{
    collections::BTreeMap,
    io::{self, Cursor, Read},
    ops::Range,
    sync::Arc,
    time::SystemTime,
};

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};

use crate::{
    Location, Object, ObjectStore, Part, Store, Visitor, Writer, fingerprint,
    store::{changed, in_the_way},
};

#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<BTreeMap<Location, Stored>>>);

type Stored = (Object, Bytes, SystemTime);

impl Memory {
    fn objects(&self) -> MutexGuard<'_, BTreeMap<Location, Stored>> {
        self.0.lock()
    }
}

fn stored(location: &Location, bytes: Vec<u8>) -> Stored {
    let object = Object { location: location.clone(), size: bytes.len() as u64, version: fingerprint(&bytes) };
    (object, bytes.into(), SystemTime::now())
}

impl Store for Memory {
    fn read(
        &self,
        location: &Location,
        version: Option<&str>,
        range: Range<u64>,
        _: u64,
    ) -> io::Result<Box<dyn Read + Send>> {
        let (object, bytes, _) = self.objects().get(location).cloned().ok_or(io::ErrorKind::NotFound)?;
        if version.is_some_and(|version| version != object.version) || range.end > object.size {
            return Err(changed());
        }
        Ok(Box::new(Cursor::new(bytes.slice(range.start as usize..range.end as usize))))
    }

    fn write(&self, location: &Location) -> io::Result<Box<dyn Writer>> {
        Ok(Box::new(Draft { memory: self.clone(), location: location.clone(), bytes: Vec::new() }))
    }

    fn compose(&self, location: &Location, parts: &[Part]) -> io::Result<()> {
        let mut whole = Vec::new();
        for part in parts {
            match part {
                Part::Bytes(bytes) => whole.extend(bytes),
                Part::Extent(extent) => {
                    self.read(&extent.location, None, extent.range.clone(), u64::MAX)?.read_to_end(&mut whole)?;
                }
            }
        }
        if self.create(location, &whole)? { Ok(()) } else { Err(in_the_way(location)) }
    }
}

impl ObjectStore for Memory {
    fn get(&self, location: &Location) -> io::Result<Option<Vec<u8>>> {
        Ok(self.objects().get(location).map(|(_, bytes, _)| bytes.to_vec()))
    }

    fn create(&self, location: &Location, bytes: &[u8]) -> io::Result<bool> {
        Ok(self.objects().entry(location.clone()).or_insert_with(|| stored(location, bytes.into())).1 == bytes)
    }

    fn find(&self, location: &Location) -> io::Result<Option<Object>> {
        Ok(self.objects().get(location).map(|(object, ..)| object.clone()))
    }

    fn scan(&self, prefix: &Location, after: Option<&Location>, each: &mut Visitor<'_>) -> io::Result<()> {
        let (objects, text) = (self.objects(), prefix.to_string());
        let inside = objects.range(prefix..).take_while(|(location, _)| location.to_string().starts_with(&text));
        let wanted = inside.filter(|(location, _)| Some(*location) > after);
        let found: Vec<_> = wanted.map(|(_, (object, _, written))| (object.clone(), *written)).collect();
        drop(objects);
        _ = found.into_iter().try_for_each(|(object, written)| each(object, written));
        Ok(())
    }

    fn remove(&self, locations: &[Location]) -> io::Result<()> {
        locations.iter().for_each(|location| _ = self.objects().remove(location));
        Ok(())
    }

    /// An unfinished object is its writer's alone, and goes with it.
    fn abandon(&self, _: &Location) -> io::Result<()> {
        Ok(())
    }

    fn can_compose(&self, _: &[Part]) -> bool {
        true
    }
}

struct Draft {
    memory: Memory,
    location: Location,
    bytes: Vec<u8>,
}

impl Writer for Draft {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.bytes.extend(bytes);
        Ok(())
    }

    fn cut_back(&mut self, length: u64) -> io::Result<bool> {
        self.bytes.truncate(length as usize);
        Ok(true)
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.memory.objects().insert(self.location.clone(), stored(&self.location, self.bytes));
        Ok(())
    }
}
