mod blocks;
mod searches;

use fifteen_shared::{Engine, Job, Metric, Puzzle};

const METRICS: [Metric; 3] = [Metric::Stm, Metric::Mtm, Metric::Hmm];

fn job(board: &str, blank: u32, metric: Metric, depth: Option<u32>, fixed: Option<&str>) -> Job {
    let puzzle = Puzzle::new(board.parse().unwrap(), blank).unwrap();
    Job::new(puzzle, metric, depth, fixed.map(|fixed| fixed.parse().unwrap()), Engine::Sweep).unwrap()
}
