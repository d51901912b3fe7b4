//! Keeping a server's log and its address file up with the count.

use std::time::{Duration, Instant};

use fifteen_proto::v1::Status;
use tracing::{info, warn};

use super::network::Directions;
use crate::output::status;

const LOG_EVERY: Duration = Duration::from_secs(30);

/// A shorter wait is not logged. Every start has one, until the workers have called.
const SHORTEST_WAIT: Duration = Duration::from_secs(2);

pub struct Observer {
    directions: Directions,
    marked_done: bool,
    logged: Instant,
    /// What the job waits for, and since when if that has not been logged yet.
    waiting: Option<(String, Option<Instant>)>,
}

impl Observer {
    pub fn new(directions: Directions) -> Self {
        Self { directions, marked_done: false, logged: Instant::now(), waiting: None }
    }

    pub fn note(&mut self, status: &Status) {
        let has_changed = std::mem::replace(&mut self.marked_done, status.complete) != status.complete;
        if has_changed && let Err(error) = self.directions.write_file(status.complete) {
            warn!("{error:#}");
        }
        if self.waiting.as_ref().map(|(reason, _)| reason) != status.waiting.as_ref() {
            if matches!(self.waiting, Some((_, None))) && status.waiting.is_none() {
                info!("the wait is over");
            }
            self.waiting = status.waiting.clone().map(|reason| (reason, Some(Instant::now())));
        }
        let since = self.waiting.as_mut().and_then(|(_, since)| since.take_if(|it| it.elapsed() >= SHORTEST_WAIT));
        let is_due = has_changed || (!status.complete && self.logged.elapsed() >= LOG_EVERY);
        if is_due {
            self.logged = Instant::now();
            info!("{}", status::headline(status));
        }
        if is_due || since.is_some() {
            status::wait(status).into_iter().for_each(|sentence| warn!("{sentence}"));
        }
        if is_due && status.waiting.is_none() && status.units_disputed + status.units_abandoned > 0 {
            status.problems.iter().take(2).for_each(|problem| warn!("{problem}"));
        }
    }
}
