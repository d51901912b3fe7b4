//! What a plan needs to know of a level's files, whether they are of a whole puzzle or of a pattern.

use std::sync::Arc;

use fifteen_shared::FileId;

use super::{Ball, Layout, LevelTally, Shape};
use crate::pattern::PatternLayout;

/// The layout of a job's levels.
#[derive(Debug, Clone)]
pub enum Division {
    Whole(Arc<Layout>),
    Pattern(Arc<PatternLayout>),
}

impl Division {
    pub fn filing(&self) -> &dyn Filing {
        match self {
            Self::Whole(layout) => &**layout,
            Self::Pattern(layout) => &**layout,
        }
    }

    pub fn whole(&self) -> Option<&Arc<Layout>> {
        if let Self::Whole(layout) = self { Some(layout) } else { None }
    }
}

pub trait Filing {
    fn shape(&self) -> Shape;
    fn files(&self) -> u32;
    /// The bits of a file that stand for something.
    fn file_members(&self) -> u64;
    fn is_built_in(&self, file: FileId, round: u32) -> bool;
    /// The files with one key make a unit, and units go in the order of their keys, which all have one length.
    fn key(&self, file: FileId) -> Vec<u8>;
    /// The files of the round before that a file is built from.
    fn sources(&self, file: FileId) -> Vec<FileId>;
    fn family_of(&self, file: FileId) -> usize;
    /// The number of positions that each bit of a file stands for.
    fn line(&self, file: FileId) -> usize;
    /// How many times each member of a file counts in a tally.
    fn copies(&self, file: FileId) -> u64;
    /// The ball of each depth that these finished rounds reach.
    fn balls(&self, levels: &[LevelTally]) -> Vec<Ball>;
}

impl Filing for Layout {
    fn shape(&self) -> Shape {
        Layout::shape(self)
    }

    fn files(&self) -> u32 {
        Layout::files(self)
    }

    fn file_members(&self) -> u64 {
        self.shape().file_capacity()
    }

    fn is_built_in(&self, file: FileId, round: u32) -> bool {
        Layout::is_built_in(self, file, round)
    }

    fn key(&self, file: FileId) -> Vec<u8> {
        Layout::key(self, file)
    }

    fn sources(&self, file: FileId) -> Vec<FileId> {
        Layout::sources(self, file)
    }

    fn family_of(&self, file: FileId) -> usize {
        Layout::family_of(self, file)
    }

    fn line(&self, file: FileId) -> usize {
        Layout::line(self, file)
    }

    fn copies(&self, file: FileId) -> u64 {
        Layout::copies(self, file)
    }

    fn balls(&self, levels: &[LevelTally]) -> Vec<Ball> {
        Layout::balls(self, levels)
    }
}
