//! `fifteen list`

use std::fmt::Write as _;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use fifteen_cosets::listing::{Listing, SAMPLED_BYTES};
use fifteen_machine::{Device, Error};
use fifteen_notation::position::{Renaming, list_heading};
use fifteen_notation::published::Published;
use fifteen_shared::text::grouped;
use fifteen_shared::{ByteSize, Column, Engine, Job, WidePosition};
use tracing::info;

use crate::args::{ComputeArgs, JobArgs};
use crate::exit::bad_input;
use crate::output::{self, Meter, log};

/// How many lines of a sample are written at a time.
const LINES_AT_ONCE: usize = 4096;

#[derive(Debug, clap::Args)]
#[command(mut_arg("depth", |depth| depth.required(true).help("The depth to list: each position takes exactly this many moves")))]
#[command(mut_arg("store", |store| store.hide(true)))]
pub struct Args {
    /// Only this many different positions, drawn uniformly
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = clap::value_parser!(u32).range(1..))]
    sample: Option<u32>,

    /// Chooses the sample; the same seed always gives the same lines [default: 0]
    #[arg(long, value_name = "S", requires = "sample")]
    seed: Option<u64>,

    #[command(flatten)]
    job: JobArgs,

    #[command(flatten)]
    compute: ComputeArgs,
}

pub fn run(args: Args) -> Result<()> {
    let (job, renaming) = (args.job.job(Engine::Scatter)?, args.job.renaming()?);
    if !matches!(job.engine(), Engine::Scatter | Engine::Sift) {
        return Err(bad_input(
            "only scatter and sift can list a depth: leave out --engine and --store; \
             for the deepest positions of a sweep, see `fifteen count --antipodes`",
        ));
    }
    let mut resources = args.compute.resources()?;
    if resources.device != Device::Cpu {
        return Err(bad_input("list runs on the CPU only: use --device cpu"));
    }
    let held = ByteSize(args.sample.map_or(0, u64::from) * SAMPLED_BYTES);
    if held.0 > resources.memory / 2 {
        return Err(bad_input(format!(
            "the sample takes {held}, which is over half of the memory: give a smaller --sample, or more --memory"
        )));
    }
    resources.memory -= held.0;
    let lister = crate::engines::lister(&job, &resources)?;
    log::engine(&job, &resources);
    // On a terminal the lines themselves are the progress, and a bar would tear them.
    let shows_progress = args.sample.is_some() || !io::stdout().is_terminal();
    let progress = shows_progress.then(|| Meter::start("cosets", crate::engines::plan(&job).units(0).into()));
    let advance = || progress.iter().for_each(|progress| progress.advance(1));
    let listing = Listing::new(&job, &*lister, &advance);
    match args.sample {
        Some(size) => print_sample(&listing, &job, &renaming, size.into(), args.seed.unwrap_or(0)),
        None => print_all(&listing, &job, &renaming),
    }
}

/// The heading lets `solve` measure the positions as they were listed.
fn print_heading(job: &Job, renaming: &Renaming) -> Result<()> {
    let goal: WidePosition = renaming.shown(&job.puzzle().goal_of());
    output::print(&list_heading(job.metric(), &goal))
}

fn lines(positions: &[WidePosition], renaming: &Renaming) -> String {
    let mut text = String::new();
    positions.iter().for_each(|position| _ = writeln!(text, "{}", renaming.shown(position)));
    text
}

fn print_all(listing: &Listing, job: &Job, renaming: &Renaming) -> Result<()> {
    print_heading(job, renaming)?;
    let fault = OnceLock::new();
    let listed = listing.all(|positions| {
        let text = lines(positions, renaming);
        io::stdout().write_all(text.as_bytes()).map_err(|cause| fault.set(cause)).is_ok()
    });
    match (fault.into_inner(), listed) {
        // The reader has gone, as `head` does.
        (Some(cause), _) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        (Some(cause), _) => Err(cause).context("cannot write to standard output"),
        (None, Err(error @ Error::TableChanged { .. })) => Err(error).context("the list cannot be trusted"),
        (None, listed) => check_total(job, listed?),
    }
}

fn print_sample(listing: &Listing, job: &Job, renaming: &Renaming, size: u64, seed: u64) -> Result<()> {
    let census = listing.census()?;
    check_total(job, census.total())?;
    if census.total() < size {
        let (size, total) = (grouped(size), grouped(census.total()));
        return Err(bad_input(format!("cannot draw {size} different positions of {total}: leave out --sample")));
    }
    let sample = listing.sample(&census, size, seed)?;
    print_heading(job, renaming)?;
    sample.chunks(LINES_AT_ONCE).try_for_each(|positions| output::print(&lines(positions, renaming)))
}

fn check_total(job: &Job, total: u64) -> Result<()> {
    let depth = job.depth().unwrap_or(0);
    let found = format!("depth {depth} has {} positions", grouped(total));
    match Published::find(job, Column::Positions).and_then(|table| Some((table.at(depth)?, table.title()))) {
        Some((expected, title)) if expected != total => bail!("{found}, and {title} has {}", grouped(expected)),
        Some((_, title)) => info!("{found}, which agrees with {title}"),
        None => info!("{found}"),
    }
    Ok(())
}
