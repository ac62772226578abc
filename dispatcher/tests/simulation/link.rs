//! One process's way to the store and the queue. At any request it may fail, die, or be overtaken by the others.

use std::{
    io::{self, Read},
    ops::Range,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use trommel_transport::{Depth, InProcess, Location, Object, ObjectStore, Part, Queue, Store, Visitor, Writer};

use crate::world::World;

#[derive(Clone)]
pub struct Link(Arc<Process>);

pub struct Process {
    world: Weak<World>,
    queue: InProcess,
    pub is_worker: bool,
    pub is_dead: AtomicBool,
    pub is_frozen: AtomicBool,
}

impl Link {
    pub fn new(world: &Arc<World>, is_worker: bool) -> Self {
        let (queue, world) = (world.queue.connect(), Arc::downgrade(world));
        Self(Arc::new(Process { world, queue, is_worker, is_dead: false.into(), is_frozen: false.into() }))
    }

    pub fn process(&self) -> &Process {
        &self.0
    }

    fn world(&self) -> Arc<World> {
        self.0.world.upgrade().unwrap()
    }

    fn request<T>(&self, request: impl FnOnce(&World) -> io::Result<T>) -> io::Result<T> {
        let world = self.world();
        world.meddle(&self.0);
        if self.0.is_dead.load(Ordering::Relaxed) || world.happens("refusal", 60) {
            return Err(io::Error::other("no answer"));
        }
        let answer = request(&world);
        if world.happens("lost reply", 60) { Err(io::Error::other("no answer")) } else { answer }
    }

    fn send(&self, message: &[u8], is_job: bool) -> io::Result<()> {
        self.request(|world| {
            if world.happens("repeat", 10) {
                world.delay(message, is_job);
            }
            if world.happens("delay", 10) {
                world.delay(message, is_job);
            } else if !world.happens("lost message", 15) {
                return if is_job { self.0.queue.publish(message) } else { self.0.queue.announce(message) };
            }
            Ok(())
        })
    }
}

impl Store for Link {
    fn read(
        &self,
        location: &Location,
        version: Option<&str>,
        range: Range<u64>,
        sure: u64,
    ) -> io::Result<Box<dyn Read + Send>> {
        let good = fastrand::u64(..=range.end - range.start);
        let reader = self.request(|world| world.memory.read(location, version, range, sure))?;
        Ok(if self.world().happens("cut body", 40) { Box::new(reader.take(good).chain(Cut)) } else { reader })
    }

    fn write(&self, location: &Location) -> io::Result<Box<dyn Writer>> {
        Ok(Box::new(Draft(self.clone(), self.world().memory.write(location)?)))
    }

    fn compose(&self, location: &Location, parts: &[Part]) -> io::Result<()> {
        self.request(|world| world.memory.compose(location, parts).inspect(|()| world.check_report(location)))
    }
}

impl ObjectStore for Link {
    fn get(&self, location: &Location) -> io::Result<Option<Vec<u8>>> {
        self.request(|world| world.memory.get(location))
    }

    fn create(&self, location: &Location, bytes: &[u8]) -> io::Result<bool> {
        self.request(|world| world.memory.create(location, bytes))
    }

    fn find(&self, location: &Location) -> io::Result<Option<Object>> {
        self.request(|world| world.memory.find(location))
    }

    fn scan(&self, prefix: &Location, after: Option<&Location>, each: &mut Visitor<'_>) -> io::Result<()> {
        self.request(|world| world.memory.scan(prefix, after, each))
    }

    fn remove(&self, locations: &[Location]) -> io::Result<()> {
        locations.chunks(8).try_for_each(|some| self.request(|world| world.memory.remove(some)))
    }

    fn abandon(&self, folder: &Location) -> io::Result<()> {
        self.request(|world| world.memory.abandon(folder))
    }

    fn can_compose(&self, parts: &[Part]) -> bool {
        !self.world().is_cramped || parts.is_empty()
    }
}

impl Queue for Link {
    fn publish(&self, job: &[u8]) -> io::Result<()> {
        self.send(job, true)
    }

    fn announce(&self, hint: &[u8]) -> io::Result<()> {
        self.send(hint, false)
    }

    fn receive(&self, wait: Duration) -> io::Result<Option<Vec<u8>>> {
        self.0.queue.receive(wait)
    }

    fn acknowledge(&self) -> io::Result<()> {
        self.world().meddle(&self.0);
        if self.0.is_dead.load(Ordering::Relaxed) { Ok(()) } else { self.0.queue.acknowledge() }
    }

    fn depth(&self) -> io::Result<Depth> {
        self.request(|_| self.0.queue.depth())
    }

    fn listen(&self, wait: Duration) -> io::Result<Option<Vec<u8>>> {
        self.0.queue.listen(wait)
    }
}

struct Cut;

impl Read for Cut {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("the body was cut"))
    }
}

struct Draft(Link, Box<dyn Writer>);

impl Writer for Draft {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.1.append(bytes)
    }

    /// As on S3, what has been sent may be past taking back.
    fn cut_back(&mut self, length: u64) -> io::Result<bool> {
        if fastrand::bool() { self.1.cut_back(length) } else { Ok(false) }
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        let Self(link, writer) = *self;
        link.request(|_| writer.finish())
    }
}
