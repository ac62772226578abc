//! A queue in memory, on which a whole fleet can be simulated.

use std::{
    collections::{BTreeMap, VecDeque},
    io,
    sync::Arc,
    time::Duration,
};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{Depth, Queue};

#[derive(Default)]
pub struct InProcess {
    shared: Arc<(Mutex<Broker>, Condvar)>,
    party: usize,
}

#[derive(Default)]
struct Broker {
    jobs: VecDeque<Vec<u8>>,
    /// For each party that receives, the job that it has not acknowledged.
    held: BTreeMap<usize, Option<Vec<u8>>>,
    hints: BTreeMap<usize, VecDeque<Vec<u8>>>,
    parties: usize,
}

impl InProcess {
    /// Another party's connection to the same queue.
    pub fn connect(&self) -> Self {
        let mut broker = self.broker();
        broker.parties += 1;
        Self { shared: self.shared.clone(), party: broker.parties }
    }

    fn broker(&self) -> MutexGuard<'_, Broker> {
        self.shared.0.lock()
    }

    fn change(&self, change: impl FnOnce(&mut Broker)) -> io::Result<()> {
        change(&mut self.broker());
        self.shared.1.notify_all();
        Ok(())
    }

    fn wait_for(&self, wait: Duration, take: impl Fn(&mut Broker) -> Option<Vec<u8>>) -> io::Result<Option<Vec<u8>>> {
        let mut message = None;
        let is_to_wait = |broker: &mut Broker| {
            message = take(broker);
            message.is_none() && !wait.is_zero()
        };
        self.shared.1.wait_while_for(&mut self.broker(), is_to_wait, wait);
        Ok(message)
    }
}

impl Queue for InProcess {
    fn publish(&self, job: &[u8]) -> io::Result<()> {
        self.change(|broker| broker.jobs.push_back(job.into()))
    }

    fn receive(&self, wait: Duration) -> io::Result<Option<Vec<u8>>> {
        self.wait_for(wait, |broker| {
            let held = Some(broker.held.entry(self.party).or_default()).filter(|held| held.is_none())?;
            *held = broker.jobs.pop_front();
            held.clone()
        })
    }

    fn acknowledge(&self) -> io::Result<()> {
        self.change(|broker| _ = broker.held.get_mut(&self.party).map(Option::take))
    }

    fn depth(&self) -> io::Result<Depth> {
        let broker = self.broker();
        Ok(Depth { waiting: broker.jobs.len(), receivers: broker.held.len() })
    }

    fn announce(&self, hint: &[u8]) -> io::Result<()> {
        self.change(|broker| broker.hints.values_mut().for_each(|hints| hints.push_back(hint.into())))
    }

    fn listen(&self, wait: Duration) -> io::Result<Option<Vec<u8>>> {
        self.wait_for(wait, |broker| broker.hints.entry(self.party).or_default().pop_front())
    }
}

impl Drop for InProcess {
    fn drop(&mut self) {
        _ = self.change(|broker| {
            broker.hints.remove(&self.party);
            if let Some(Some(job)) = broker.held.remove(&self.party) {
                broker.jobs.push_front(job);
            }
        });
    }
}
