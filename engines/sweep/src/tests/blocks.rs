//! Links and single steps, on blocks of every size.

use fastrand::Rng;
use fifteen_machine::Kernel;
use fifteen_shared::{Metric, Plan, Position};

use super::job;
use crate::block::Matrix;
use crate::block_ops::BlockOps;
use crate::block_trials::{Kind, Sample, first_failure, random_address};
use crate::kernel::Kernels;
use crate::known_answer::BLOCK_TRIALS;
use crate::plan::{Address, SweepPlan};

fn plans() -> impl Iterator<Item = SweepPlan> {
    let puzzles =
        [("4x4", 15), ("4x4", 9), ("4x4", 1), ("7x2", 13), ("3x5", 4), ("4x3", 11), ("2x5", 0), ("3x3", 8), ("3x2", 5)];
    let plan = |(board, blank), metric| SweepPlan::new(&job(board, blank, metric, None, None));
    puzzles.into_iter().flat_map(move |puzzle| [Metric::Stm, Metric::Mtm].map(|metric| plan(puzzle, metric)))
}

#[test]
fn a_link_takes_each_bit_to_its_positions_neighbour() {
    let mut random = Rng::with_seed(1);
    for plan in plans() {
        let (layout, ops) = (plan.layout(), BlockOps::new(plan.layout(), Kernel::Plain));
        for _ in 0..50 {
            let address = random_address(&plan, &mut random);
            for (index, link) in layout.links(address.file).iter().enumerate() {
                let position = layout.position(address, index % layout.line(address.file));
                assert!(layout.addresses(&position).contains(&address));
                let bit = ops.shuffles.to_source(layout.crossing(link, address.block)).bit(address.spot);
                let block = layout.source_block(link, address.block);
                assert_eq!(layout.target_block(link, block), address.block);
                let source = Address { file: link.source, block, spot: bit.spot(&ops.shape) };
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

#[test]
fn every_kernel_builds_what_the_bits_say() {
    for plan in plans() {
        let kernels: Vec<BlockOps> = Kernel::available().map(|kernel| BlockOps::new(plan.layout(), kernel)).collect();
        let trials = if kernels[0].shape.stripes() > 2 { 16 } else { 160 };
        assert_eq!(first_failure(&plan, &kernels, trials), None, "{}", plan.job());
    }
}

#[test]
fn every_kernel_unpacks_what_was_packed() {
    let mut random = Rng::with_seed(3);
    for plan in plans().step_by(2) {
        let plain = BlockOps::new(plan.layout(), Kernel::Plain);
        let kernels: Vec<BlockOps> = Kernel::available().map(|kernel| BlockOps::new(plan.layout(), kernel)).collect();
        for trial in 0..40 {
            let (mut sample, mut matrix) =
                (Sample::random(&plain, &mut random, (0.5, [Kind::Matrix, Kind::Any][trial % 2])), Matrix::empty());
            for ops in &kernels {
                matrix.0.fill(0x5A);
                ops.expand(sample.block(&ops.shape), &mut matrix);
                assert!(matrix.bytes_mut(&ops.shape) == sample.matrix.bytes_mut(&ops.shape), "{}", plan.job());
            }
        }
    }
}

#[test]
fn the_known_answer_test_reaches_each_kernel_function_at_full_size() {
    for plan in plans().filter(|plan| plan.layout().shape().stripes() > 2) {
        for (broken, kernels) in Kernels::each_broken().into_iter().enumerate() {
            let ops = BlockOps { kernels, ..BlockOps::new(plan.layout(), Kernel::Plain) };
            assert!(first_failure(&plan, &[ops], BLOCK_TRIALS).is_some(), "{broken}, {}", plan.job());
        }
    }
}
