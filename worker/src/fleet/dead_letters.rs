//! What the fleet gave up on. The store keeps it, not the broker, whose count of deliveries starts again whenever a
//! job is queued anew.
//!
//! ```text
//! dead/jobs/ID/WORK         why a job of this load, or of a retry of it, was given up
//! dead/messages/DIGEST      a message that a worker could not read
//! ```

use std::{io, ops::ControlFlow, time::SystemTime};

use trommel_transport::{Location, ObjectStore, fingerprint};

use super::{Ledger, LoadId, Work, encode};

pub struct DeadLetters<'a> {
    store: &'a dyn ObjectStore,
    folder: Location,
}

impl Ledger {
    pub fn dead_letters(&self) -> DeadLetters<'_> {
        DeadLetters { store: &*self.store, folder: self.root.join("dead") }
    }
}

impl DeadLetters<'_> {
    pub fn keep_job(&self, id: &LoadId, work: &Work, cause: &str) -> io::Result<()> {
        self.store.create(&self.jobs_of(id).join(&work.to_string()), &encode(&cause)).map(drop)
    }

    pub(super) fn keep_message(&self, message: &[u8]) -> io::Result<()> {
        self.store.create(&self.folder.join(&format!("messages/{}", fingerprint(message))), message).map(drop)
    }

    pub fn discard_jobs(&self, id: &LoadId) -> io::Result<()> {
        let letters = self.store.list(&self.jobs_of(id), usize::MAX)?;
        self.store.remove(&letters.into_iter().map(|letter| letter.location).collect::<Vec<_>>())
    }

    /// Removes those from before `time`, and counts the others.
    pub fn count_since(&self, time: SystemTime) -> io::Result<usize> {
        let (mut count, mut old) = (0, Vec::new());
        self.store.scan(&self.folder.join(""), None, &mut |letter, written| {
            if written < time {
                old.push(letter.location)
            } else {
                count += 1
            }
            ControlFlow::Continue(())
        })?;
        self.store.remove(&old).map(|()| count)
    }

    fn jobs_of(&self, id: &LoadId) -> Location {
        self.folder.join(&format!("jobs/{}", id.first()))
    }
}
