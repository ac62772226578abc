//! Turns code that pushes into an iterator that pulls, and a library's panic into an error.

use std::{
    cell::Cell,
    io::{self, Read},
    panic::{self, AssertUnwindSafe},
    sync::{Once, mpsc},
    thread,
};

use trommel_report::Code;

use crate::{Error, content::Reader};

/// Takes the next item. Its error says that nobody wants more, and is only to be passed up.
pub(crate) type Emit<'a, T> = &'a mut dyn FnMut(T) -> Result<(), Error>;

/// Runs `job` on a thread of its own, a few items ahead of the iterator.
pub(crate) fn produce<T: Send + 'static>(
    job: impl FnOnce(Emit<'_, T>) -> Result<(), Error> + Send + 'static,
) -> impl Iterator<Item = Result<T, Error>> + Send + 'static {
    let (sender, receiver) = mpsc::sync_channel(4);
    thread::spawn(move || {
        let mut emit = |item| sender.send(Ok(item)).map_err(|_| Error::enough());
        if let Err(error) = guard(|| job(&mut emit)) {
            _ = sender.send(Err(error));
        }
    });
    receiver.into_iter()
}

/// What `job` writes, as a stream that is made while the reader works on what came before.
pub(crate) fn pipe(
    job: impl FnOnce(&mut dyn FnMut(&mut dyn Read) -> Result<(), Error>) -> Result<(), Error> + Send + 'static,
) -> Reader {
    let chunks = produce(|emit| {
        job(&mut |reader| {
            // Small at first, for those who only want to look at the start.
            for size in std::iter::successors(Some(64 << 10), |size| Some((2 * size).min(512 << 10))) {
                let mut chunk = Vec::with_capacity(size);
                if reader.take(size as u64).read_to_end(&mut chunk)? == 0 {
                    break;
                }
                emit(chunk)?;
            }
            Ok(())
        })
    });
    Box::new(Piped { chunks, current: io::Cursor::default() })
}

struct Piped<I> {
    chunks: I,
    current: io::Cursor<Vec<u8>>,
}

impl<I: Iterator<Item = Result<Vec<u8>, Error>>> Read for Piped<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current =
                io::Cursor::new(self.chunks.next().transpose().map_err(io::Error::other)?.unwrap_or_default());
        }
        self.current.read(buffer)
    }
}

thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });

/// Libraries panic on some corrupt files. That must cost the file, not the load.
pub(crate) fn guard<T>(job: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic)
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(job));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(
            Code::Corrupt,
            format!("it is corrupt: its reader gave up with \"{}\"", cause.unwrap_or("a panic")),
        ))
    })
}
