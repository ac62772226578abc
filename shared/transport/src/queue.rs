use std::{collections::VecDeque, io};

/// Carries jobs from whoever decides on them to whoever does them.
pub trait Queue<Job> {
    fn publish(&mut self, job: Job) -> io::Result<()>;

    /// The next job, if one is waiting.
    fn receive(&mut self) -> io::Result<Option<Job>>;
}

/// The queue of a load that runs on one machine.
pub struct InProcess<Job>(VecDeque<Job>);

impl<Job> Default for InProcess<Job> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<Job> Queue<Job> for InProcess<Job> {
    fn publish(&mut self, job: Job) -> io::Result<()> {
        self.0.push_back(job);
        Ok(())
    }

    fn receive(&mut self) -> io::Result<Option<Job>> {
        Ok(self.0.pop_front())
    }
}
