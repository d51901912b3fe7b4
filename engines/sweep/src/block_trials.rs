//! Single steps on random blocks, in every mix of forms, held to a bit-by-bit twin.
//!
//! A board whose blocks have their full size is too large to sweep as far as dense blocks in a test.

use fastrand::Rng;
use fifteen_machine::Kernel;

use crate::block::{self, Block};
use crate::block_ops::BlockOps;
use crate::kernel::Row;
use crate::plan::{Address, Shape, Spot, SweepPlan};
use crate::step::{Edge, Inputs, Stepper, checksum};

/// The first of these trials that one of the `candidates` gets wrong. The trials are the same on every run. Every
/// fourth has only matrices, which is where the kernels do most.
pub fn first_failure(plan: &SweepPlan, candidates: &[BlockOps], trials: usize) -> Option<usize> {
    let (layout, plain, mut random) = (plan.layout(), BlockOps::new(plan.layout(), Kernel::Plain), Rng::with_seed(2));
    let shape = &plain.shape;
    let mut steppers: Vec<Stepper> = candidates.iter().map(Stepper::new).collect();
    (0..trials).find(|&trial| {
        let Address { file, block, .. } = random_address(plan, &mut random);
        let (links, mix) = (layout.links(file), ([0.0, 0.4, 1.0][trial % 3], trial % 4 == 0));
        let sources: Vec<Sample> = links.iter().map(|_| Sample::random(&plain, &mut random, mix)).collect();
        let old = Sample::random(&plain, &mut random, mix);
        let (mut edges, mut union, mut overlap) = (Vec::new(), plain.empty_matrix(), 0);
        for (link, source) in links.iter().zip(&sources).filter(|(_, source)| source.members > 0) {
            let (crossing, weight) = (layout.crossing(link, block), layout.weight(link, block));
            edges.push(Edge { source: source.block(shape), crossing, weight });
            let route = plain.shuffles.to_source(crossing);
            for spot in spots(shape).filter(|&spot| block::is_set(&source.matrix, route.bit(spot))) {
                block::set(&mut union, block::bit_of(shape, spot));
                overlap += u64::from(weight) * u64::from(block::is_set(&old.matrix, block::bit_of(shape, spot)));
            }
        }
        let (inputs, expected) = (Inputs { old: old.block(shape), edges }, Sample::new(shape, union));
        steppers.iter_mut().any(|stepper| {
            let mut out = plain.full.clone();
            stepper.look_ahead(&inputs);
            let (built, found_overlap) = stepper.step(&inputs, &mut out);
            let rows = expected.block(shape).rows;
            (built.members, found_overlap, built.checksum) != (expected.members, overlap, checksum(rows))
                || !out.starts_with(rows)
        })
    })
}

pub fn random_address(plan: &SweepPlan, random: &mut Rng) -> Address {
    let (shape, units) = (plan.layout().shape(), plan.unit_files(random.u32(..2)));
    let unit = &units[random.usize(..units.len())];
    let file = unit.targets[random.usize(..unit.targets.len())];
    Address { file, block: random.usize(..shape.blocks), spot: random_spot(&shape, random) }
}

fn random_spot(shape: &Shape, random: &mut Rng) -> Spot {
    Spot { row: random.u16(..shape.side as u16), column: random.u16(..shape.side as u16), lane: random.bool() }
}

fn spots(shape: &Shape) -> impl Iterator<Item = Spot> {
    let side = shape.side as u16;
    (0..side).flat_map(move |row| (0..2 * side).map(move |at| Spot { row, column: at / 2, lane: at % 2 == 1 }))
}

/// A block as a matrix, and as it is stored.
struct Sample {
    matrix: Vec<Row>,
    members: u32,
    stored: Vec<Row>,
}

impl Sample {
    fn new(shape: &Shape, matrix: Vec<Row>) -> Self {
        let members = matrix.iter().flat_map(|row| row.0).map(u64::count_ones).sum();
        let mut stored = matrix.clone();
        let form = block::Form::of(shape, members);
        if matches!(form, block::Form::Members | block::Form::Holes) {
            let bits = spots(shape).map(|spot| block::bit_of(shape, spot));
            let mut listed =
                bits.filter(|&bit| block::is_set(&matrix, bit) == (form == block::Form::Members)).collect();
            stored.fill(Row::default());
            block::write_list(shape, &mut listed, bytemuck::cast_slice_mut(&mut stored));
        }
        Self { matrix, members, stored }
    }

    fn random(ops: &BlockOps, random: &mut Rng, (fullness, is_dense): (f64, bool)) -> Self {
        let (shape, limit) = (&ops.shape, ops.shape.list_limit());
        let inverted = random.f64() < fullness;
        let mut matrix = if inverted { ops.full.clone() } else { ops.empty_matrix() };
        let scales = [0, 4, 4, limit / 4, limit, limit, 4 * limit, 16 * limit, 64 * limit];
        let scale = if is_dense { 16 * limit } else { scales[random.usize(..scales.len())] };
        for _ in 0..random.u32(scale / 2..=scale) {
            let bit = block::bit_of(shape, random_spot(shape, random));
            *block::word_of(&mut matrix, bit) ^= 1 << (bit % 64);
        }
        Self::new(shape, matrix)
    }

    fn block(&self, shape: &Shape) -> Block<'_> {
        Block::at(shape, self.members, &self.stored)
    }
}
