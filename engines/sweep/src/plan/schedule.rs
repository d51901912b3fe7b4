//! A round's files, grouped into units so that each source is read seldom and freed soon.

use std::collections::{BTreeMap, BTreeSet};

use fifteen_shared::{Cell, FileId, Metric};

use super::filing::Filing;
use super::layout::Layout;

/// The files that a unit builds, and the files of the round before that it reads.
#[derive(Debug, Clone)]
pub struct UnitFiles {
    pub targets: Vec<FileId>,
    /// The sources of each target.
    pub reads: Vec<Vec<FileId>>,
    /// Each of those once, in the order of its first use.
    pub sources: Vec<FileId>,
}

impl UnitFiles {
    /// The place of the last target that reads a source.
    pub fn last_user(&self, source: FileId) -> Option<usize> {
        self.reads.iter().rposition(|reads| reads.contains(&source))
    }
}

/// The units of every round of one parity.
#[derive(Debug, Clone)]
pub(super) struct Schedule {
    /// By index, which is the order of their keys and is part of the stored format.
    pub units: Vec<UnitFiles>,
    /// The order in which they are handed out.
    pub order: Vec<u32>,
    /// Each unit's place in that order.
    pub places: Vec<u32>,
    /// The unit that builds each file, and the file's place among its targets.
    pub builders: Vec<Option<(u32, usize)>>,
    /// The units that read each file of the round before, in order.
    pub readers: Vec<Vec<u32>>,
    /// The files that are built.
    pub files: u64,
}

impl Schedule {
    pub fn new(layout: &dyn Filing, round: u32) -> Self {
        let mut groups: BTreeMap<_, Vec<FileId>> = BTreeMap::new();
        for file in (0..layout.files()).filter(|&file| layout.is_built_in(file, round)) {
            groups.entry(layout.key(file)).or_default().push(file);
        }
        let unit = |targets: Vec<FileId>| {
            let reads: Vec<Vec<FileId>> = targets.iter().map(|&file| layout.sources(file)).collect();
            let mut seen = BTreeSet::new();
            let sources = reads.iter().flatten().copied().filter(|&file| seen.insert(file)).collect();
            UnitFiles { targets, reads, sources }
        };
        let keys: Vec<(&[u8], u32)> = groups.keys().map(Vec::as_slice).zip(0..).collect();
        let mut order = Vec::new();
        wind(&keys, 0, &mut vec![false; keys[0].0.len()], &mut order);
        let units: Vec<UnitFiles> = groups.into_values().map(unit).collect();
        let (mut builders, mut readers) =
            (vec![None; layout.files() as usize], vec![Vec::new(); layout.files() as usize]);
        let mut places = vec![0; units.len()];
        for (&index, place) in order.iter().zip(0..) {
            places[index as usize] = place;
            let unit = &units[index as usize];
            unit.targets.iter().enumerate().for_each(|(place, &file)| builders[file as usize] = Some((index, place)));
            unit.sources.iter().for_each(|&file| readers[file as usize].push(index));
        }
        let files = builders.iter().flatten().count() as u64;
        Self { units, order, places, builders, readers, files }
    }
}

/// Lists units whose keys are sorted and agree before `digit`, running each digit up and down in turn. The order then
/// has no jumps, so a slice of it reads less from the others.
fn wind(keys: &[(&[u8], u32)], digit: usize, is_falling: &mut [bool], order: &mut Vec<u32>) {
    if digit == is_falling.len() {
        return order.push(keys[0].1);
    }
    let mut groups: Vec<_> = keys.chunk_by(|first, second| first.0[digit] == second.0[digit]).collect();
    if is_falling[digit] {
        groups.reverse();
    }
    is_falling[digit] ^= true;
    groups.into_iter().for_each(|group| wind(group, digit + 1, is_falling, order));
}

impl Layout {
    pub(super) fn is_built_in(&self, file: FileId, round: u32) -> bool {
        match self.metric {
            Metric::Stm => {
                let frame = self.frame(file, 0);
                let steps = self.puzzle.board().distance(frame.blank, self.puzzle.blank());
                (u32::from(steps) + round).is_multiple_of(2) && self.copies_of(&frame) > 0
            }
            Metric::Mtm => true,
            Metric::Hmm => (self.family_of(file) == Self::VERTICAL) == round.is_multiple_of(2),
        }
    }

    /// The anchors' cells with the blank mid-line. A move takes an anchor one cell at most, so files with one key
    /// share most of their sources; and in order of anti-diagonals, which the mirror keeps, a source's readers are
    /// close together.
    pub(super) fn key(&self, file: FileId) -> Vec<u8> {
        let board = self.puzzle.board();
        let frame = self.mid_line_frame(file);
        let flipped = self.folding.is_some_and(|mirror| mirror.cell(0) != 0);
        let key = |cells: Vec<Cell>| -> Vec<u8> {
            let corner = if flipped { board.columns() - 1 } else { 0 };
            cells.into_iter().flat_map(|cell| [board.distance(corner, cell), cell]).collect()
        };
        match &self.folding {
            Some(mirror) => key(frame.anchors.iter().map(|&cell| mirror.cell(cell)).collect()).min(key(frame.anchors)),
            None => key(frame.anchors),
        }
    }
}
