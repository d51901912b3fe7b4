//! What has gone wrong lately, for the status.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use crate::clock::Time;

const MOST_KEPT: usize = 8;
const LIFETIME: Duration = Duration::from_secs(15 * 60);

#[derive(Debug)]
struct Incident {
    at: Time,
    /// The round that was open at the time.
    round: u32,
    text: String,
}

#[derive(Debug, Default)]
pub struct Incidents(VecDeque<Incident>);

impl Incidents {
    /// Logs an incident and keeps it, unless it is the same as the last.
    pub fn add(&mut self, text: String, round: u32, at: Time) {
        if self.0.pop_back_if(|last| last.text == text).is_none() {
            tracing::warn!("{text}");
        }
        if self.0.len() == MOST_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(Incident { at, round, text });
    }

    /// Drops the old incidents. One that sent the job back stays until the job has made up the lost rounds.
    pub fn expire(&mut self, round: u32, now: Time) {
        self.0.retain(|incident| now < incident.at + LIFETIME || round < incident.round);
    }

    pub fn sentences(&self) -> impl Iterator<Item = String> {
        let time = |at| humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + at);
        self.0.iter().map(move |Incident { at, text, .. }| format!("at {}, {text}", time(*at)))
    }
}
