//! Progress with time left: a bar on a terminal, and an occasional log line anywhere else.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use fifteen_shared::text;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use tracing::{Level, info};

const LOG_EVERY: Duration = Duration::from_secs(10);

/// No estimate is given from less of the work than this.
const LEAST_SHARE_TO_ESTIMATE: f64 = 0.01;

pub(super) static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub struct Meter {
    bar: ProgressBar,
    label: String,
    stopwatch: Stopwatch,
    last_logged: Mutex<Instant>,
}

#[derive(Clone, Copy)]
struct Stopwatch {
    started: Instant,
    done_before: u64,
    total: u64,
}

impl Stopwatch {
    /// Units come in a pseudo-random order, so the mean rate since the start is the best guide.
    fn describe(self, done: u64) -> String {
        let total = self.total.max(1) as f64;
        let done_here = done.saturating_sub(self.done_before) as f64;
        let percent = format!("{:.1}% done", (1000.0 * done as f64 / total).floor() / 10.0);
        if done_here / total < LEAST_SHARE_TO_ESTIMATE {
            return percent;
        }
        let left = self.started.elapsed().mul_f64(self.total.saturating_sub(done) as f64 / done_here);
        format!("{percent}, {} left", text::duration(left))
    }
}

impl Meter {
    pub fn start(label: &str, total: u64) -> Self {
        Self::resume(label, 0, total)
    }

    /// Progress on work of which an earlier run did `done_before`.
    pub fn resume(label: &str, done_before: u64, total: u64) -> Self {
        let stopwatch = Stopwatch { started: Instant::now(), done_before, total };
        let bar =
            if tracing::enabled!(Level::INFO) { BARS.add(ProgressBar::new(total)) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {left}").expect("the template is well formed");
        let style = style.with_key("left", move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = out.write_str(&stopwatch.describe(state.pos()));
        });
        let bar = bar
            .with_style(style)
            .with_prefix(label.to_owned())
            .with_position(done_before)
            .with_finish(ProgressFinish::AndClear);
        Self { bar, label: label.to_owned(), stopwatch, last_logged: Mutex::new(stopwatch.started) }
    }

    pub fn advance(&self, work: u64) {
        self.bar.inc(work);
        let mut last_logged = self.last_logged.lock().unwrap_or_else(PoisonError::into_inner);
        if last_logged.elapsed() >= LOG_EVERY && self.bar.is_hidden() {
            *last_logged = Instant::now();
            info!("{}: {}", self.label, self.stopwatch.describe(self.bar.position()));
        }
    }
}
