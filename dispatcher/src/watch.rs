//! Is a job that is out lost, or only waiting? Time is counted in rounds, each a fresh look at the store, so a
//! dispatcher that was itself frozen or cut off blames no one.

use trommel_transport::Depth;
use trommel_worker::fleet::{Attempt, Mark, Trace};

/// An attempt that shows no new beat for this many rounds is dead. Workers beat once a round.
pub const SILENT_ROUNDS: u32 = 4;
/// Attempts that die or fail before their job is given up.
pub const STRIKES: usize = 3;
/// How long a message may at first be missing from a queue that never empties.
const UNSTARTED_ROUNDS: u32 = 64;
const LONGEST_PAUSE: u32 = 8;

pub struct Watch {
    /// The latest that was asked for, or made.
    pub attempt: u32,
    /// Whether its message is still to be sent.
    pub is_due: bool,
    seen: Option<Attempt>,
    /// Rounds since anything changed.
    still: u32,
    /// Rounds in a row that found the queue empty.
    empty: u32,
    patience: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Finding {
    Nothing,
    /// The message never arrived.
    Lost,
    /// The attempt ended without a result: by this mark, or else by silence.
    Over {
        end: Option<Mark>,
        is_last: bool,
    },
}

impl Watch {
    pub fn new(attempt: u32) -> Self {
        Self { attempt, is_due: true, seen: None, still: 0, empty: 0, patience: UNSTARTED_ROUNDS }
    }

    /// After an outage, workers deserve the whole time to be heard again.
    pub fn forgive(&mut self) {
        if self.seen.is_some_and(|seen| seen.end.is_none()) {
            self.still = 0;
        }
    }

    /// `round` is the queue's depth, unless this is only a look between rounds.
    pub fn observe(&mut self, trace: &Trace, round: Option<Depth>) -> Finding {
        let latest = trace.attempts.last_key_value().filter(|(attempt, _)| **attempt >= self.attempt);
        match latest {
            Some((&attempt, &seen)) if (attempt, Some(seen)) != (self.attempt, self.seen) => {
                *self = Self { is_due: false, seen: Some(seen), ..Self::new(attempt) };
            }
            _ => self.still += u32::from(round.is_some()),
        }
        let Some(Attempt { end, .. }) = self.seen else { return self.await_start(round) };
        let strikes = trace.attempts.values().filter(|attempt| attempt.end != Some(Mark::Returned)).count();
        let pause = match end {
            None => SILENT_ROUNDS,
            Some(Mark::Returned) => (trace.attempts.len().saturating_sub(strikes + 2) as u32).min(LONGEST_PAUSE),
            Some(_) => 1,
        };
        if self.still < pause {
            return Finding::Nothing;
        }
        Finding::Over { end, is_last: end != Some(Mark::Returned) && strikes >= STRIKES }
    }

    fn await_start(&mut self, round: Option<Depth>) -> Finding {
        if let Some(depth) = round {
            self.empty = if depth.waiting == 0 { self.empty + 1 } else { 0 };
        }
        if self.empty < 2 && self.still < self.patience {
            return Finding::Nothing;
        }
        *self = Self { patience: self.patience.saturating_mul(2), ..Self::new(self.attempt) };
        Finding::Lost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUSY: Option<Depth> = Some(Depth { waiting: 5, receivers: 1 });
    const IDLE: Option<Depth> = Some(Depth { waiting: 0, receivers: 1 });

    fn trace(ends: &[Option<Mark>], beats: u64) -> Trace {
        Trace { has_result: false, attempts: (1..).zip(ends.iter().map(|&end| Attempt { beats, end })).collect() }
    }

    fn first_finding(trace: &Trace, round: Option<Depth>) -> (u32, Finding) {
        let mut watch = Watch::new(1);
        let mut findings = (1..1000).map(|rounds| (rounds, watch.observe(trace, round)));
        findings.find(|(_, finding)| *finding != Finding::Nothing).unwrap()
    }

    #[test]
    fn a_message_is_soon_missed_in_an_empty_queue_and_at_last_in_a_busy_one() {
        assert_eq!(first_finding(&trace(&[], 0), IDLE), (2, Finding::Lost));
        assert_eq!(first_finding(&trace(&[], 0), BUSY), (UNSTARTED_ROUNDS, Finding::Lost));
    }

    #[test]
    fn an_attempt_that_beats_is_left_alone() {
        let mut watch = Watch::new(1);
        assert!((0..100).all(|round| watch.observe(&trace(&[None], round / 3), IDLE) == Finding::Nothing));
    }

    #[test]
    fn the_third_death_is_the_last_and_a_returned_attempt_is_none() {
        let (died, returned) = (None, Some(Mark::Returned));
        let over = |is_last| (SILENT_ROUNDS + 1, Finding::Over { end: None, is_last });
        assert_eq!(first_finding(&trace(&[died, returned, returned, died], 0), BUSY), over(false));
        assert_eq!(first_finding(&trace(&[died, died, died], 0), BUSY), over(true));
        let returned_last = first_finding(&trace(&[died, died, died, returned], 0), BUSY);
        assert_eq!(returned_last, (1, Finding::Over { end: returned, is_last: false }));
    }
}
