//! What the attempts at one piece of work leave behind. The names alone tell it, so one listing shows it all.

use std::collections::BTreeMap;

pub(super) const RESULT: &str = "result.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Started,
    /// A sign of life. They count from 1.
    Beat(u64),
    /// The worker was stopped, or the store was out: no fault of the work's.
    Returned,
    /// The store refused something that the work needs.
    Failed,
}

impl Mark {
    pub(super) fn name(self, attempt: u32) -> String {
        match self {
            Self::Started => format!("{attempt}.started"),
            Self::Beat(beat) => format!("{attempt}.beat-{beat}"),
            Self::Returned => format!("{attempt}.returned"),
            Self::Failed => format!("{attempt}.failed"),
        }
    }

    fn parse(name: &str) -> Option<(u32, Self)> {
        let (attempt, mark) = name.split_once('.')?;
        let mark = match mark {
            "started" => Self::Started,
            "returned" => Self::Returned,
            "failed" => Self::Failed,
            _ => Self::Beat(mark.strip_prefix("beat-")?.parse().ok()?),
        };
        Some((attempt.parse().ok()?, mark))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attempt {
    pub beats: u64,
    /// `Returned` or `Failed`. An attempt with neither is running, or its worker died.
    pub end: Option<Mark>,
}

#[derive(Debug, Default)]
pub struct Trace {
    pub has_result: bool,
    pub attempts: BTreeMap<u32, Attempt>,
}

impl Trace {
    pub(super) fn read<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut trace = Self::default();
        for name in names {
            trace.has_result |= name == RESULT;
            let Some((attempt, mark)) = Mark::parse(name) else { continue };
            let attempt = trace.attempts.entry(attempt).or_default();
            match mark {
                Mark::Started => {}
                Mark::Beat(beat) => attempt.beats = attempt.beats.max(beat),
                Mark::Returned | Mark::Failed => attempt.end = Some(mark),
            }
        }
        trace
    }
}
