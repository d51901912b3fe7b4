//! Single steps on random blocks of full size, in every mix of forms, held to a bit-by-bit twin.

use fastrand::Rng;
use fifteen_machine::Kernel;
use fifteen_shared::{Metric, Plan, Position};

use super::job;
use crate::block::{self, Block};
use crate::block_ops::BlockOps;
use crate::kernel::Row;
use crate::plan::{Address, Shape, Spot, SweepPlan};
use crate::step::{Edge, Inputs, Stepper, checksum};

fn plans() -> impl Iterator<Item = SweepPlan> {
    let puzzles = [("4x4", 15), ("4x4", 9), ("4x4", 1), ("7x2", 13), ("3x5", 4), ("4x3", 11), ("2x5", 0)];
    let plan = |(board, blank), metric| SweepPlan::new(&job(board, blank, metric, None, None));
    puzzles.into_iter().flat_map(move |puzzle| [Metric::Stm, Metric::Mtm].map(|metric| plan(puzzle, metric)))
}

fn random_address(plan: &SweepPlan, random: &mut Rng) -> Address {
    let (shape, units) = (plan.layout().shape(), plan.unit_files(random.u32(..2)));
    let unit = random.choice(units).unwrap();
    let file = *random.choice(&unit.targets).unwrap();
    Address { file, block: random.usize(..shape.blocks), spot: random_spot(&shape, random) }
}

fn random_spot(shape: &Shape, random: &mut Rng) -> Spot {
    Spot { row: random.u16(..shape.side as u16), column: random.u16(..shape.side as u16), lane: random.bool() }
}

fn spots(shape: &Shape) -> impl Iterator<Item = Spot> {
    let side = shape.side as u16;
    (0..side).flat_map(move |row| (0..2 * side).map(move |at| Spot { row, column: at / 2, lane: at % 2 == 1 }))
}

#[test]
fn a_link_takes_each_bit_to_its_positions_neighbour() {
    let mut random = Rng::with_seed(1);
    for plan in plans() {
        let (layout, ops) = (plan.layout(), BlockOps::new(plan.layout(), Kernel::Plain));
        for _ in 0..50 {
            let address = random_address(&plan, &mut random);
            for (index, link) in layout.links(address.file).iter().enumerate() {
                let position = layout.position(address, index % layout.line(address.file)).unwrap();
                assert!(layout.addresses(&position).contains(&address));
                let bit = ops.shuffles.to_source(layout.crossing(link, address.block)).bit(address.spot);
                let block = layout.source_block(link, address.block);
                let source = Address { file: link.source, block, spot: block::spot_of(&ops.shape, bit) };
                let expected: Vec<Position> = match (plan.job().metric(), plan.job().puzzle().mirror()) {
                    (Metric::Stm, _) => {
                        position.neighbours().filter(|(slide, _)| slide.tiles == 1).map(|next| next.1).collect()
                    }
                    (_, Some(mirror)) => vec![mirror.position(&position)],
                    (_, None) => vec![position],
                };
                assert!(expected.iter().any(|next| layout.addresses(next).contains(&source)), "{}", plan.job());
            }
        }
    }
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

    fn random(ops: &BlockOps, random: &mut Rng, fullness: f64) -> Self {
        let (shape, limit) = (&ops.shape, ops.shape.list_limit());
        let inverted = random.f64() < fullness;
        let mut matrix = if inverted { ops.full.clone() } else { ops.empty_matrix() };
        let scale = *random.choice(&[0, 4, 4, limit / 4, limit, limit, 4 * limit, 16 * limit, 64 * limit]).unwrap();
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

#[test]
fn every_kernel_builds_what_the_bits_say() {
    let mut random = Rng::with_seed(2);
    for plan in plans() {
        let (layout, plain) = (plan.layout(), BlockOps::new(plan.layout(), Kernel::Plain));
        let shape = &plain.shape;
        let kernels: Vec<BlockOps> = Kernel::available().map(|kernel| BlockOps::new(layout, kernel)).collect();
        let mut steppers: Vec<Stepper> = kernels.iter().map(Stepper::new).collect();
        for trial in 0..if shape.strips > 1 { 12 } else { 120 } {
            let Address { file, block, .. } = random_address(&plan, &mut random);
            let (links, fullness) = (layout.links(file), [0.0, 0.4, 1.0][trial % 3]);
            let sources: Vec<Sample> = links.iter().map(|_| Sample::random(&plain, &mut random, fullness)).collect();
            let old = Sample::random(&plain, &mut random, fullness);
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
            for stepper in &mut steppers {
                let mut out = plain.full.clone();
                stepper.look_ahead(&inputs);
                let (built, found_overlap) = stepper.step(&inputs, &mut out);
                assert_eq!((built.members, found_overlap), (expected.members, overlap), "{}", plan.job());
                let rows = Block::at(shape, built.members, &out).rows;
                assert!(rows == expected.block(shape).rows && built.checksum == checksum(rows), "{}", plan.job());
            }
        }
    }
}
