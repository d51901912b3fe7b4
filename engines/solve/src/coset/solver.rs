//! Solving a coset's parts, and adding their depths up.

use std::sync::Arc;

use fifteen_machine::{Error, Resources};
use fifteen_shared::{MAX_DEPTH, Metric, Numbering, Pattern, Position};

use super::cost;
use super::part::Part;
use super::split::{Code, LOOSE, Split};
use super::words::{FEWEST_TILES, WordRung, first_distances};
use crate::checker::{Checker, Hold};
use crate::graph::MOST_STEPS;
use crate::greatest::Greatest;
use crate::guide::Guide;
use crate::ladder::Ladder;
use crate::solver::{Scope, Solver};

/// The most of a coset's deepest members that are listed.
pub const MOST_LISTED: usize = 100_000;

/// The words' tables get this share of the memory, and the solver of single members gets the rest.
const WORDS_SHARE: f64 = 0.65;
const PARTS_AT_ONCE: usize = 128;

/// To learn what members cost alone, they are solved this many at a time...
const TRIAL_MEMBERS: usize = 2;
/// ...until they have taken this share of what the next length of word would.
const TRIAL_SHARE: f64 = 0.05;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Depths {
    /// The members at each depth, from 0 to the greatest that has any.
    pub counts: Vec<u64>,
    /// The members at that depth, or [`MOST_LISTED`] of them; none, unless they were asked for.
    pub deepest: Vec<Position>,
}

/// Solves cosets that fix the same tokens, and keeps its tables from one to the next.
pub struct CosetSolver {
    numbering: Numbering,
    split: Split,
    checker: Arc<Checker>,
    too_many_steps: u8,
    /// A board with fewer than eight tiles is solved one member at a time.
    words: Option<Ladder<WordRung>>,
    members: Solver,
}

impl CosetSolver {
    /// Without a `depth`, cosets are solved completely. One that would take too long is refused.
    pub fn new(
        numbering: &Numbering,
        metric: Metric,
        depth: Option<u32>,
        resources: &Resources,
    ) -> Result<Self, Error> {
        let split = Split::new(numbering.puzzle(), metric, numbering.fixed());
        cost::check(&split, depth)?;
        let rungs = WordRung::all(&split, resources, WORDS_SHARE);
        let is_hard =
            depth.is_none() && !split.fixes_loose_tiles() && split.graph.board().cells() > cost::SMALL_BOARD_CELLS;
        let mut solver = Self::with_rungs(numbering, split, rungs, depth, resources)?;
        solver.words.iter_mut().filter(|_| is_hard).for_each(Ladder::skip_to_top);
        Ok(solver)
    }

    pub(super) fn with_rungs(
        numbering: &Numbering,
        split: Split,
        rungs: Vec<WordRung>,
        depth: Option<u32>,
        resources: &Resources,
    ) -> Result<Self, Error> {
        let (graph, checker) = (&split.graph, Checker::new(resources));
        let is_too_long = |&steps: &u8| graph.metric.depth_at(steps.into()) > depth.unwrap_or(MAX_DEPTH);
        Ok(Self {
            too_many_steps: (0..MOST_STEPS).find(is_too_long).unwrap_or(MOST_STEPS),
            members: Solver::sharing(graph.puzzle, graph.metric, &checker, 1.0 - WORDS_SHARE)?,
            words: (split.loose().len() == LOOSE).then(|| Ladder::new(rungs, &checker, WORDS_SHARE)).transpose()?,
            numbering: numbering.clone(),
            checker,
            split,
        })
    }

    /// The parts that each coset is solved in.
    pub fn parts(&self) -> u64 {
        self.split.parts()
    }

    /// Passes the depths of each of these cosets to `solved`, in order, once their tables have been hashed since.
    /// `progress` is told of parts as they are done.
    pub fn solve(
        &mut self,
        indices: &[u64],
        list_deepest: bool,
        progress: impl Fn(u64),
        mut solved: impl FnMut(Depths),
    ) -> Result<(), Error> {
        let checker = self.checker.clone();
        let work = |first: usize, is_retry, hold: &mut Hold<Depths, Error>| {
            if is_retry {
                self.members.ladder.drop_tables();
                self.words.iter_mut().for_each(Ladder::drop_tables);
            }
            let sieve = Greatest::directly(&self.split.graph, &first_distances(&self.split, FEWEST_TILES), &checker)?;
            indices[first..].iter().try_for_each(|&index| {
                let pattern = self.numbering.pattern(index).map_err(Error::bad_input)?;
                let depths = self.depths(&pattern, &sieve, list_deepest, &progress)?;
                let (found, size) = (depths.counts.iter().sum::<u64>(), self.numbering.coset_size());
                if found > size || (found < size && self.too_many_steps == MOST_STEPS) {
                    return Err(Error::failure(format!("found {found} of the {size} members of {pattern}")));
                }
                hold(Some(depths))
            })
        };
        checker.vouch(work, |_, depths| {
            solved(depths);
            Ok(())
        })
    }

    /// The `sieve` rules out whole runs of a large coset's parts, when the depth is small.
    fn depths(
        &mut self,
        pattern: &Pattern,
        sieve: &Greatest,
        list_deepest: bool,
        progress: &impl Fn(u64),
    ) -> Result<Depths, Error> {
        let Self { split, words, members, too_many_steps, .. } = self;
        let (goal, run) = (split.graph.puzzle.goal(), split.parts_alike_in(FEWEST_TILES));
        let is_within_reach = |&first: &u64| {
            let is_near = sieve.least_steps(&split.graph.starts(&split.cells_of(pattern, first))) <= *too_many_steps;
            if !is_near {
                progress(run);
            }
            is_near
        };
        let runs = (0..split.parts()).step_by(run as usize).filter(is_within_reach);
        let new_part = |index| Part::new(split, pattern, split.cells_of(pattern, index), &goal, *too_many_steps);
        let mut waiting = runs.flat_map(|first| first..first + run).map(new_part);
        let mut depths = Depths::default();
        loop {
            let mut parts: Vec<Part> = waiting.by_ref().take(PARTS_AT_ONCE).collect();
            if parts.is_empty() {
                return Ok(depths);
            }
            if let Some(words) = words {
                words.run(&mut parts, |_| Ok::<(), Error>(()))?;
            }
            for part in &mut parts {
                finish(part, words.as_mut(), members)?;
                depths.add(part, list_deepest);
                progress(1);
            }
        }
    }
}

/// Settles the rest of a part: by more lengths of word while trials show them to be cheaper, and then one by one.
fn finish(part: &mut Part, words: Option<&mut Ladder<WordRung>>, members: &mut Solver) -> Result<(), Error> {
    if let Some(words) = words {
        while !part.is_finished() {
            try_members(part, members)?;
            if !part.words_are_cheaper() {
                break;
            }
            words.run(std::slice::from_mut(part), |_| Ok::<(), Error>(()))?;
        }
    }
    if part.is_finished() { Ok(()) } else { solve_alone(part, &part.unsettled_codes(), members) }
}

/// Solves a few random members alone, to learn what the others would cost.
fn try_members(part: &mut Part, members: &mut Solver) -> Result<(), Error> {
    let mut codes = part.unsettled_codes();
    fastrand::Rng::with_seed(codes.len() as u64).shuffle(&mut codes);
    let (before, mut tried) = (members.effort(), 0);
    for codes in codes.chunks(TRIAL_MEMBERS) {
        solve_alone(part, codes, members)?;
        tried += codes.len() as u64;
        part.member_effort = (members.effort() - before) / tried;
        if (members.effort() - before) as f64 >= TRIAL_SHARE * part.pass_effort() as f64 {
            break;
        }
    }
    Ok(())
}

fn solve_alone(part: &mut Part, codes: &[Code], members: &mut Solver) -> Result<(), Error> {
    let positions: Vec<Position> = codes.iter().map(|&code| part.member(code)).collect();
    let metric = members.graph.metric;
    members.solve_within(&positions, &Scope::one_within(part.steps..part.too_many_steps), &|_| {}, |search| {
        if let Some(search) = search {
            let length = search.replayed()?.map(|moves| moves.into_iter().map(|slide| metric.cost(slide)).sum());
            part.settle(&search.position, length);
        }
        Ok(())
    })
}

impl Depths {
    fn add(&mut self, part: &Part, list_deepest: bool) {
        if part.counts.len() > self.counts.len() {
            self.counts.resize(part.counts.len(), 0);
            self.deepest.clear();
        }
        self.counts.iter_mut().zip(&part.counts).for_each(|(total, count)| *total += count);
        let room = MOST_LISTED - self.deepest.len();
        if list_deepest && room > 0 && part.counts.len() == self.counts.len() {
            self.deepest.extend(part.deepest_members().into_iter().take(room));
        }
    }
}
