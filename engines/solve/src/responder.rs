//! Solving positions one at a time, each as soon as it is asked for.
//!
//! No answer is given until its tables have been hashed, and the largest take a tenth of a second. So there are two
//! solvers. The quick one has only small tables and gives up early. The thorough one takes the positions that it leaves.

use fifteen_machine::{Error, Resources};
use fifteen_shared::{Metric, Position, Puzzle};

use super::checker::Checker;
use super::solver::{Answer, Solver, Wanted};

/// The quick solver's tables are hashed in a millisecond or two.
const QUICK_TABLE_BYTES: u64 = 32 << 20;
/// The quick solver gives up before a pass of more nodes than this, which would take some tens of milliseconds.
const QUICK_EFFORT: u64 = 1 << 21;
/// The quick solver gets this much memory, but never more than half.
const QUICK_MEMORY: u64 = 96 << 20;

pub struct Responder {
    quick: Solver,
    thorough: Solver,
    /// Whether the next position must go to the thorough solver, so that its tables are loaded.
    must_load: bool,
}

impl Responder {
    pub fn new(puzzle: Puzzle, metric: Metric, resources: &Resources) -> Result<Self, Error> {
        let share = (QUICK_MEMORY as f64 / resources.engine_memory() as f64).min(0.5);
        let solver = |share| Solver::sharing(puzzle, metric, &Checker::new(resources), share);
        let (mut quick, thorough) = (solver(share)?, solver(1.0 - share)?);
        quick.ladder.limit_tables(QUICK_TABLE_BYTES);
        Ok(Self { quick, thorough, must_load: false })
    }

    /// Loads the largest tables that fit the memory with the next position, however easy it is.
    pub fn use_largest_tables(&mut self) {
        self.thorough.use_largest_tables();
        self.must_load = true;
    }

    pub fn solve(&mut self, position: &Position, wanted: Wanted) -> Result<Answer, Error> {
        if !std::mem::take(&mut self.must_load)
            && let Some(answer) = self.quick.try_to_solve(position, wanted, QUICK_EFFORT)?
        {
            return Ok(answer);
        }
        self.thorough.try_to_solve(position, wanted, u64::MAX)?.ok_or(Error::NoSolution(*position))
    }
}
