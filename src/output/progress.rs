//! Progress with time left: a bar on a terminal, and an occasional log line anywhere else.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use fifteen_ledger::TimeLeft;
use fifteen_shared::text;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use parking_lot::Mutex;
use tracing::{Level, info};

const LOG_EVERY: Duration = Duration::from_secs(10);

pub(super) static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub struct Meter {
    bar: ProgressBar,
    label: String,
    stopwatch: Arc<Mutex<Stopwatch>>,
    last_logged: Mutex<Instant>,
}

struct Stopwatch {
    started: Instant,
    total: u64,
    time_left: TimeLeft,
}

impl Stopwatch {
    /// Notes how much is done by now, and says so with the time left.
    fn describe(&mut self, done: u64) -> String {
        let share = done as f64 / self.total.max(1) as f64;
        self.time_left.record(self.started.elapsed(), share, 1);
        let left = self.time_left.between(share, 1.0, 1).map(|left| format!(", {} left", text::duration(left)));
        format!("{:.1}% done{}", (1000.0 * share).floor() / 10.0, left.unwrap_or_default())
    }
}

impl Meter {
    pub fn start(label: &str, total: u64) -> Self {
        Self::resume(label, 0, total)
    }

    /// Progress on work of which an earlier run did `done_before`.
    pub fn resume(label: &str, done_before: u64, total: u64) -> Self {
        let stopwatch =
            Arc::new(Mutex::new(Stopwatch { started: Instant::now(), total, time_left: TimeLeft::default() }));
        stopwatch.lock().describe(done_before);
        let shown = stopwatch.clone();
        let bar =
            if tracing::enabled!(Level::INFO) { BARS.add(ProgressBar::new(total)) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {left}").expect("the template is well formed");
        let style = style.with_key("left", move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = out.write_str(&shown.lock().describe(state.pos()));
        });
        let bar = bar
            .with_style(style)
            .with_prefix(label.to_owned())
            .with_position(done_before)
            .with_finish(ProgressFinish::AndClear);
        Self { bar, label: label.to_owned(), stopwatch, last_logged: Mutex::new(Instant::now()) }
    }

    pub fn advance(&self, work: u64) {
        self.bar.inc(work);
        let mut last_logged = self.last_logged.lock();
        if last_logged.elapsed() >= LOG_EVERY && self.bar.is_hidden() {
            *last_logged = Instant::now();
            let done = self.stopwatch.lock().describe(self.bar.position());
            info!("{}: {}", self.label, done);
        }
    }
}
