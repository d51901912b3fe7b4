//! How long to wait for a server that does not answer.

use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// A call that outlasts its deadline by more than this was held up by a freeze of this process.
const LATENESS: Duration = Duration::from_secs(1);

/// One spell of failed calls.
///
/// It adds up calls and pauses instead of reading the clock, because a process that was frozen has not been waiting.
#[derive(Debug)]
pub struct Outage {
    patience: Duration,
    /// How long one call may take.
    deadline: Duration,
    waited: Duration,
    failures: u32,
}

impl Outage {
    pub fn new(patience: Duration, deadline: Duration) -> Self {
        Self { patience, deadline, waited: Duration::ZERO, failures: 0 }
    }

    /// Counts a failed call, and says whether to try again.
    ///
    /// Only a call that began once the patience had run out is the last, so a short freeze cannot end the wait either.
    pub fn goes_on_after(&mut self, took: Duration) -> bool {
        self.failures += 1;
        if took > self.deadline + LATENESS {
            return true;
        }
        let began_in_time = self.waited < self.patience;
        self.waited += took;
        began_in_time
    }

    /// Counts a pause before the next try, which is cut short where the patience ends.
    pub fn pause(&mut self, wanted: Duration) -> Duration {
        let pause = wanted.min(self.patience.saturating_sub(self.waited));
        self.waited += pause;
        pause
    }

    /// Pauses double up to a cap, and are random so that workers do not all return to a server at once.
    pub(super) fn back_off(&mut self) -> Duration {
        let ceiling = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(self.failures - 1)).min(LONGEST_PAUSE);
        self.pause(ceiling.mul_f64((1.0 + fastrand::f64()) / 2.0))
    }

    /// Whether the latest failure should be logged. Fewer and fewer are.
    pub(super) fn is_news(&self) -> bool {
        self.failures.is_power_of_two()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::iter;

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(600);
    const DEADLINE: Duration = Duration::from_secs(30);

    fn pauses_to_the_end(mut outage: Outage) -> Vec<Duration> {
        iter::from_fn(|| outage.goes_on_after(Duration::ZERO).then(|| outage.back_off())).collect()
    }

    #[test]
    fn pauses_grow_to_a_cap_with_jitter_and_then_end() {
        let pauses = pauses_to_the_end(Outage::new(PATIENCE, DEADLINE));
        assert!(pauses[0] <= FIRST_PAUSE && pauses[..7].is_sorted());
        let capped = &pauses[7..pauses.len() - 1];
        assert!(capped.iter().all(|pause| (LONGEST_PAUSE / 2..=LONGEST_PAUSE).contains(pause)));
        assert!(capped.iter().collect::<HashSet<_>>().len() > 50);
        assert_eq!(pauses.iter().sum::<Duration>(), PATIENCE);
    }

    #[test]
    fn a_freeze_uses_up_no_patience() {
        let mut outage = Outage::new(PATIENCE, DEADLINE);
        assert!(outage.goes_on_after(10 * PATIENCE));
        assert_eq!(pauses_to_the_end(outage).iter().sum::<Duration>(), PATIENCE);
    }

    #[test]
    fn a_call_that_outlasts_the_patience_is_tried_once_more() {
        let mut outage = Outage::new(DEADLINE / 2, DEADLINE);
        assert_eq!([(); 2].map(|()| outage.goes_on_after(DEADLINE)), [true, false]);
    }
}
