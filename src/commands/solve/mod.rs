//! `fifteen solve`

mod answers;
mod stream;

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fifteen_machine::{Device, Resources};
use fifteen_notation::position::{Letters, NotationError, Problem, Reading, Survey};
use fifteen_shared::{Board, ByteSize, Metric, Position};
use fifteen_solve::{Solver, Wanted};
use tempfile::SpooledTempFile;
use tracing::{info, warn};

use self::answers::AnswerArgs;
use self::stream::Stream;
use crate::args::{ComputeArgs, GoalArgs};
use crate::exit::bad_input;
use crate::output::solutions::{Goals, SPOOL_BYTES, Solutions, Style};
use crate::output::{Format, Meter, printable, unless_reader_gone};

/// A file is read more than once, so a pipe is first copied to the temporary folder. It must not fill that.
const LARGEST_PIPE: ByteSize = ByteSize(128 << 20);

/// How many positions are held at once.
const BATCH: usize = 16_384;
/// Fewer are held with all their solutions, which take some kilobytes for each.
const BATCH_WITH_ALL: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Mover {
    /// R3 slides three tiles to the right
    Tile,
    /// R3 takes the blank three cells to the right
    Blank,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A position such as "8 6 7/2 5 4/3 0 1": rows or a flat list, with the blank as 0, x, _ or -; or a scramble
    /// such as "R2 D L"
    #[arg(allow_hyphen_values = true, required_unless_present_any = ["file", "stream"], conflicts_with = "file")]
    position: Option<String>,

    /// The rest of a position that was not put in quotes
    #[arg(hide = true)]
    rest: Vec<String>,

    /// A file of positions: one a line, grids, a spreadsheet's CSV or JSON; - is standard input. A list from
    /// `fifteen list` names its own metric and goal
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,

    /// Read one position a line from standard input, and answer each before the next is read
    #[arg(long, conflicts_with_all = ["position", "file", "column", "longest"])]
    stream: bool,

    /// The column that holds the positions [default: the one headed `position`]
    #[arg(long, value_name = "NAME", requires = "file")]
    column: Option<String>,

    /// How to print the solutions
    #[arg(long, default_value = "table", ignore_case = true, help_heading = "Output")]
    format: Format,

    /// Whose way U, D, L and R name
    #[arg(long, default_value = "tile", ignore_case = true, help_heading = "Output")]
    letters: Mover,

    /// Print only the positions whose solutions are the longest
    #[arg(long, help_heading = "Output")]
    longest: bool,

    /// Start with the largest tables that fit --memory, so that they are in the cache for later runs
    #[arg(long)]
    largest_tables: bool,

    #[command(flatten)]
    answers: AnswerArgs,

    #[command(flatten)]
    goal: GoalArgs,

    #[command(flatten)]
    compute: ComputeArgs,
}

impl Args {
    fn style(&self, metric: Metric, letters: Letters) -> Style {
        // In a stream the count tells a reader how many rows to wait for.
        let has_count = self.answers.count_solutions || (self.stream && self.answers.all);
        Style { format: self.format, metric, letters, has_first_moves: self.answers.first_moves, has_count }
    }

    fn resources(&self) -> Result<Resources> {
        let resources = self.compute.resources()?;
        if resources.device != Device::Cpu {
            return Err(bad_input("solve runs on the CPU only: use --device cpu"));
        }
        Ok(resources)
    }
}

pub fn run(args: Args) -> Result<()> {
    let letters = if args.letters == Mover::Blank { Letters::Blank } else { Letters::Tile };
    let (board, column, goal) = (args.goal.board, args.column.clone(), args.goal.goal());
    let reading = Reading { board, column, letters, goal, ..Reading::default() };
    args.answers.wanted(args.goal.metric())?;
    let solved = match &args.file {
        Some(path) => solve_file(path, reading, &args).map_err(|error| match error.downcast::<NotationError>() {
            Ok(cause) => bad_input(cause).context(format!("cannot read {}", path.display())),
            Err(other) => other,
        }),
        None if args.stream => solve_stream(reading, &args),
        None => solve_argument(&reading, &args),
    };
    solved.or_else(unless_reader_gone)
}

fn solve_stream(reading: Reading, args: &Args) -> Result<()> {
    let (style, resources) = (args.style(args.goal.metric(), reading.letters), args.resources()?);
    let (is_metric_given, answers, largest_tables) = (args.goal.metric.is_some(), args.answers, args.largest_tables);
    Stream { reading, style, is_metric_given, answers, largest_tables, resources }.run()
}

fn solve_argument(reading: &Reading, args: &Args) -> Result<()> {
    let words: Vec<&str> = args.position.iter().chain(&args.rest).map(String::as_str).collect();
    let problem = reading.problem(&words.join(" ")).map_err(|error| match words[0] {
        word if Path::new(word).is_file() => bad_input(format!("{word} is a file, not a position: try --file {word}")),
        word if word.starts_with("--") => bad_input(format!("unexpected argument '{word}' found")),
        _ => bad_input(error),
    })?;
    let mut batches =
        Batches::new(args, args.goal.metric(), reading.letters, (problem.start.board(), &Goals::of(&problem)), 1)?;
    batches.add(None, problem)?;
    batches.finish()?.finish()
}

fn solve_file(path: &Path, mut reading: Reading, args: &Args) -> Result<()> {
    let mut file = open(path)?;
    let survey = reading.survey(rewound(&mut file)?)?;
    log_survey(&survey, &reading);
    let metric = metric_of_file(&survey, &args.goal)?;
    if survey.starts == 0 {
        let example = "write one a line, such as 8 6 7/2 5 4/3 0 1";
        return Err(bad_input(format!("{} holds no position: {example}", path.display())));
    }
    // Every bad line is named before the long work starts.
    let (mut refused, mut first_refused, mut largest, mut goals) = (0, None, Board::new(2, 2)?, Goals::default());
    reading.problems::<NotationError>(rewound(&mut file)?, |line, problem| {
        match problem {
            Ok(problem) => {
                largest = std::cmp::max_by_key(largest, problem.start.board(), |board| board.cells());
                goals.note(&problem);
            }
            Err(reason) => {
                (refused, first_refused) = (refused + 1, first_refused.or(Some(line)));
                let reason = printable(&bad_input(reason).to_string());
                let _ = io::stderr().write_all(format!("error: line {line}: {reason}\n").as_bytes());
            }
        }
        Ok(())
    })?;
    let good = survey.starts.saturating_sub(refused);
    let mut batches = Batches::new(args, metric, reading.letters, (largest, &goals), good)?;
    let solve_all = || {
        let add = |line, problem: Result<_, _>| problem.map_or(Ok(()), |problem| batches.add(Some(line), problem));
        reading.problems(rewound(&mut file)?, add)?;
        ensure!(batches.added == good, "{} changed while it was read", path.display());
        let mut output = batches.finish()?;
        if refused > 0 && args.format == Format::Json {
            reading.problems(rewound(&mut file)?, |line, problem| match problem {
                Ok(_) => Ok(()),
                Err(reason) => output.add_error(line, &bad_input(reason).to_string()),
            })?;
        }
        output.finish()
    };
    solve_all().or_else(unless_reader_gone)?;
    let Some(line) = first_refused else { return Ok(()) };
    Err(bad_input(format!("{refused} of {} positions could not be solved, the first on line {line}", survey.starts)))
}

trait Rereadable: Read + Seek {}
impl<T: Read + Seek> Rereadable for T {}

fn open(path: &Path) -> Result<Box<dyn Rereadable>, NotationError> {
    let pipe: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ if path.is_file() => return Ok(Box::new(File::open(path)?)),
        _ => Box::new(File::open(path)?),
    };
    let mut copy = SpooledTempFile::new(SPOOL_BYTES);
    match io::copy(&mut pipe.take(LARGEST_PIPE.0 + 1), &mut copy)? {
        bytes if bytes <= LARGEST_PIPE.0 => Ok(Box::new(copy)),
        _ => Err(io::Error::other(format!("a pipe may hold at most {LARGEST_PIPE}; save it as a file")).into()),
    }
}

fn rewound<F: Seek>(file: &mut F) -> Result<&mut F> {
    file.rewind().context("cannot go back to the start of the file").map(|()| file)
}

/// The flag overrules the file, since positions that were listed in one metric may well be wanted in another.
fn metric_of_file(survey: &Survey, args: &GoalArgs) -> Result<Metric> {
    match (args.metric, &survey.metrics[..]) {
        (None, []) => Ok(args.metric()),
        (None, &[(_, metric)]) => {
            info!("the file gives the metric {metric}");
            Ok(metric)
        }
        (None, [(first_line, first), (line, second), ..]) => Err(bad_input(format!(
            "line {first_line} gives the metric {first}, and line {line} gives {second}: choose one with --metric"
        ))),
        (Some(given), stated) => {
            if let Some((line, other)) = stated.iter().find(|&&(_, metric)| metric != given) {
                warn!("line {line} gives the metric {other}, which --metric overrules: the lengths are in {given}");
            }
            Ok(given)
        }
    }
}

fn log_survey(survey: &Survey, reading: &Reading) {
    for goal in survey.goal.iter().chain(&reading.commented_goals) {
        info!("the file gives the goal {goal}");
    }
    if let Some((line, goal)) = survey.overruled_goal {
        let rival = if survey.goal.is_some() { "the file's labelled goal" } else { "--goal or --blank" };
        warn!("line {line} gives the goal {goal}, which {rival} overrules");
    }
    if let Some(lines) = survey.titles.named() {
        info!("taken as a title, a size or a serial number: {lines}");
    }
    if !survey.unread_columns.is_empty() {
        info!("columns that are not read: {}", survey.unread_columns.join(", "));
    }
    if let Some(lines) = survey.partly_read.named() {
        warn!("what stands beside the position is not read: {lines}");
    }
}

/// Solves and prints problems as they come, some at a time.
struct Batches<'a> {
    args: &'a Args,
    style: Style,
    wanted: Wanted,
    resources: Resources,
    /// For the board of the problems that wait.
    solver: Option<Solver>,
    waiting: Vec<(Option<usize>, Problem)>,
    added: u64,
    progress: Option<Meter>,
    output: Solutions,
}

impl<'a> Batches<'a> {
    fn new(
        args: &'a Args,
        metric: Metric,
        letters: Letters,
        (largest, goals): (Board, &Goals),
        count: u64,
    ) -> Result<Self> {
        let (style, wanted, resources) = (args.style(metric, letters), args.answers.wanted(metric)?, args.resources()?);
        // Rows on a terminal show the progress themselves.
        let is_silent = args.longest || !io::stdout().is_terminal();
        let progress = (is_silent && count > 1).then(|| Meter::start("solving", count));
        let output = Solutions::new(style, largest, goals, args.longest);
        Ok(Self { args, style, wanted, resources, solver: None, waiting: Vec::new(), added: 0, progress, output })
    }

    fn add(&mut self, line: Option<usize>, problem: Problem) -> Result<()> {
        let is_other_puzzle = self.waiting.last().is_some_and(|(_, last)| last.puzzle != problem.puzzle);
        if is_other_puzzle || self.waiting.len() == if self.wanted == Wanted::All { BATCH_WITH_ALL } else { BATCH } {
            self.solve_waiting()?;
        }
        self.solver.take_if(|_| is_other_puzzle);
        self.waiting.push((line, problem));
        self.added += 1;
        Ok(())
    }

    fn solve_waiting(&mut self) -> Result<()> {
        let (Some((_, first)), metric) = (self.waiting.first(), self.style.metric) else { return Ok(()) };
        let solver = match &mut self.solver {
            Some(solver) => solver,
            vacant => vacant.insert(Solver::new(first.puzzle, metric, &self.resources)?),
        };
        if self.args.largest_tables {
            solver.use_largest_tables();
        }
        let positions: Vec<Position> = self.waiting.iter().map(|(_, problem)| problem.renamed).collect();
        let mut problems = self.waiting.drain(..);
        let advance = || self.progress.iter().for_each(|progress| progress.advance(1));
        solver.solve(&positions, self.wanted, advance, |_, answer| {
            let (line, problem) = problems.next().context("a solution has no position")?;
            self.args.answers.rows((line, &problem), &answer, self.style, |row| self.output.add(row))
        })
    }

    fn finish(mut self) -> Result<Solutions> {
        self.solve_waiting().map(|()| self.output)
    }
}
