//! The fetches that keep failing although both ends are in touch with the server, as they do across a firewall.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::clock::Time;
use crate::roster::WorkerId;

/// One failed fetch may only mean that its file has moved, so a route is blocked once it has failed for this long.
const CONFIRMATION: Duration = Duration::from_secs(2);

/// A blocked route is left alone for this long before it is tried again. Other workers take its units meanwhile.
const RETRY_PAUSE: Duration = Duration::from_secs(5);

/// A route that has not failed for this long is working again, or is no longer used.
const EXPIRY: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    /// `None` stands for the server, which reads the antipodes.
    pub reader: Option<WorkerId>,
    pub holder: WorkerId,
}

#[derive(Debug)]
pub struct Failures {
    first: Time,
    last: Time,
    pub reason: String,
}

impl Failures {
    fn is_confirmed(&self) -> bool {
        self.first + CONFIRMATION <= self.last
    }
}

#[derive(Debug, Default)]
pub struct Routes {
    failing: BTreeMap<Route, Failures>,
    /// When any worker last gave a result.
    pub last_result: Time,
}

impl Routes {
    pub fn note_failure(&mut self, route: Route, reason: String, now: Time) {
        let first = self.failing.get(&route).map_or(now, |failures| failures.first);
        self.failing.insert(route, Failures { first, last: now, reason });
    }

    pub fn note_success(&mut self, route: Route) {
        self.failing.remove(&route);
    }

    /// Forgets the routes that have not failed lately, and those whose failures are `explained` by something else.
    pub fn prune(&mut self, explained: impl Fn(Route) -> bool, now: Time) {
        self.failing.retain(|&route, failures| now < failures.last + EXPIRY && !explained(route));
    }

    pub fn is_paused(&self, route: Route, now: Time) -> bool {
        self.failing.get(&route).is_some_and(|failures| failures.is_confirmed() && now < failures.last + RETRY_PAUSE)
    }

    pub fn blocked(&self) -> impl Iterator<Item = (Route, &Failures)> {
        self.failing.iter().filter(|(_, failures)| failures.is_confirmed()).map(|(&route, failures)| (route, failures))
    }

    /// A blocked route that the whole job stands still for, and since when it has.
    pub fn stalling(&self) -> Option<(Route, &Failures, Time)> {
        let mut blocked = self.blocked().map(|(route, it)| (route, it, it.first.max(self.last_result)));
        blocked.find(|&(_, failures, since)| since + CONFIRMATION <= failures.last)
    }
}
