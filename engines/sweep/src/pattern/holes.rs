//! The positions of a pattern that a level lacks.

use std::sync::Arc;

use fifteen_machine::Error;
use fifteen_shared::{FileId, Metric, Token};

use super::PatternBuilder;
use super::lane::{LANE_ORDERS, LANES};
use super::layout::Address;
use crate::plan::Filing;
use crate::segment::LevelFile;

impl PatternBuilder {
    /// The tokens of the positions whose bit is clear; in MTM, of those that have neither class in the level.
    pub fn outside_level(
        &self,
        round: u32,
        read: impl Fn(FileId) -> Result<Arc<LevelFile>, Error>,
    ) -> Result<Vec<Vec<Token>>, Error> {
        let (layout, mut positions) = (&self.layout, Vec::new());
        let is_listed = |&file: &FileId| match layout.metric {
            Metric::Stm => layout.is_built_in(file, round),
            Metric::Mtm | Metric::Hmm => layout.reads_old(file),
        };
        for file in (0..layout.files()).filter(is_listed) {
            let holes = self.holes(file, &*read(file)?);
            if holes.is_empty() {
                continue;
            }
            for offset in 0..layout.line(file) {
                let found = holes.iter().map(|&hole| layout.position(hole, offset, |it| self.colourings.set(it)));
                if layout.metric == Metric::Stm {
                    positions.extend(found);
                    continue;
                }
                let other = read(layout.source(file, &layout.run_of(file).steps[offset]))?;
                positions.extend(found.filter(|tokens| {
                    let Address { lane, bit, .. } = layout.address(1 - layout.family_of(file), tokens);
                    let lanes = self.block(&other, lane / layout.block_lanes());
                    u128::from_le_bytes(lanes[lane % layout.block_lanes()]) >> bit & 1 == 0
                }));
            }
        }
        if let Some(flip) = &layout.flip {
            positions.extend(Vec::from_iter(positions.iter().map(|tokens| flip.image(&layout.picture, tokens))));
        }
        Ok(positions)
    }

    fn holes(&self, file: FileId, content: &LevelFile) -> Vec<Address> {
        let (full, mut holes) = (u128::from_le_bytes(LANES.full(self.layout.colour)), Vec::new());
        let (lanes, block_lanes) = (self.layout.lanes(), self.layout.block_lanes());
        let is_open = |&block: &usize| content.block(&self.shape, block).members < self.shape.capacity;
        for block in (0..self.shape.blocks).filter(is_open) {
            for (lane, bits) in (block * block_lanes..lanes).zip(self.block(content, block)) {
                let clear = full & !u128::from_le_bytes(*bits);
                let bits = (0..LANE_ORDERS).take_while(|bit| clear >> bit != 0).filter(|bit| clear >> bit & 1 == 1);
                holes.extend(bits.map(|bit| Address { file, lane, bit }));
            }
        }
        holes
    }
}
