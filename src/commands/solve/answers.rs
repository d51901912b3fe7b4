//! What is asked of each position, and from the solver's answer to the rows that are printed.

use anyhow::{Result, ensure};
use fifteen_notation::position::{Letters, Problem};
use fifteen_shared::{Metric, Move, Position};
use fifteen_solve::{Answer, Wanted};

use crate::exit::bad_input;
use crate::output::solutions::{Solution, Style};

#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Every shortest solution (stm and mtm)")]
pub struct AnswerArgs {
    /// Add every move that starts a shortest solution
    #[arg(long)]
    pub first_moves: bool,

    /// Add the number of shortest solutions
    #[arg(long)]
    pub count_solutions: bool,

    /// Print a row for each shortest solution
    #[arg(long)]
    pub all: bool,
}

impl AnswerArgs {
    pub fn wanted(self, metric: Metric) -> Result<Wanted> {
        match self.first_moves || self.count_solutions || self.all {
            false => Ok(Wanted::One),
            true if metric == Metric::Hmm => Err(bad_input(
                "vertical moves are free in hmm, so a position has endlessly many shortest solutions: \
                 use --metric stm or mtm, or leave out --first-moves, --count-solutions and --all",
            )),
            true => Ok(Wanted::All),
        }
    }

    /// Passes each row of an answer to `print`.
    pub fn rows(
        self,
        (line, problem): (Option<usize>, &Problem),
        answer: &Answer,
        Style { metric, letters, .. }: Style,
        mut print: impl FnMut(&Solution) -> Result<()>,
    ) -> Result<()> {
        let length_of = |moves: &[Move]| moves.iter().map(|&slide| metric.cost(slide)).sum();
        let first_moves = answer.all.iter().flat_map(|all| all.first_moves());
        let mut first_moves: Vec<String> = first_moves.map(|slide| letters.write(&[slide])).collect();
        first_moves.sort();
        let mut row = Solution {
            line,
            position: problem.start.to_string(),
            length: length_of(&answer.moves),
            moves: String::new(),
            first_moves: first_moves.join(" "),
            count: answer.all.as_ref().map(|all| all.count()),
        };
        let mut print_moves = |moves: &[Move]| {
            row.moves = replayed_letters(problem, moves, letters)?;
            ensure!(
                length_of(moves) == row.length,
                "the moves {} are no shortest solution of {}",
                row.moves,
                row.position
            );
            print(&row)
        };
        match &answer.all {
            Some(all) if self.all => all.iter().try_for_each(|moves| print_moves(&moves)),
            _ => print_moves(&answer.moves),
        }
    }
}

/// The moves as text, once that very text has been read back and seen to solve the position.
fn replayed_letters(problem: &Problem, moves: &[Move], letters: Letters) -> Result<String> {
    let text = letters.write(moves);
    let end = letters.read(&text).ok().and_then(|moves| moves.into_iter().try_fold(problem.start, Position::after));
    ensure!(end == Some(problem.goal), "the moves {text} do not solve {}", problem.start);
    Ok(text)
}
