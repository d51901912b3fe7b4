//! The published depth tables, for comparing with. No engine reads them.

use fifteen_shared::{Board, Column, DepthCounts, FixedSet, Job, MAX_DEPTH, Metric, Picture, Puzzle};

use crate::comparison::{Comparison, Series};

macro_rules! tables {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../published/", $name, ".tsv")))),*]
    };
}

/// Each file carries its full credit.
const FILES: &[(&str, &str)] = tables! {
    "2x2-mtm" "2x2-stm" "3x2-mtm" "3x2-stm" "3x3-mtm" "3x3-stm" "4x2-mtm" "4x2-stm" "4x3-mtm" "4x3-stm"
    "5x2-mtm" "5x2-stm" "5x3-mtm" "5x3-stm" "6x2-mtm" "6x2-stm" "7x2-mtm" "7x2-stm" "8x2-mtm" "8x2-stm"
    "4x4-mtm" "4x4-mtm-mackenzie" "4x4-mtm-stannic" "4x4-stm" "4x4-stm-centre" "4x4-stm-edge"
    "5x5-stm" "6x6-stm"
};

/// The tables of patterns, all in STM. Each has its picture in a comment.
const STAGES: &[(&str, &str)] = tables! {
    "stages/10x2-to-6x2-stm" "stages/10x3-to-8x3-stm" "stages/5x4-fringe-stm" "stages/5x4-to-3x4-stm"
    "stages/5x5-first-stm" "stages/5x5-second-stm" "stages/6x3-to-3x3-stm" "stages/6x5-to-5x5-stm"
    "stages/6x6-row-stm" "stages/7x5-to-6x5-stm" "stages/7x6-to-6x6-stm" "stages/8x5-to-7x5-stm"
    "stages/9x2-to-5x2-stm" "stages/9x5-to-8x5-stm"
};

/// One column of a published table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Published {
    pub name: &'static str,
    pub credit: &'static str,
    pub column: Column,
    /// The count at each depth from 0.
    pub counts: Vec<u64>,
    /// Whether the table runs to the puzzle's greatest depth.
    pub complete: bool,
}

impl Published {
    /// The published column for a job's puzzle, metric and fixed tokens, if there is one.
    pub fn find(job: &Job, column: Column) -> Option<Self> {
        let name = match column {
            Column::Reduced if job.numbering().mirror().is_some() => reduced_table(job)?.to_owned(),
            _ => positions_table(job)?,
        };
        let &(name, text) = FILES.iter().chain(STAGES).find(|(known, _)| *known == name)?;
        let rows = text.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_digit()));
        // A table's last column is the one that it is chosen for.
        let counts: Vec<u64> = rows.map(|row| row.rsplit('\t').next()?.parse().ok()).collect::<Option<_>>()?;
        let complete = counts.iter().sum::<u64>() == job.positions();
        Some(Self { name, credit: credit(name), column, counts, complete })
    }

    /// The count at a depth, if the table says.
    pub fn at(&self, depth: u32) -> Option<u64> {
        self.counts.get(depth as usize).copied().or(self.complete.then_some(0))
    }

    pub fn series(&self) -> Series {
        let counts = (0..=MAX_DEPTH).map_while(|depth| Some((depth, self.at(depth)?))).collect();
        Series { column: self.column, cumulative: false, counts }
    }

    pub fn title(&self) -> String {
        format!("the published table {} ({})", self.name, self.credit)
    }
}

/// Turning or reflecting a board changes no STM or MTM count, so one table serves every like cell.
fn positions_table(job: &Job) -> Option<String> {
    let (puzzle, metric) = (job.puzzle(), job.metric());
    if let Some(picture) = job.picture() {
        let is_like = |text| stage_picture(text).is_some_and(|stage| stage.is_like(picture));
        return STAGES
            .iter()
            .find(|(_, text)| metric == Metric::Stm && is_like(text))
            .map(|&(name, _)| name.to_owned());
    }
    let board = puzzle.board();
    let at_end = |line: u8, lines: u8| usize::from(line == 0 || line == lines - 1);
    let borders =
        at_end(board.column_of(puzzle.blank()), board.columns()) + at_end(board.row_of(puzzle.blank()), board.rows());
    let suffix = ["-centre", "-edge", ""].get(borders)?;
    Some(format!("{}-{metric}{suffix}", board.max(board.transposed())))
}

fn stage_picture(text: &str) -> Option<Picture> {
    text.lines().find_map(|line| line.strip_prefix("# goal:"))?.parse().ok()
}

fn reduced_table(job: &Job) -> Option<&'static str> {
    if job.puzzle() != Puzzle::standard(Board::FIFTEEN) || job.metric() != Metric::Mtm {
        return None;
    }
    match job.numbering().fixed() {
        FixedSet::MACKENZIE => Some("4x4-mtm-mackenzie"),
        FixedSet::STANNIC => Some("4x4-mtm-stannic"),
        _ => None,
    }
}

fn credit(name: &str) -> &'static str {
    match name {
        "4x4-mtm-mackenzie" => "B. MacKenzie, 2014",
        "4x4-mtm-stannic" => "stannic, 2017",
        "4x4-stm" => "Richard Korf and Peter Schultze, 2005",
        "5x5-stm" => "Hugo Pfoertner, Tomas Rokicki and Robert Clausecker, OEIS A090031",
        "6x6-stm" => "Hugo Pfoertner and Michael S. Branicky, OEIS A090032",
        _ if name.starts_with("stages/") => "Ben Whitmore",
        _ => "Oleg Tarakanov",
    }
}

/// The number in the On-Line Encyclopedia of Integer Sequences of a job's positions by depth.
pub fn oeis(job: &Job) -> Option<&'static str> {
    Some(match positions_table(job)?.as_str() {
        "3x2-stm" => "A090034",
        "4x2-stm" => "A090035",
        "5x2-stm" => "A090036",
        "6x2-stm" => "A090167",
        "3x3-stm" => "A089473",
        "4x3-stm" => "A090166",
        "4x4-stm" => "A089484",
        "4x4-stm-edge" => "A090165",
        "4x4-stm-centre" => "A090164",
        "4x4-mtm" => "A389728",
        "5x5-stm" => "A090031",
        "6x6-stm" => "A090032",
        _ => return None,
    })
}

/// Compares a finished job's counts with each published column that there is.
pub fn compare(job: &Job, counts: &DepthCounts) -> Vec<Comparison> {
    let compare_column = |column| {
        let published = Published::find(job, column)?;
        // A count that stops short of the published table differs from it too.
        let deepest = counts.deepest().unwrap_or(0).max(published.counts.len() as u32 - 1);
        let found = Series::of(counts, column, deepest.min(job.depth().unwrap_or(MAX_DEPTH)));
        found.compare(&published.series(), &published.title())
    };
    let columns = if job.numbering().mirror().is_some() { &Column::BOTH[..] } else { &[Column::Positions] };
    columns.iter().copied().filter_map(compare_column).collect()
}

#[cfg(test)]
mod tests {
    use fifteen_shared::Engine;

    use super::*;

    fn job(board: &str, blank: u32, metric: Metric, depth: Option<u32>) -> Job {
        Job::new(Puzzle::new(board.parse().unwrap(), blank).unwrap(), metric, depth, None, Engine::Scatter).unwrap()
    }

    #[test]
    fn every_board_has_complete_tables_from_a_corner() {
        for board in Board::all() {
            for metric in [Metric::Stm, Metric::Mtm] {
                let published = Published::find(&job(&board.to_string(), 0, metric, None), Column::Positions);
                assert!(published.unwrap().complete, "{board} {metric}");
            }
        }
    }

    #[test]
    fn each_stage_is_found_by_its_own_pattern_alone() {
        let name = |picture, metric| {
            let table = Published::find(&Job::of_pattern(picture, metric, None).unwrap(), Column::Positions);
            table.filter(|table| table.complete != table.name.contains("6x3-to-3x3")).map(|table| table.name)
        };
        for &(own, text) in STAGES {
            let picture = stage_picture(text).unwrap();
            assert_eq!([Metric::Stm, Metric::Mtm].map(|metric| name(picture, metric)), [Some(own), None]);
        }
        let last_row = Picture::of_tiles("5x6".parse().unwrap(), &[26, 27, 28, 29], &[], None).unwrap();
        let job = Job::of_pattern("1 2 3/4 5 6/7 * *".parse().unwrap(), Metric::Stm, None).unwrap();
        assert_eq!(
            (name(last_row, Metric::Stm), Published::find(&job, Column::Positions), oeis(&job)),
            (None, None, None)
        );
    }

    #[test]
    fn like_cells_share_a_table() {
        let name = |board, blank, metric| {
            Published::find(&job(board, blank, metric, None), Column::Positions).map(|table| table.name)
        };
        assert_eq!(name("4x4", 4, Metric::Stm), Some("4x4-stm-edge"));
        assert_eq!(name("4x4", 6, Metric::Stm), Some("4x4-stm-centre"));
        assert_eq!(name("2x4", 1, Metric::Mtm), Some("4x2-mtm"));
        assert_eq!(name("4x4", 4, Metric::Mtm), None);
        assert_eq!(name("4x4", 15, Metric::Hmm), None);
    }

    #[test]
    fn names_the_first_difference_in_each_column() {
        let job = job("4x4", 15, Metric::Mtm, Some(3));
        let differences = |pairs: &[(u64, u64)]| -> Vec<_> {
            let comparisons = compare(&job, &DepthCounts::from_pairs(pairs.to_vec()));
            comparisons.iter().map(|comparison| comparison.difference.map(|difference| difference.depth)).collect()
        };
        assert_eq!(differences(&[(1, 1), (6, 3), (18, 11), (54, 29)]), [None, None]);
        assert_eq!(differences(&[(1, 1), (6, 3), (18, 9), (54, 27)]), [None, Some(2)]);
        assert_eq!(differences(&[(1, 1), (6, 3), (18, 11)]), [Some(3), Some(3)]);
    }
}
