//! What a sweep can write beside its table: the deepest positions, and the HMM tables.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fifteen_ledger::Shell;
use fifteen_shared::text::grouped;
use fifteen_shared::{Column, Engine, Job, Metric, Plan, Position, Puzzle, Tallies};
use fifteen_sweep::SweepPlan;
use tracing::info;

use super::antipodes::listable_depths;
use crate::args::Kept;
use crate::exit::bad_input;
use crate::output::{Printout, ReportArgs};

pub const RESTORE_FOR_ANTIPODES: &str =
    "the table stands, but for the antipodes restore the file from a copy, or count again with a new --store";

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Sweep")]
pub struct ExtraArgs {
    /// Write the deepest positions to this file, one a line; the count must be complete
    #[arg(long, value_name = "FILE")]
    antipodes: Option<PathBuf>,

    /// Write every position from this depth on, each depth under a comment that names it [default: the diameter]
    #[arg(long, value_name = "D", requires = "antipodes", allow_negative_numbers = true)]
    pub from_depth: Option<u32>,

    /// In mtm, also write the board's HMM tables, both ways up, into this folder: they come from the same levels
    #[arg(long, value_name = "DIR")]
    hmm_tables: Option<PathBuf>,
}

impl ExtraArgs {
    /// Whether anything is asked for that only a sweep can give.
    pub fn need_sweep(&self) -> bool {
        self.antipodes.is_some() || self.hmm_tables.is_some()
    }

    pub fn wants_antipodes(&self) -> bool {
        self.antipodes.is_some()
    }

    /// These arguments, less those that came from the ledger.
    pub fn as_typed(&self, kept: &Kept) -> Self {
        Self {
            antipodes: self.antipodes.clone().filter(|_| !kept.is_restored("antipodes")),
            from_depth: self.from_depth,
            hmm_tables: self.hmm_tables.clone().filter(|_| !kept.is_restored("hmm_tables")),
        }
    }

    /// Whether these shells have all the antipodes that are asked for.
    pub fn has_enough(&self, shells: &[Shell]) -> bool {
        !self.wants_antipodes() || shells.last().is_some_and(|shell| self.from_depth.is_none_or(|it| shell.depth <= it))
    }

    /// Refuses what could not be written. Call it before the long work.
    pub fn check(&self, job: &Job) -> Result<()> {
        if self.need_sweep() && job.engine() != Engine::Sweep {
            return Err(bad_input("--antipodes and --hmm-tables read a sweep's levels: use --engine sweep"));
        }
        if self.hmm_tables.is_some() && job.picture().is_some() {
            return Err(bad_input("a pattern has no HMM tables: leave out --hmm-tables"));
        }
        if self.hmm_tables.is_some() && job.metric() != Metric::Mtm {
            return Err(bad_input("--hmm-tables reads the levels of a multi-tile sweep: use --metric mtm"));
        }
        if let Some(path) = &self.antipodes {
            if job.depth().is_some() {
                return Err(bad_input(
                    "the antipodes are known only at the end of a complete count: leave out --depth",
                ));
            }
            if path.is_dir() {
                return Err(unwritable(path, "it is a folder"));
            }
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            let opened =
                if path.exists() { fs::File::options().append(true).open(path) } else { tempfile::tempfile_in(folder) };
            opened.map_err(|cause| unwritable(path, cause))?;
        }
        if let Some(folder) = &self.hmm_tables {
            fs::create_dir_all(folder)
                .and_then(|()| tempfile::tempfile_in(folder))
                .map_err(|cause| unwritable(folder, cause))?;
        }
        Ok(())
    }

    /// Writes what is asked for, from the tallies of a finished sweep and the deepest shells that were read.
    pub fn write(&self, plan: &SweepPlan, tallies: &[Tallies], shells: &[Shell], report: &ReportArgs) -> Result<()> {
        if let Some(folder) = &self.hmm_tables {
            write_hmm_tables(folder, plan, tallies, report)?;
        }
        let Some(path) = &self.antipodes else { return Ok(()) };
        let (job, limit) = (plan.job(), grouped(plan.antipode_limit()));
        let listable = listable_depths(plan, tallies).filter(|depths| !depths.is_empty()).with_context(|| {
            format!(
                "the table stands, but its deepest positions cannot be listed: levels are kept only once at most {limit} \
                 positions are unseen, counting those that are out of reach"
            )
        })?;
        let (shallowest, diameter) = listable.clone().into_inner();
        let from_depth = self.from_depth.unwrap_or(diameter);
        if !listable.contains(&from_depth) {
            return Err(bad_input(format!(
                "the diameter is {diameter}, and levels are kept only once at most {limit} positions are unseen: \
                 give --from-depth {shallowest} to {diameter}, not {from_depth}"
            )));
        }
        if !self.has_enough(shells) {
            let kept = shells.last().map_or("none".to_owned(), |shell| format!("those from depth {}", shell.depth));
            bail!(
                "the table stands, but of its deepest positions the ledger has {kept}, and the levels are not at hand: \
                 give the sweep's --store if it had one, or count again with a new --state"
            );
        }
        let shells: Vec<_> = shells.iter().filter(|shell| shell.depth >= from_depth).collect();
        let write = || {
            let mut file = BufWriter::new(fs::File::create(path)?);
            for shell in &shells {
                if self.from_depth.is_some() {
                    writeln!(file, "# depth {}", shell.depth)?;
                }
                for tokens in shell.positions(job.board()) {
                    if let Some(picture) = job.picture() {
                        writeln!(file, "{}", picture.show(tokens))?;
                        continue;
                    }
                    let position = Position::new(job.board(), tokens).map_err(std::io::Error::other)?;
                    writeln!(file, "{}", report.renaming.map_or(position, |renaming| renaming.shown(&position)))?;
                }
            }
            file.flush()
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        let listed = grouped(shells.iter().map(|shell| shell.positions(job.board()).len() as u64).sum());
        info!("the diameter is {diameter}; {} has the {listed} at depth {from_depth} or more", path.display());
        Ok(())
    }
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> anyhow::Error {
    bad_input(format!("cannot write {}: {cause}", path.display()))
}

fn write_hmm_tables(folder: &Path, plan: &SweepPlan, tallies: &[Tallies], report: &ReportArgs) -> Result<()> {
    let job = plan.job();
    let (board, blank) = (job.board(), job.puzzle().blank());
    let turned_blank = board.transposed().cell_at(board.row_of(blank), board.column_of(blank));
    let puzzles = [job.puzzle(), Puzzle::new(board.transposed(), turned_blank.into())?];
    for (puzzle, counts) in puzzles.into_iter().zip(plan.hmm_counts(tallies).into_iter().flatten()) {
        let is_complete = counts.sum(Column::Positions) == board.positions();
        let hmm = Job::new(
            puzzle,
            Metric::Hmm,
            job.depth().filter(|_| !is_complete).map(|depth| depth / 2),
            None,
            Engine::Sweep,
        )?;
        let blank = if puzzle == Puzzle::standard(puzzle.board()) {
            String::new()
        } else {
            format!("-blank-{}", puzzle.blank())
        };
        let path = folder.join(format!("{}-hmm{blank}.tsv", puzzle.board()));
        let origin = format!("These counts were read from the levels of the sweep {job}.");
        Printout::whole(hmm, counts).with_check(origin).save_tsv(&path, report.cumulative)?;
        info!("wrote {}", path.display());
    }
    Ok(())
}
