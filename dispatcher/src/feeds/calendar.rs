//! Times that recur on a wall clock. One that daylight saving skips comes when the gap ends, and one that it repeats
//! comes once.

use std::fmt;

use chrono::{DateTime, NaiveTime, SubsecRound, TimeDelta, Timelike, Utc};
use chrono_tz::Tz;
use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule},
};

#[derive(Clone, Debug)]
pub struct Calendar {
    text: String,
    cron: Cron,
    zone: Tz,
}

impl Calendar {
    /// `text` is a time of day such as `06:00`, or a cron expression.
    pub fn parse(text: &str, zone: Tz) -> Result<Self, String> {
        let daily = NaiveTime::parse_from_str(text, "%H:%M").map(|at| format!("{} {} * * *", at.minute(), at.hour()));
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build();
        let cron = parser.parse(daily.as_deref().unwrap_or(text)).map_err(|cause| {
            format!(
                "{text:?} is neither a time such as \"06:00\" nor a cron expression such as \"0 6 * * 1-5\": {cause}"
            )
        })?;
        let calendar = Self { text: text.into(), cron, zone };
        calendar.after(DateTime::UNIX_EPOCH).map(|_| calendar).ok_or_else(|| format!("{text:?} never comes"))
    }

    pub fn after(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let next = self.cron.find_next_occurrence(&time.trunc_subsecs(0).with_timezone(&self.zone), false);
        next.ok().map(|next| next.to_utc())
    }

    pub fn at_or_before(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let last = self.cron.find_previous_occurrence(&time.trunc_subsecs(0).with_timezone(&self.zone), true);
        last.ok().map(|last| last.to_utc())
    }

    pub fn before(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.at_or_before(time - TimeDelta::nanoseconds(1))
    }
}

impl fmt::Display for Calendar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.text, self.zone)
    }
}

#[cfg(test)]
mod tests {
    use std::iter::successors;

    use chrono_tz::{America::Santiago, Australia::Lord_Howe, Europe::Berlin};

    use super::*;

    fn next(text: &str, from: &str) -> Vec<String> {
        let calendar = Calendar::parse(text, Berlin).unwrap();
        let times = successors(from.parse().ok(), |time| calendar.after(*time));
        times.skip(1).take(3).map(|time| time.format("%d %H:%M").to_string()).collect()
    }

    #[test]
    fn a_skipped_time_comes_after_the_gap_and_a_repeated_one_once() {
        assert_eq!(next("02:30", "2026-03-28T00:00:00Z"), ["28 01:30", "29 01:00", "30 00:30"]);
        assert_eq!(next("02:30", "2026-10-24T00:00:00Z"), ["24 00:30", "25 00:30", "26 01:30"]);
        assert_eq!(next("30 2,14 * * *", "2026-10-25T00:00:00Z"), ["25 00:30", "25 13:30", "26 01:30"]);
        assert_eq!(next("0 * * * *", "2026-10-24T23:30:00Z"), ["25 00:00", "25 01:00", "25 02:00"]);
    }

    #[test]
    fn looking_back_finds_the_times_that_looking_ahead_does() {
        for (text, zone) in [("02:30", Berlin), ("00:00", Santiago), ("23:30", Santiago), ("15 2 * * 0", Lord_Howe)] {
            let calendar = Calendar::parse(text, zone).unwrap();
            let first = calendar.after("2026-01-01T00:00:00Z".parse().unwrap());
            let times: Vec<_> = successors(first, |time| calendar.after(*time)).take(400).collect();
            for pair in times.windows(2) {
                assert_eq!(calendar.before(pair[1]), Some(pair[0]), "{calendar}");
                for minutes in [0, 20, 70] {
                    let soon = pair[0] + TimeDelta::minutes(minutes);
                    assert_eq!((calendar.at_or_before(soon), calendar.after(soon)), (Some(pair[0]), Some(pair[1])));
                }
            }
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "25:00", "6am", "0 6 * *", "0 6 30 2 *"] {
            assert!(Calendar::parse(text, Berlin).is_err(), "{text}");
        }
    }
}
