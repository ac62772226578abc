use std::{io, time::Duration};

/// One party's connection to the fleet's messages. A job goes to one party at least once; a hint goes to every party
/// that is listening, or is lost.
pub trait Queue: Send + Sync {
    /// Returns once the job is safely queued.
    fn publish(&self, job: &[u8]) -> io::Result<()>;

    /// The next job. No other comes until it is acknowledged, and it goes back to the queue if this party leaves.
    fn receive(&self, wait: Duration) -> io::Result<Option<Vec<u8>>>;

    fn acknowledge(&self) -> io::Result<()>;

    fn depth(&self) -> io::Result<Depth>;

    fn announce(&self, hint: &[u8]) -> io::Result<()>;

    /// The next of the hints announced since this party first listened.
    fn listen(&self, wait: Duration) -> io::Result<Option<Vec<u8>>>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Depth {
    /// Jobs that no one has received.
    pub waiting: usize,
    /// Parties that receive jobs.
    pub receivers: usize,
}
