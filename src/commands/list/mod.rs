//! `fifteen list`

mod depths;
mod method;

use std::io::{self, IsTerminal};
use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fifteen_cosets::CosetPlan;
use fifteen_cosets::listing::{Draw, Lister, Listing, SAMPLED_BYTES};
use fifteen_machine::{Device, Error, Resources};
use fifteen_notation::published::Published;
use fifteen_shared::text::{duration, grouped};
use fifteen_shared::{ByteSize, Column, Engine, Job, Plan, Position, WidePosition};
use fifteen_solve::Sampler;
use tracing::info;

use self::depths::Depths;
use self::method::Method;
use crate::args::{ComputeArgs, JobArgs};
use crate::exit::bad_input;
use crate::output::positions::{ListFormat, Positions};
use crate::output::{Meter, log, unless_reader_gone};
use crate::{advice, engines};

/// How many lines of a sample are written at a time.
const LINES_AT_ONCE: usize = 4096;

#[derive(Debug, clap::Args)]
#[command(mut_arg("depth", Depths::allow_in))]
#[command(mut_arg("engine", |engine| engine.help(
    "scatter, or sift (above 16 cells). A sample is then always drawn by counting [default: to suit the job]"
)))]
#[command(mut_arg("store", |store| store.hide(true)))]
pub struct Args {
    /// Only this many different positions, drawn uniformly
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = clap::value_parser!(u32).range(1..))]
    sample: Option<u32>,

    /// Chooses the sample; the same seed always gives the same lines [default: 0]
    #[arg(long, value_name = "S", requires = "sample")]
    seed: Option<u64>,

    /// How to print the positions
    #[arg(long, default_value = "lines", ignore_case = true)]
    format: ListFormat,

    #[command(flatten)]
    depths: Depths,

    #[command(flatten)]
    job: JobArgs,

    #[command(flatten)]
    compute: ComputeArgs,
}

/// Positions, each with its depth.
type Sample = Vec<(WidePosition, u32)>;

pub fn run(args: Args) -> Result<()> {
    if args.job.store.is_some() || matches!(args.job.engine, Some(Engine::Sweep | Engine::Bfs)) {
        return Err(bad_input(
            "only scatter and sift can list a depth: leave out --engine and --store; \
             for the deepest positions of a sweep, see `fifteen count --antipodes`",
        ));
    }
    let Some(renaming) = args.job.renaming()? else {
        return Err(bad_input("list takes no pattern: for its deepest positions, see `fifteen count --antipodes`"));
    };
    let (job, Depths(depths)) = (args.job.job(Engine::Scatter)?, args.depths);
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
    let start_output = || Positions::start(args.format, &job, renaming, depths.start() < depths.end());
    let Some(size) = args.sample.map(u64::from) else {
        let listers = Listers::new(&job, &resources).map_err(|error| bad_count(error, None))?;
        return start_output().and_then(|output| print_all(listers, &depths, output)).or_else(unless_reader_gone);
    };
    let seed = args.seed.unwrap_or(0);
    let method = if args.job.engine.is_some() { Method::Counting(None) } else { method::choose(&job, &depths, size) };
    let sample = match method {
        Method::Counting(not_solving) => {
            let listers = Listers::new(&job, &resources).map_err(|error| bad_count(error, not_solving))?;
            sample_by_counting(listers, &depths, size, seed)?
        }
        Method::Solving(sampler) => sample_by_solving(&sampler, &resources, size, seed)?,
    };
    start_output().and_then(|output| print_sample(&sample, output)).or_else(unless_reader_gone)
}

/// The refusal of a count, with only such advice as `list` can follow.
fn bad_count(error: Error, not_solving: Option<String>) -> anyhow::Error {
    let Some(remedy) = advice::for_list(&error) else { return error.into() };
    match not_solving {
        Some(reason) => {
            bad_input(format!("cannot sample by solving, since {reason}, nor by counting, since {error}: {remedy}"))
        }
        None => bad_input(format!("{error}: {remedy}")),
    }
}

/// The engine for one depth at a time, since each may take all the memory.
struct Listers<'a> {
    resources: &'a Resources,
    job: Job,
    lister: Option<Box<dyn Lister>>,
}

impl<'a> Listers<'a> {
    /// Starts with the job's own depth, which is the greatest, so that one too deep is refused before any other work.
    fn new(job: &Job, resources: &'a Resources) -> Result<Self, Error> {
        let lister = Some(engines::lister(job, resources)?);
        log::engine(job, resources);
        Ok(Self { resources, job: job.clone(), lister })
    }

    fn at<T>(&mut self, depth: u32, shows_progress: bool, work: impl FnOnce(&Listing, &Job) -> Result<T>) -> Result<T> {
        self.lister.take_if(|_| self.job.depth() != Some(depth));
        self.job = self.job.with_depth(Some(depth));
        let lister = match &mut self.lister {
            Some(lister) => lister,
            vacant => {
                vacant.insert(engines::lister(&self.job, self.resources).map_err(|error| bad_count(error, None))?)
            }
        };
        let progress =
            shows_progress.then(|| Meter::start("cosets", CosetPlan::of_positions(&self.job).units(0).into()));
        let advance = || progress.iter().for_each(|progress| progress.advance(1));
        work(&Listing::new(&self.job, &**lister, &advance), &self.job)
    }
}

fn print_all(mut listers: Listers, depths: &RangeInclusive<u32>, output: Positions) -> Result<()> {
    // On a terminal the lines themselves are the progress, and a bar would tear them.
    let shows_progress = !io::stdout().is_terminal();
    for depth in depths.clone() {
        let total = listers.at(depth, shows_progress, |listing, job| {
            let fault = OnceLock::new();
            let listed =
                listing.all(|positions| output.add(positions, depth).map_err(|cause| fault.set(cause)).is_ok());
            match (fault.into_inner(), listed) {
                (Some(cause), _) => Err(cause),
                (None, Err(error @ Error::TableChanged { .. })) => Err(error).context("the list cannot be trusted"),
                (None, listed) => checked_total(job, listed?),
            }
        })?;
        if total == 0 {
            break;
        }
    }
    output.finish()
}

fn sample_by_counting(mut listers: Listers, depths: &RangeInclusive<u32>, size: u64, seed: u64) -> Result<Sample> {
    let mut censuses = Vec::new();
    for depth in depths.clone() {
        let census = listers.at(depth, true, |listing, _| Ok(listing.census()?))?;
        if checked_total(&listers.job, census.total())? == 0 {
            break;
        }
        censuses.push((depth, census));
    }
    let total: u64 = censuses.iter().map(|(_, census)| census.total()).sum();
    if total < size {
        let (size, total) = (grouped(size), grouped(total));
        return Err(bad_input(format!("cannot draw {size} different positions of {total}: leave out --sample")));
    }
    let (mut draw, mut sample) = (Draw::new(total, size, seed), Vec::new());
    // The deepest comes first, since its engine is still there.
    for (depth, census) in censuses.into_iter().rev() {
        let ranks = draw.ranks_in(&census);
        if !ranks.is_empty() {
            let found = listers.at(depth, false, |listing, _| Ok(listing.pick(&ranks)?))?;
            sample.extend(found.into_iter().map(|position| (position, depth)));
        }
    }
    draw.shuffle(&mut sample);
    Ok(sample)
}

fn sample_by_solving(sampler: &Sampler, resources: &Resources, size: u64, seed: u64) -> Result<Sample> {
    let (trials, time) =
        (grouped(sampler.trials(size) as u64), duration(Duration::from_secs_f64(sampler.seconds(size))));
    info!("drawing the sample by solving about {trials} random positions, in roughly {time} of CPU time");
    let progress = Meter::start("sampling", size);
    let sample = sampler.sample(size, seed, resources, || progress.advance(1))?;
    let widened = |(position, depth): (Position, u32)| {
        (WidePosition::from_fn(position.board(), |cell| position.token_on(cell)), depth)
    };
    Ok(sample.into_iter().map(widened).collect())
}

fn print_sample(sample: &Sample, output: Positions) -> Result<()> {
    for alike in sample.chunk_by(|one, next| one.1 == next.1).flat_map(|run| run.chunks(LINES_AT_ONCE)) {
        output.add(&alike.iter().map(|&(position, _)| position).collect::<Vec<_>>(), alike[0].1)?;
    }
    output.finish()
}

/// Returns the number of positions at the job's depth, unless the published table has another.
fn checked_total(job: &Job, total: u64) -> Result<u64> {
    let depth = job.depth().unwrap_or(0);
    let found = format!("depth {depth} has {} positions", grouped(total));
    match Published::find(job, Column::Positions).and_then(|table| Some((table.at(depth)?, table.title()))) {
        Some((expected, title)) if expected != total => bail!("{found}, and {title} has {}", grouped(expected)),
        Some((_, title)) => info!("{found}, which agrees with {title}"),
        None => info!("{found}"),
    }
    Ok(total)
}
