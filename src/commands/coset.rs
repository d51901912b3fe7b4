//! `fifteen coset`

use anyhow::Result;
use fifteen_machine::Device;
use fifteen_notation::position::{self, Goal};
use fifteen_shared::{Board, Engine, FixedSet, Job};
use fifteen_solve::coset::{CosetSolver, Depths, Sample, sampled_indices};

use crate::args::{ComputeArgs, GoalArgs};
use crate::exit::bad_input;
use crate::output::{self, Format, Meter, coset, sample};

const LARGEST_SAMPLE: i64 = 1_000_000;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true).args(["pattern", "index", "sample"]))]
pub struct Args {
    /// A position with * for each free tile, such as "1 2 3 4/5 * * */9 * * */13 * * 0"; quote it from the shell
    #[arg(allow_hyphen_values = true)]
    pattern: Option<String>,

    /// The coset with this index, as `count` numbers them
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    index: Option<u64>,

    /// Solve this many random cosets, and estimate the whole puzzle's counts from them
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=LARGEST_SAMPLE))]
    sample: Option<u32>,

    /// Chooses the random cosets; the same seed always gives the same ones [default: 0]
    #[arg(long, value_name = "S", conflicts_with_all = ["pattern", "index"])]
    seed: Option<u64>,

    /// The fixed tiles for --index or --sample, the blank (0) among them; or `mackenzie` or `stannic`
    /// [default: all but eight tiles]
    #[arg(long, value_name = "T,T,...")]
    fixed: Option<FixedSet>,

    /// The greatest depth to count [default: all]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    depth: Option<u32>,

    /// Also list the members at the greatest depth
    #[arg(long, conflicts_with = "sample", help_heading = "Output")]
    deepest: bool,

    /// How to print the counts
    #[arg(long, default_value = "table", ignore_case = true, help_heading = "Output")]
    format: Format,

    #[command(flatten)]
    goal: GoalArgs,

    #[command(flatten)]
    compute: ComputeArgs,
}

pub fn run(args: Args) -> Result<()> {
    let read = |text: &String| match position::read_pattern(text, args.goal.board) {
        Err(_) if text.starts_with("--") => Err(bad_input(format!("unexpected argument '{text}' found"))),
        read => read.map_err(bad_input),
    };
    let pattern = args.pattern.as_ref().map(read).transpose()?;
    let board = pattern.map(|pattern| pattern.board()).or(args.goal.board).or(args.goal.goal().and_then(Goal::board));
    let renaming = args.goal.renaming(board.unwrap_or(Board::FIFTEEN).narrow().map_err(bad_input)?)?;
    let pattern = pattern.map(|pattern| pattern.renamed(|token| renaming.standard_token(token)));
    let fixed = args.fixed.map(|fixed| renaming.standard_set(fixed)).or(pattern.map(|pattern| pattern.fixed()));
    let job = Job::new(renaming.puzzle(), args.goal.metric(), args.depth, fixed, Engine::Scatter).map_err(bad_input)?;
    let numbering = job.numbering();
    let index = match pattern {
        Some(pattern) => {
            Some(numbering.index(&pattern).map_err(|error| bad_input(format!("{error}: leave out --fixed")))?)
        }
        None => args.index,
    };
    let chosen = index.map(|index| numbering.pattern(index).map(|pattern| (index, pattern)));
    let chosen = chosen.transpose().map_err(bad_input)?;

    let resources = args.compute.resources()?;
    if resources.device != Device::Cpu {
        return Err(bad_input("coset runs on the CPU only: use --device cpu"));
    }
    let mut solver = CosetSolver::new(numbering, job.metric(), job.depth(), &resources)?;
    let cosets = args.sample.unwrap_or(1);
    let parts = solver.parts() * u64::from(cosets);
    let progress = (parts > 1).then(|| Meter::start("solving", parts));
    let advance = |done| progress.iter().for_each(|progress| progress.advance(done));
    let text = match chosen {
        Some((index, pattern)) => {
            let mut depths = Depths::default();
            solver.solve(&[index], args.deepest, advance, |solved| depths = solved)?;
            depths.deepest.iter_mut().for_each(|member| *member = renaming.shown(member));
            let pattern = pattern.renamed(|token| renaming.shown_token(token));
            coset::render(&coset::Coset { job: &job, renaming, index, pattern, depths }, args.format)?
        }
        None => {
            let (seed, mut drawn) = (args.seed.unwrap_or(0), Sample::new(numbering, job.depth()));
            let indices: Vec<u64> = sampled_indices(numbering, seed).take(cosets as usize).collect();
            solver.solve(&indices, false, advance, |depths| drawn.add(&depths.counts))?;
            sample::render(&sample::Sampled { job: &job, renaming, seed, indices, sample: drawn }, args.format)?
        }
    };
    drop(progress);
    output::print(&text)
}
