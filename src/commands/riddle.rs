//! `fifteen riddle`

use anyhow::{Result, ensure};
use clap::ValueEnum;
use fifteen_riddles::biggest_number::{self, Expression};
use fifteen_riddles::{Exhibit, Figure, Solution, barron_square, corn_maze, sealed_checks};
use serde_json::{Map, json};

use crate::BUILD;
use crate::exit::bad_input;
use crate::output::{self, Field, Format, Rows};

/// Where the statements are wrapped.
const LINE_WIDTH: usize = 100;

#[derive(Debug, clap::Args)]
#[command(after_help = "Example: fifteen riddle biggest-number '9^9^9' '99!' '9!!*2'")]
pub struct Args {
    /// The riddle to check; all of them if left out
    #[arg(value_name = "NAME", ignore_case = true)]
    riddle: Option<Riddle>,

    /// For biggest-number, your own expressions to compare: up to ten characters each, from the digits and
    /// + * ^ ! (in single quotes, for the shell)
    #[arg(value_name = "EXPRESSION")]
    expressions: Vec<String>,

    /// How to print the solutions
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Riddle {
    /// The largest value of ten characters
    BiggestNumber,
    /// One list of moves that solves every maze
    CornMaze,
    /// The missing digit of a square
    BarronSquare,
    /// When to stop opening checks
    SealedChecks,
}

/// A riddle's name, and its solution.
type Named = (String, Solution);

pub fn run(args: Args) -> Result<()> {
    if args.riddle != Some(Riddle::BiggestNumber) && !args.expressions.is_empty() {
        return Err(bad_input("only biggest-number takes expressions; name one riddle, or none to check them all"));
    }
    let own: Vec<Expression> =
        args.expressions.iter().map(|text| text.parse()).collect::<Result<_, _>>().map_err(bad_input)?;
    let riddles = args.riddle.as_ref().map_or(Riddle::value_variants(), std::slice::from_ref);
    let solved = riddles.iter().map(|&riddle| solve(riddle, &own)).collect::<Result<Vec<_>>>()?;
    output::print(&match args.format {
        Format::Table => solved.iter().map(for_people).collect::<Vec<_>>().join("\n"),
        Format::Tsv => tsv(&solved),
        Format::Json => json(&solved)?,
    })?;
    verdict(&solved)
}

fn solve(riddle: Riddle, own: &[Expression]) -> Result<Named> {
    let solution = match riddle {
        Riddle::BiggestNumber => biggest_number::solve(own)?,
        Riddle::CornMaze => corn_maze::solve(),
        Riddle::BarronSquare => barron_square::solve(),
        Riddle::SealedChecks => sealed_checks::solve(),
    };
    Ok((riddle.to_possible_value().expect("no riddle is hidden").get_name().to_owned(), solution))
}

fn verdict(solved: &[Named]) -> Result<()> {
    for (name, solution) in solved {
        for claim in &solution.claims {
            ensure!(claim.holds, "a claim of {name} fails: {}", claim.statement);
        }
    }
    Ok(())
}

fn for_people((name, solution): &Named) -> String {
    let statement = textwrap::fill(solution.statement, LINE_WIDTH);
    let mut text = format!("{name}\n{}\n{statement}\n", "=".repeat(name.len()));
    text += &format!("\nAnswer: {}\n\n", solution.answer);
    for table in &solution.evidence {
        let headings = table.columns.iter().map(|column| column.replace('_', " "));
        text += &format!("{}:\n{}\n", table.caption, rows(table).headed(headings).table());
    }
    for claim in &solution.claims {
        text += &format!("{}: {}\n", if claim.holds { "Holds" } else { "FAILS" }, claim.statement);
    }
    text
}

fn field(figure: &Figure) -> Field {
    match figure {
        Figure::Count(count) => Field::Count(*count),
        Figure::Real(real) => Field::Real(*real),
        Figure::Text(text) => Field::text(text),
    }
}

fn rows(table: &Exhibit) -> Rows {
    Rows::new(table.columns, table.rows.iter().map(|row| row.iter().map(field).collect::<Vec<_>>()))
}

/// The riddles' tables have different columns, so each figure gets a row of its own.
fn tsv(solved: &[Named]) -> String {
    let mut rows = Vec::new();
    for (riddle, solution) in solved {
        let mut add = |section: &str, number: u64, name: &str, value| {
            rows.push([Field::text(riddle), Field::text(section), number.into(), Field::text(name), value]);
        };
        add("answer", 1, "answer", Field::text(&solution.answer));
        for table in &solution.evidence {
            for (number, row) in (1..).zip(&table.rows) {
                for (column, figure) in table.columns.iter().zip(row) {
                    add(table.name, number, column, field(figure));
                }
            }
        }
        for (number, claim) in (1..).zip(&solution.claims) {
            add("claims", number, claim.name, Field::text(claim.holds));
        }
    }
    Rows::new(["riddle", "section", "row", "name", "value"], rows).tsv(&[format!("build: fifteen {BUILD}")])
}

fn json(solved: &[Named]) -> Result<String> {
    let named_rows = |table: &Exhibit| (table.name.to_owned(), rows(table).json());
    let riddle = |(name, solution): &Named| {
        json!({
            "name": name,
            "statement": solution.statement,
            "answer": solution.answer,
            "evidence": solution.evidence.iter().map(named_rows).collect::<Map<_, _>>(),
            "claims": solution.claims,
        })
    };
    let riddles: Vec<_> = solved.iter().map(riddle).collect();
    output::json(&json!({ "build": BUILD, "holds": verdict(solved).is_ok(), "riddles": riddles }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_claim_shows_in_every_format_and_is_an_error() {
        let mut solved = [solve(Riddle::BarronSquare, &[]).unwrap()];
        assert!(verdict(&solved).is_ok());
        solved[0].1.claims[1].holds = false;
        let message = verdict(&solved).unwrap_err().to_string();
        assert_eq!(message, "a claim of barron-square fails: Just one digit fits the rows.");
        assert!(for_people(&solved[0]).contains("FAILS: Just one digit"));
        assert!(tsv(&solved).contains("\tone_digit\tfalse\n"));
        assert_eq!(json(&solved).unwrap().parse::<serde_json::Value>().unwrap()["holds"], false);
    }
}
