//! The deepest positions, read from the holes of the last levels.

use std::collections::HashSet;
use std::sync::Arc;

use fifteen_machine::{Error, Watch};
use fifteen_shared::{FileId, Metric, Outcome, Plan, Position, Token};
use rayon::prelude::*;

use super::Sweeper;
use super::block::{Bit, Matrix};
use super::block_ops::BlockOps;
use super::builder::Builder;
use super::pattern::PatternBuilder;
use super::segment::LevelFile;
use super::sweeper::{Names, names_in};
use crate::plan::{Address, SweepPlan};

impl SweepPlan {
    /// The least depth from which positions can be listed, when levels are kept from `first_kept_round` on.
    pub fn shallowest_listable(&self, first_kept_round: u32) -> u32 {
        match (first_kept_round, self.job().metric()) {
            (0, _) => 0,
            (round, Metric::Hmm) => round / self.rounds_per_depth() + 1,
            (round, Metric::Stm) if self.job().picture().is_some() => round + 1,
            (round, _) => round + 2,
        }
    }
}

impl Sweeper {
    /// The positions at each depth from `diameter` back to `from_depth`, each depth's in order, as one list of
    /// their tokens.
    ///
    /// `outcomes` gives the accepted outcomes of a round.
    pub fn antipodes(
        &self,
        from_depth: u32,
        diameter: u32,
        outcomes: impl Fn(u32) -> Vec<Outcome>,
    ) -> Result<Vec<Vec<Token>>, Error> {
        let ops = match &self.builder {
            Builder::Whole { ops, .. } => ops,
            Builder::Pattern(builder) => return self.pattern_antipodes(builder, from_depth, diameter, outcomes),
        };
        let mut deeper = HashSet::new();
        let shell = |depth| {
            let mut shell = self.at_least(ops, depth, &outcomes)?;
            shell.retain(|&position| deeper.insert(position));
            shell.par_sort_unstable();
            Ok(shell.iter().flat_map(Position::tokens).copied().collect())
        };
        (from_depth..=diameter).rev().map(shell).collect()
    }

    fn pattern_antipodes(
        &self,
        builder: &PatternBuilder,
        from_depth: u32,
        diameter: u32,
        outcomes: impl Fn(u32) -> Vec<Outcome>,
    ) -> Result<Vec<Vec<Token>>, Error> {
        let job = self.plan.job();
        let goals = job.picture().map(|picture| picture.goals()).unwrap_or_default();
        let mut deeper = HashSet::new();
        let shell = |depth: u32| {
            // An MTM level has the classes of its positions, so it covers those of one more move.
            let round = depth.checked_sub(if job.metric() == Metric::Stm { 1 } else { 2 });
            let names = round.map(|round| names_in(&outcomes(round), round));
            let mut shell =
                builder.outside_level(round.unwrap_or(0), |file| self.read_or_empty(names.as_ref(), file))?;
            names.iter().try_for_each(|names| self.check_in_memory(names))?;
            shell.retain(|tokens| (depth == 0 || !goals.contains(tokens)) && deeper.insert(tokens.clone()));
            shell.par_sort_unstable();
            Ok(shell.concat())
        };
        // The positions past the diameter are those that are out of reach.
        let mut shells = (from_depth..=diameter + 1).rev().map(shell).collect::<Result<Vec<_>, Error>>()?;
        Ok(shells.split_off(1))
    }

    /// Before round 0 the levels are empty.
    fn read_or_empty(&self, names: Option<&Names>, file: FileId) -> Result<Arc<LevelFile>, Error> {
        match names {
            Some(names) => self.read(names, file, &Watch::default()),
            None => Ok(LevelFile::empty(self.builder.shape()).into()),
        }
    }

    /// The positions of this depth or more.
    fn at_least(
        &self,
        ops: &BlockOps,
        depth: u32,
        outcomes: impl Fn(u32) -> Vec<Outcome>,
    ) -> Result<Vec<Position>, Error> {
        let outside = |rounds_back: u32| {
            let round = (depth * self.plan.rounds_per_depth()).checked_sub(rounds_back);
            let parity = (depth * self.plan.rounds_per_depth() + rounds_back) % 2;
            self.outside_level(ops, parity, round.map(|round| names_in(&outcomes(round), round)).as_ref())
        };
        let mut positions = outside(2)?;
        match self.plan.job().metric() {
            Metric::Stm => positions.extend(outside(1)?),
            Metric::Mtm if depth == 1 => positions.retain(|&position| position != self.plan.job().puzzle().goal()),
            Metric::Mtm | Metric::Hmm => {}
        }
        Ok(positions)
    }

    /// The positions whose bit is clear; in MTM, those that have neither class in the level.
    fn outside_level(&self, ops: &BlockOps, parity: u32, names: Option<&Names>) -> Result<Vec<Position>, Error> {
        let (layout, shape) = (self.plan.layout(), &ops.shape);
        let read = |file| self.read_or_empty(names, file);
        let has_two_classes = self.plan.job().metric() == Metric::Mtm;
        let files = self.plan.unit_files(parity).iter().flat_map(|unit| &unit.targets);
        let mut positions = Vec::new();
        for &file in files.filter(|&&file| !has_two_classes || layout.counts_overlap(file)) {
            let own = read(file)?;
            if own.members() == shape.file_capacity() {
                continue;
            }
            let (first, pairing) = (positions.len(), layout.pairing().filter(|_| layout.copies(file) == 2));
            let links = has_two_classes.then(|| layout.links(file));
            for offset in 0..layout.line(file) {
                let link = links.as_ref().map(|links| &links[offset]);
                let crossing = link.map(|link| read(link.source).map(|source| (link, source))).transpose()?;
                let in_block = |block: usize| {
                    let mut holes = ops.holes(own.block(shape, block));
                    if let Some((link, source)) = crossing.as_ref().filter(|_| !holes.is_empty()) {
                        let mut other = Matrix::empty();
                        ops.expand(source.block(shape, layout.source_block(link, block)), &mut other);
                        let route = ops.shuffles.to_source(layout.crossing(link, block));
                        holes.retain(|&bit| !other.has(route.bit(bit.spot(shape))));
                    }
                    let address = move |bit: Bit| Address { file, block, spot: bit.spot(shape) };
                    holes.into_iter().map(move |bit| layout.position(address(bit), offset))
                };
                positions.par_extend((0..shape.blocks).into_par_iter().flat_map_iter(in_block));
            }
            if let Some(mirror) = pairing {
                positions.extend_from_within(first..);
                let images = (first + positions.len()) / 2;
                positions[images..].iter_mut().for_each(|position| *position = mirror.position(position));
            }
        }
        names.map_or(Ok(()), |names| self.check_in_memory(names)).map(|()| positions)
    }
}
