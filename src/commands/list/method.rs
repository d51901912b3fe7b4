//! Whether a sample is drawn by counting or by solving random positions.
//!
//! The two give different samples for one seed. So the choice rests on the job and the sample's size alone, and never
//! on this machine's speed, memory or cache.

use std::ops::RangeInclusive;
use std::time::Duration;

use fifteen_notation::published::Published;
use fifteen_shared::text::{duration, grouped};
use fifteen_shared::{Column, Engine, Job, MAX_CELLS, MAX_DEPTH, Metric, Puzzle};
use fifteen_solve::Sampler;

use crate::engines::MAX_CELLS_WITHOUT_SWEEP;

/// Scatter takes about this many core-seconds for each position that is no deeper than its limit.
const SECONDS_TO_COUNT_ONE: f64 = 4e-9;
/// A count this quick is not worth replacing, since the solver has tables to build too.
const QUICK_COUNT_SECONDS: f64 = 10.0;
/// Solving is given up beforehand if it is forecast to take more core-seconds than this.
const MOST_SOLVING_SECONDS: f64 = 10.0 * 3600.0;

pub enum Method {
    /// The text says why solving is no way out, for the case that the count is refused.
    Counting(Option<String>),
    Solving(Sampler),
}

/// The job's depth is the last of `depths`.
pub fn choose(job: &Job, depths: &RangeInclusive<u32>, size: u64) -> Method {
    if job.board().cells() <= MAX_CELLS_WITHOUT_SWEEP {
        return Method::Counting(None);
    }
    let Some(level) = forecast(job) else {
        return Method::Counting(Some(format!("the solver takes at most {MAX_CELLS} cells")));
    };
    let within = |depth| (0..=depth).map(&level).sum::<f64>();
    let counting = SECONDS_TO_COUNT_ONE * depths.clone().map(within).sum::<f64>();
    let sampler_for = |depths| Sampler::new(job.puzzle(), job.metric(), depths, &level);
    let sampler = sampler_for(depths.clone());
    let solving = sampler.seconds(size);
    if solving <= MOST_SOLVING_SECONDS {
        let is_worth_it = counting > QUICK_COUNT_SECONDS && solving < counting;
        return if is_worth_it { Method::Solving(sampler) } else { Method::Counting(None) };
    }
    let cause = match Duration::try_from_secs_f64(solving) {
        Ok(time) => format!(
            "one random position in about {} is kept, so solving them would take roughly {} on one core",
            grouped(sampler.trials(1) as u64),
            duration(time)
        ),
        Err(_) => "no position is expected to lie that deep".into(),
    };
    let deepest = (0..=MAX_DEPTH).rfind(|&depth| sampler_for(depth..=depth).seconds(size) <= MOST_SOLVING_SECONDS);
    let way_out = deepest.filter(|deepest| deepest < depths.start());
    let way_out = way_out.map_or("a smaller --sample".into(), |depth| format!("--depth {depth}"));
    Method::Counting(Some(format!("{cause} (try {way_out})")))
}

/// Roughly how many positions lie at each depth. Every board that the solver takes has a whole published table, and
/// the blank's home changes it little.
fn forecast(job: &Job) -> Option<impl Fn(u32) -> f64 + use<>> {
    let is_hmm = job.metric() == Metric::Hmm;
    let metric = if is_hmm { Metric::Mtm } else { job.metric() };
    let table =
        |puzzle| Published::find(&Job::new(puzzle, metric, None, None, Engine::Scatter).ok()?, Column::Positions);
    let table = table(job.puzzle()).or_else(|| table(Puzzle::standard(job.board())))?;
    let level = move |depth| table.at(depth).unwrap_or(0) as f64;
    // Horizontal and vertical moves alternate, so HMM depth n is MTM depth 2n, and about half of those on either side.
    Some(move |depth: u32| match is_hmm {
        true => level(2 * depth) + (level((2 * depth).saturating_sub(1)) + level(2 * depth + 1)) / 2.0,
        false => level(depth),
    })
}

#[cfg(test)]
mod tests {
    use fifteen_shared::Board;

    use super::*;

    #[test]
    fn the_forecast_accounts_for_every_position_of_every_narrow_board() {
        for (board, metric) in Board::all().flat_map(|board| Metric::ALL.map(|metric| (board, metric))) {
            let job = Job::new(Puzzle::new(board, 1).unwrap(), metric, None, None, Engine::Scatter).unwrap();
            let total: f64 = (0..=MAX_DEPTH).map(forecast(&job).unwrap()).sum();
            assert!((total - board.positions() as f64).abs() <= 1.0, "{board} {metric}: {total}");
        }
    }
}
