//! The deepest positions, read from the holes of the last levels.

use std::collections::HashSet;

use fifteen_machine::{Error, Watch};
use fifteen_shared::{FileId, Metric, Outcome, Plan, Position};
use rayon::prelude::*;

use super::Sweeper;
use super::block::{Bit, Matrix};
use super::segment::LevelFile;
use super::sweeper::{Names, names_in};
use crate::plan::{Address, SweepPlan};

impl SweepPlan {
    /// The least depth from which positions can be listed, when levels are kept from `first_kept_round` on.
    pub fn shallowest_listable(&self, first_kept_round: u32) -> u32 {
        match (first_kept_round, self.job().metric()) {
            (0, _) => 0,
            (round, Metric::Hmm) => round / self.rounds_per_depth() + 1,
            (round, _) => round + 2,
        }
    }
}

impl Sweeper {
    /// The positions at each depth from `diameter` back to `from_depth`, each depth's in order.
    ///
    /// `outcomes` gives the accepted outcomes of a round.
    pub fn antipodes(
        &self,
        from_depth: u32,
        diameter: u32,
        outcomes: impl Fn(u32) -> Vec<Outcome>,
    ) -> Result<Vec<Vec<Position>>, Error> {
        let mut deeper = HashSet::new();
        let shell = |depth| {
            let mut shell = self.at_least(depth, &outcomes)?;
            shell.retain(|&position| deeper.insert(position));
            shell.par_sort_unstable();
            Ok(shell)
        };
        (from_depth..=diameter).rev().map(shell).collect()
    }

    /// The positions of this depth or more.
    fn at_least(&self, depth: u32, outcomes: impl Fn(u32) -> Vec<Outcome>) -> Result<Vec<Position>, Error> {
        // Before round 0 the levels are empty.
        let outside = |rounds_back: u32| {
            let round = (depth * self.plan.rounds_per_depth()).checked_sub(rounds_back);
            let parity = (depth * self.plan.rounds_per_depth() + rounds_back) % 2;
            self.outside_level(parity, round.map(|round| names_in(&outcomes(round), round)).as_ref())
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
    fn outside_level(&self, parity: u32, names: Option<&Names>) -> Result<Vec<Position>, Error> {
        let (layout, shape) = (self.plan.layout(), &self.ops.shape);
        let read = |file: FileId| match names {
            Some(names) => self.read(names, file, &Watch::default()),
            None => Ok(LevelFile::empty(shape).into()),
        };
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
                    let mut holes = self.ops.holes(own.block(shape, block));
                    if let Some((link, source)) = crossing.as_ref().filter(|_| !holes.is_empty()) {
                        let mut other = Matrix::empty();
                        self.ops.expand(source.block(shape, layout.source_block(link, block)), &mut other);
                        let route = self.ops.shuffles.to_source(layout.crossing(link, block));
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
