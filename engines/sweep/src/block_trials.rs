//! Single steps on random blocks, in every mix of forms, held to a bit-by-bit twin.
//!
//! A board whose blocks have their full size is too large to sweep as far as dense blocks in a test.

use fastrand::Rng;
use fifteen_machine::Kernel;

use crate::block::{self, Bit, Block, Form, Matrix, Row, full_byte};
use crate::block_ops::BlockOps;
use crate::plan::shape::{ROW_BYTES, SLACK_ROWS};
use crate::plan::{Address, Shape, Spot, SweepPlan};
use crate::step::{Built, Edge, Inputs, Stepper};

/// The first of these trials that one of the `candidates` gets wrong. The trials are the same on every run. Three in
/// four have a mix of forms that is sure to reach one of the kernels.
pub fn first_failure(plan: &SweepPlan, candidates: &[BlockOps], trials: usize) -> Option<usize> {
    let (layout, plain, mut random) = (plan.layout(), BlockOps::new(plan.layout(), Kernel::Plain), Rng::with_seed(2));
    let shape = &plain.shape;
    let mut steppers: Vec<Stepper> = candidates.iter().map(Stepper::new).collect();
    (0..trials).find(|&trial| {
        let Address { file, block, .. } = random_address(plan, &mut random);
        let (links, fullness) = (layout.links(file), [0.0, 0.4, 1.0][trial % 3]);
        let mix = |source: usize| match trial % 4 {
            0 => (fullness, Kind::Matrix),
            1 => (0.0, Kind::List),
            2 if source == 0 => (1.0, Kind::List),
            2 => (0.0, Kind::Matrix),
            _ => (fullness, Kind::Any),
        };
        let sources: Vec<Sample> = (0..links.len()).map(|at| Sample::random(&plain, &mut random, mix(at))).collect();
        let old =
            Sample::random(&plain, &mut random, (fullness, if trial % 8 == 0 { Kind::Matrix } else { Kind::Any }));
        let (mut edges, mut union, mut overlap) = (Vec::new(), Matrix::empty(), 0);
        for (link, source) in links.iter().zip(&sources).filter(|(_, source)| source.built.members > 0) {
            let (crossing, weight) = (layout.crossing(link, block), layout.weight(link, block));
            edges.push(Edge { source: source.block(shape), crossing, weight });
            let route = plain.shuffles.to_source(crossing);
            for spot in spots(shape).filter(|&spot| source.matrix.has(route.bit(spot))) {
                union.set(Bit::at(shape, spot));
                overlap += u64::from(weight) * u64::from(old.matrix.has(Bit::at(shape, spot)));
            }
        }
        let (inputs, expected) = (Inputs { old: old.block(shape), edges }, Sample::new(&plain, union));
        steppers.iter_mut().any(|stepper| {
            let mut out = vec![Row([0x5A; ROW_BYTES]); shape.most_rows() + SLACK_ROWS];
            stepper.look_ahead(&inputs);
            let (built, found_overlap) = stepper.step(&inputs, &mut out);
            (built, found_overlap) != (expected.built, overlap) || out[..built.rows] != expected.stored[..built.rows]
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
    Spot {
        line: random.usize(..shape.lines),
        byte: random.usize(..shape.line_bytes),
        bit: random.usize(..shape.byte_bits),
    }
}

fn spots(&Shape { lines, line_bytes, byte_bits, .. }: &Shape) -> impl Iterator<Item = Spot> {
    let in_line =
        move |line| (0..line_bytes).flat_map(move |byte| (0..byte_bits).map(move |bit| Spot { line, byte, bit }));
    (0..lines).flat_map(in_line)
}

#[derive(Clone, Copy)]
pub enum Kind {
    Matrix,
    /// So short that the union of a block's sources is a list too.
    List,
    Any,
}

/// A block as a matrix, and as it is stored.
pub struct Sample {
    pub matrix: Box<Matrix>,
    built: Built,
    stored: Vec<Row>,
}

impl Sample {
    /// A matrix is packed by the `plain` kernels, and a list is written without any.
    fn new(plain: &BlockOps, matrix: Box<Matrix>) -> Self {
        let (shape, mut stepper) = (&plain.shape, Stepper::new(plain));
        let mut stored = vec![Row::default(); shape.most_rows() + SLACK_ROWS];
        let built =
            Built { members: matrix.bits(shape).count() as u32, ..stepper.seed(|it| *it = *matrix, &mut stored) };
        stepper.finish();
        if let form @ (Form::Members | Form::Holes) = Form::of(shape, built.members) {
            let bits = spots(shape).map(|spot| Bit::at(shape, spot));
            let mut listed = bits.filter(|&bit| matrix.has(bit) == (form == Form::Members)).collect();
            stored.fill(Row::default());
            block::write_list(shape, &mut listed, bytemuck::cast_slice_mut(&mut stored));
        }
        Self { matrix, built, stored }
    }

    /// In half of the matrices some lines are empty or full, and the others have the bits.
    pub fn random(plain: &BlockOps, random: &mut Rng, (fullness, kind): (f64, Kind)) -> Self {
        let (shape, limit, mut matrix) = (&plain.shape, plain.shape.capacity.div_ceil(256), Matrix::empty());
        matrix.bytes_mut(shape).fill(if random.f64() < fullness { full_byte(shape) } else { 0 });
        let scales = [0, 4, 4, limit / 4, limit, limit, 4 * limit, 16 * limit, 128 * limit];
        let scale = match kind {
            Kind::Matrix => limit << random.u32(2..8),
            Kind::List => limit.div_ceil(8),
            Kind::Any => scales[random.usize(..scales.len())],
        };
        for _ in 0..random.u32(scale / 2..=scale) {
            matrix.flip(Bit::at(shape, random_spot(shape, random)));
        }
        if scale > limit && random.bool() {
            for line in matrix.bytes_mut(shape).chunks_mut(shape.line_bytes) {
                [0, full_byte(shape)].get(random.usize(..6)).inspect(|&&filler| line.fill(filler));
            }
        }
        Self::new(plain, matrix)
    }

    pub fn block(&self, shape: &Shape) -> Block<'_> {
        Block::at(shape, self.built.members, self.built.rows, &self.stored)
    }
}
