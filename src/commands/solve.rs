//! `fifteen solve`

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fifteen_machine::{Device, Resources};
use fifteen_notation::position::{self, Letters};
use fifteen_shared::{ByteSize, Move, Position, Puzzle, text};
use fifteen_solve::Solver;
use tracing::info;

use crate::args::{ComputeArgs, GoalArgs};
use crate::exit::bad_input;
use crate::output::solutions::{ReaderGone, Solution, Solutions};
use crate::output::{Format, Progress};

/// About three million positions. The file is read whole, so that every bad line is known before the long work.
const LARGEST_FILE: ByteSize = ByteSize(128 << 20);

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Mover {
    /// R3 slides three tiles to the right
    Tile,
    /// R3 takes the blank three cells to the right
    Blank,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A position such as "8 6 7/2 5 4/3 0 1": rows or a flat list, with the blank as 0, x, _ or -
    #[arg(allow_hyphen_values = true, required_unless_present = "file", conflicts_with = "file")]
    position: Option<String>,

    /// The rest of a position that was not put in quotes
    #[arg(hide = true)]
    rest: Vec<String>,

    /// A file of positions: one a line, grids or a spreadsheet's CSV; - is standard input
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,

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
    goal: GoalArgs,

    #[command(flatten)]
    compute: ComputeArgs,
}

/// The input, sorted into what can be solved and what cannot.
#[derive(Default)]
struct Input {
    positions: Vec<Position>,
    /// The line of each position, if they come from a file.
    lines: Vec<usize>,
    refused: Vec<(usize, String)>,
}

pub fn run(args: Args) -> Result<()> {
    let input = match &args.file {
        Some(path) => read_file(path, &args)?,
        None => read_argument(&args)?,
    };
    for (line, reason) in &input.refused {
        let _ = writeln!(io::stderr(), "error: line {line}: {reason}");
    }
    let resources = args.compute.resources(None)?;
    if resources.device != Device::Cpu {
        return Err(bad_input("solve runs on the CPU only: use --device cpu"));
    }
    match solve(&input, &args, &resources) {
        Err(error) if !error.is::<ReaderGone>() => Err(error),
        _ if input.refused.is_empty() => Ok(()),
        _ => Err(bad_input(format!(
            "{} of {} positions could not be solved, the first on line {}",
            input.refused.len(),
            input.refused.len() + input.positions.len(),
            input.refused[0].0
        ))),
    }
}

fn solvable(position: Position, goal: &GoalArgs) -> Result<Position> {
    position::check_solvable(goal.puzzle(position.board())?, &position).map_err(bad_input)?;
    Ok(position)
}

fn read_argument(args: &Args) -> Result<Input> {
    let words: Vec<&str> = args.position.iter().chain(&args.rest).map(String::as_str).collect();
    let position = position::read_position(&words.join(" "), args.goal.board).map_err(|error| match words[0] {
        word if Path::new(word).is_file() => bad_input(format!("{word} is a file, not a position: try --file {word}")),
        word if word.starts_with("--") => bad_input(format!("unexpected argument '{word}' found")),
        _ => bad_input(error),
    })?;
    Ok(Input { positions: vec![solvable(position, &args.goal)?], ..Input::default() })
}

fn read_file(path: &Path, args: &Args) -> Result<Input> {
    let unreadable = |cause: &dyn std::fmt::Display| bad_input(format!("cannot read {}: {cause}", path.display()));
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(std::fs::File::open(path).map_err(|cause| unreadable(&cause))?)
    };
    let mut bytes = Vec::new();
    source.take(LARGEST_FILE.0 + 1).read_to_end(&mut bytes).map_err(|cause| unreadable(&cause))?;
    if bytes.len() as u64 > LARGEST_FILE.0 {
        return Err(unreadable(&format!("it is larger than {LARGEST_FILE}; split it, and solve each part")));
    }
    let text = text::decode(&bytes);
    if text.contains('\0') {
        return Err(unreadable(&"it is not text; save a spreadsheet as CSV"));
    }
    let listing = position::read_file(&text, args.goal.board, args.column.as_deref()).map_err(bad_input)?;
    if listing.entries.is_empty() {
        return Err(bad_input(format!(
            "{} holds no position: write one a line, such as 8 6 7/2 5 4/3 0 1",
            path.display()
        )));
    }
    listing.titles.iter().for_each(|line| info!("line {line} is taken as a title"));
    let mut input = Input::default();
    for entry in listing.entries {
        match entry.position.map_err(bad_input).and_then(|position| solvable(position, &args.goal)) {
            Ok(position) => {
                input.positions.push(position);
                input.lines.push(entry.line);
            }
            Err(reason) => input.refused.push((entry.line, reason.to_string())),
        }
    }
    Ok(input)
}

fn solve(input: &Input, args: &Args, resources: &Resources) -> Result<()> {
    let letters = if args.letters == Mover::Blank { Letters::Blank } else { Letters::Tile };
    let metric = args.goal.metric;
    let mut output = Solutions::new(args.format, metric, letters, &input.positions);
    // Rows on a terminal show the progress themselves.
    let is_silent = args.longest || args.format == Format::Json || !io::IsTerminal::is_terminal(&io::stdout());
    let progress =
        (is_silent && input.positions.len() > 1).then(|| Progress::start("solving", input.positions.len() as u64));
    let mut lines = input.lines.iter().copied();
    let mut longest: Vec<Solution> = Vec::new();
    for positions in input.positions.chunk_by(|one, next| one.board() == next.board()) {
        let puzzle = args.goal.puzzle(positions[0].board())?;
        let mut solver = Solver::new(puzzle, metric, resources)?;
        if args.largest_tables {
            solver.use_largest_tables();
        }
        solver.solve(positions, |position, moves| -> Result<()> {
            let length = moves.iter().map(|&slide| metric.cost(slide)).sum();
            let moves = replayed_letters(puzzle, position, moves, letters)?;
            let solution = Solution { line: lines.next(), position: position.to_string(), length, moves };
            progress.iter().for_each(|progress| progress.advance(1));
            match longest.first().map(|best| length.cmp(&best.length)) {
                _ if !args.longest => output.add(solution)?,
                Some(std::cmp::Ordering::Less) => {}
                Some(std::cmp::Ordering::Equal) => longest.push(solution),
                _ => longest = vec![solution],
            }
            Ok(())
        })?;
    }
    drop(progress);
    longest.into_iter().try_for_each(|solution| output.add(solution))?;
    output.finish(&input.refused)
}

/// The moves as text, once that very text has been read back and seen to solve the position.
fn replayed_letters(puzzle: Puzzle, position: &Position, moves: &[Move], letters: Letters) -> Result<String> {
    let text = letters.write(moves);
    let end = letters.read(&text)?.into_iter().try_fold(*position, Position::after);
    ensure!(end == Some(puzzle.goal()), "the moves {text} do not solve {position}");
    Ok(text)
}
