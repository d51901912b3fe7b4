//! The one choice between the steps of a whole puzzle and those of a pattern.

use std::sync::Arc;

use fifteen_machine::{Error, Kernel, Watch};
use fifteen_shared::{FileId, FileName, Plan};
use rayon::prelude::*;

use super::block_ops::BlockOps;
use super::pattern::PatternBuilder;
use super::pool::PagePool;
use super::segment::LevelFile;
use super::target::{Destination, Target, build_files};
use crate::plan::{Address, Division, LevelTally, Shape, SweepPlan};

/// A file to build.
pub struct Order {
    pub file: FileId,
    /// Whether it has a source that is not empty. Near the goal most files have none.
    pub is_reached: bool,
    /// The sources in memory alone that it is the last to use, and so must check.
    pub checked: Vec<FileName>,
}

/// What all of a round's files are built with.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub plan: &'a SweepPlan,
    pub round: u32,
    pub pool: &'a PagePool,
    pub destination: Destination,
    pub watch: &'a Watch,
}

pub enum Builder {
    Whole { ops: Box<BlockOps>, goal: Vec<Address> },
    Pattern(Box<PatternBuilder>),
}

impl Builder {
    pub fn new(plan: &SweepPlan, kernel: Kernel, packed_eighths: usize) -> Self {
        match plan.division() {
            Division::Whole(layout) => {
                let mut ops = BlockOps::new(layout, kernel);
                ops.shape.packed_eighths = packed_eighths;
                Self::Whole { ops: ops.into(), goal: layout.addresses(&plan.job().puzzle().goal()) }
            }
            Division::Pattern(layout) => Self::Pattern(PatternBuilder::new(layout, kernel).into()),
        }
    }

    pub fn shape(&self) -> &Shape {
        match self {
            Self::Whole { ops, .. } => &ops.shape,
            Self::Pattern(builder) => &builder.shape,
        }
    }

    /// Builds some files together, on every thread. `source` gives a file of the round before.
    pub fn build(
        &self,
        orders: &[Order],
        mut source: impl FnMut(FileId) -> Result<Arc<LevelFile>, Error>,
        Setting { plan, round, pool, destination, watch }: Setting,
    ) -> Result<(Vec<LevelFile>, LevelTally), Error> {
        match self {
            Self::Whole { ops, goal } => {
                let target = |&Order { file, is_reached, ref checked }| {
                    if round == 0 {
                        return Ok(goal.iter().find(|it| it.file == file).map(|&it| Target::of_goal(plan, ops, it)));
                    }
                    let mut target = is_reached.then(|| Target::new(plan, ops, file, &mut source)).transpose()?;
                    target.iter_mut().for_each(|target| checked.iter().for_each(|&name| target.check_after_use(name)));
                    Ok(target)
                };
                let targets: Result<Vec<_>, Error> = orders.iter().map(target).collect();
                build_files(&targets?, ops, pool, destination, watch)
            }
            Self::Pattern(builder) => {
                let target = |&Order { file, is_reached, .. }| {
                    if round == 0 || !is_reached {
                        return Ok(builder.goal_target(file, round));
                    }
                    builder.target(file, round, &mut source).map(Some)
                };
                let targets: Result<Vec<_>, Error> = orders.iter().map(target).collect();
                let built = builder.build_files(&targets?, pool, destination, watch)?;
                // A pattern's block has sources all over a file, so each file is checked whole.
                let checked = orders.iter().flat_map(|order| &order.checked).map(|name| Ok((name, source(name.file)?)));
                let checked = checked.collect::<Result<Vec<_>, Error>>()?;
                checked.par_iter().try_for_each(|(name, file)| file.check(&builder.shape, name)).map(|()| built)
            }
        }
    }
}
