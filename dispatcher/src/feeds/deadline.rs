//! Whether a partner's files came in time.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::calendar::Calendar;

pub struct Partner {
    pub name: String,
    pub files: String,
    pub by: Calendar,
    pub from: Option<Calendar>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartnerStatus {
    pub name: String,
    /// The glob that its files match.
    pub files: String,
    /// Its deadlines, in words: `06:00 (Europe/Berlin)`.
    pub by: String,
    pub state: Punctuality,
    /// The one that `state` speaks of.
    pub deadline: Option<DateTime<Utc>>,
    pub last_file: Option<DateTime<Utc>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Punctuality {
    /// A file has come for the deadline.
    Met,
    /// None has yet, and there is still time.
    Waiting,
    /// The deadline has passed, and none has come since.
    Late,
}

impl Partner {
    /// Deadlines from before the feed `began` do not count.
    pub fn status(&self, last_file: Option<DateTime<Utc>>, began: DateTime<Utc>, now: DateTime<Utc>) -> PartnerStatus {
        let is_met = |deadline: &DateTime<Utc>| last_file.is_some_and(|time| Some(time) >= self.opening(*deadline));
        let (last, next) = (self.by.at_or_before(now), self.by.after(now));
        let is_next_open = next.is_some_and(|next| Some(now) >= self.opening(next));
        let (state, deadline) = match last {
            Some(last) if last > began && !is_met(&last) => (Punctuality::Late, Some(last)),
            Some(last) if is_met(&last) && !is_next_open => (Punctuality::Met, Some(last)),
            _ if next.as_ref().is_some_and(is_met) => (Punctuality::Met, next),
            _ => (Punctuality::Waiting, next),
        };
        let (name, files) = (self.name.clone(), self.files.clone());
        PartnerStatus { name, files, by: self.by.to_string(), state, deadline, last_file }
    }

    /// From when a file counts for this deadline. Were it from the one before, Monday's late file would stand in for
    /// Tuesday's.
    fn opening(&self, deadline: DateTime<Utc>) -> Option<DateTime<Utc>> {
        match &self.from {
            Some(from) => from.before(deadline),
            None => self.by.before(deadline).map(|earlier| earlier + (deadline - earlier) / 2),
        }
    }
}

#[cfg(test)]
mod tests {
    use chrono_tz::Europe::Berlin;

    use super::{Punctuality::*, *};

    /// Times are days of March 2026, in UTC. Berlin's clocks go forward on Sunday the 29th.
    fn state(by: &str, from: Option<&str>, last_file: &str, now: &str) -> Punctuality {
        let (calendar, time) =
            (|text| Calendar::parse(text, Berlin).unwrap(), |at| format!("2026-03-{at}:00Z").parse());
        let partner = Partner { name: String::new(), files: String::new(), by: calendar(by), from: from.map(calendar) };
        partner.status(time(last_file).ok(), time("10T12:00").unwrap(), time(now).unwrap()).state
    }

    #[test]
    fn a_partner_is_late_from_the_deadline_until_a_file_comes() {
        assert_eq!(state("06:00", None, "never", "10T13:00"), Waiting);
        assert_eq!(state("06:00", None, "never", "11T04:59"), Waiting);
        assert_eq!(state("06:00", None, "never", "11T05:00"), Late);
        assert_eq!(state("06:00", None, "10T23:00", "11T04:00"), Met);
        assert_eq!(state("06:00", None, "10T23:00", "11T05:00"), Met);
        assert_eq!(state("06:00", None, "11T07:00", "11T07:01"), Met);
    }

    #[test]
    fn a_late_file_does_not_stand_in_for_the_next_unless_from_says_so() {
        assert_eq!(state("06:00", None, "11T09:00", "12T04:00"), Waiting);
        assert_eq!(state("06:00", None, "11T09:00", "12T05:00"), Late);
        assert_eq!(state("06:00", Some("08:00"), "11T09:00", "12T05:00"), Met);
    }

    #[test]
    fn deadlines_follow_the_wall_clock_and_the_days_named() {
        assert_eq!(state("06:00", None, "27T03:00", "28T04:30"), Waiting);
        assert_eq!(state("06:00", None, "28T03:00", "29T04:30"), Late);
        assert_eq!(state("0 6 * * MON-FRI", None, "27T03:00", "29T12:00"), Waiting);
        assert_eq!(state("0 6 * * MON-FRI", None, "27T03:00", "30T04:00"), Late);
    }
}
