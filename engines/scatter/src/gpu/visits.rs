//! Every blank cell's stages and words, flattened for the card.

use std::ops::Range;

use fifteen_shared::Cell;
use rayon::prelude::*;

use super::records::{Stage, Visit};
use crate::Scatter;
use crate::graph::Word;
use crate::table::Layer;

#[derive(Default)]
pub(super) struct Visits {
    pub visits: Vec<Visit>,
    pub stages: Vec<Stage>,
    /// By the blank's cell. A batch too far out for the job's depth has none.
    pub stages_of_blank: Vec<Range<u32>>,
}

impl Visits {
    pub fn new(scatter: &Scatter) -> Self {
        let blanks: Vec<Cell> = scatter.job().board().all_cells().collect();
        let listed: Vec<_> = blanks.into_par_iter().map(|blank| scatter.stages(blank)).collect();
        let mut flat = Self::default();
        flat.visits.reserve_exact(listed.iter().flat_map(|list| &list.stages).map(|stage| stage.words.len()).sum());
        for list in listed {
            let first_stage = flat.stages.len();
            for stage in list.stages.iter().filter(|stage| !stage.words.is_empty()) {
                let (layer, first_visit) = (scatter.layers[stage.layer], flat.visits.len() as u32);
                flat.visits.extend(list.words[stage.words.clone()].iter().map(|word| visit(word, layer)));
                let end_visit = flat.visits.len() as u32;
                match flat.stages[first_stage..].last_mut() {
                    // The bitmap is counted after each stage, and once for a depth is enough.
                    Some(last) if last.depth == stage.depth => last.end_visit = end_visit,
                    _ => flat.stages.push(Stage { first_visit, end_visit, depth: stage.depth }),
                }
            }
            flat.stages_of_blank.push(first_stage as u32..flat.stages.len() as u32);
        }
        flat
    }

    /// One more than the greatest depth.
    pub fn depths(&self) -> usize {
        self.stages.iter().map(|stage| stage.depth as usize + 1).max().unwrap_or(0)
    }
}

/// The first lowest.
pub(super) fn nibbles(values: &[u8; 16]) -> u64 {
    values.iter().rfold(0, |packed, &value| packed << 4 | u64::from(value))
}

fn visit(word: &Word, Layer { index, extents }: Layer) -> Visit {
    let skipped = word.door.filter(|_| extents.doors > 1).map_or(0..0, |door| door..door + 1);
    Visit {
        place_of: nibbles(&word.place_of),
        label_of: nibbles(&word.label_of),
        index: (index + usize::from(word.section) * extents.heads) as u64,
        directory_words: extents.directory_words() as u32,
        doors: extents.doors as u8,
        first_skipped: skipped.start,
        end_skipped: skipped.end,
        mirrored: word.mirrored.into(),
    }
}
