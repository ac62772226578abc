//! When a feed's loads start.

use std::fmt;

use chrono::{DateTime, Utc};
use globset::GlobMatcher;

use super::{calendar::Calendar, history::History};

pub enum Trigger {
    Each,
    Marker(GlobMatcher),
    Schedule(Box<Calendar>),
}

impl Trigger {
    pub fn is_marker(&self, name: &str) -> bool {
        matches!(self, Self::Marker(marker) if marker.is_match(name))
    }

    pub fn next_time(&self, history: &History) -> Option<DateTime<Utc>> {
        let Self::Schedule(calendar) = self else { return None };
        calendar.after(history.served?)
    }

    pub fn is_due(&self, history: &History, time: DateTime<Utc>) -> bool {
        !matches!(self, Self::Schedule(_)) || self.next_time(history).is_some_and(|next| next <= time)
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Each => f.write_str("for each upload"),
            Self::Marker(marker) => write!(f, "on the marker {}", marker.glob()),
            Self::Schedule(calendar) => write!(f, "at {calendar}"),
        }
    }
}
