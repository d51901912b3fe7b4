//! The sizes that levels were measured to have. No model that is quick to work out comes within a fifth of them, since
//! a level is more than twice the size of the one before while it grows.

use fifteen_shared::{Job, Puzzle};

use crate::compression::Compression;

const SIZES: &str = include_str!("sizes.tsv");

pub struct Measured {
    /// The mean size of a file, in each round that was reached.
    pub file_bytes: Vec<f64>,
    /// The first round that was kept for the antipodes, if the sweep was complete.
    pub first_kept: Option<u32>,
}

impl Measured {
    pub fn of(job: &Job, compression: Compression) -> Option<Self> {
        let start = format!("{}\t{}\t{compression}\t", job.board(), job.metric());
        let row = SIZES.lines().find_map(|line| line.strip_prefix(&start));
        let (kept, sizes) = row
            .filter(|_| job.picture().is_none() && job.puzzle() == Puzzle::standard(job.board()))?
            .split_once('\t')?;
        let file_bytes =
            sizes.split(' ').map(|size| Some(1000.0 * size.parse::<f64>().ok()?)).collect::<Option<_>>()?;
        Some(Self { file_bytes, first_kept: kept.parse().ok() })
    }
}

#[cfg(test)]
mod tests {
    use fifteen_shared::Engine;

    use super::*;

    #[test]
    fn every_row_is_read_for_its_own_puzzle_alone() {
        for row in SIZES.lines().filter(|line| !line.starts_with('#')) {
            let [board, metric, compression, _, sizes] = row.split('\t').collect::<Vec<_>>()[..] else {
                panic!("{row}")
            };
            let of = |puzzle| {
                let job = Job::new(puzzle, metric.parse().unwrap(), None, None, Engine::Sweep).unwrap();
                Measured::of(&job, compression.parse().unwrap()).map(|measured| measured.file_bytes.len())
            };
            let board = board.parse().unwrap();
            assert_eq!(of(Puzzle::standard(board)), Some(sizes.split(' ').count()), "{row}");
            assert_eq!(of(Puzzle::new(board, 1).unwrap()), None);
        }
    }
}
