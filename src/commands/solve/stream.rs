//! `fifteen solve --stream`: each line of standard input is answered before the next is read.

use std::io::{self, BufRead, Read};

use anyhow::{Context, Result};
use fifteen_machine::Resources;
use fifteen_notation::position::{Goal, Problem, Reading};
use fifteen_shared::{Board, Puzzle};
use fifteen_solve::Responder;
use tracing::{info, warn};

use super::answers::AnswerArgs;
use crate::exit::bad_input;
use crate::output::solutions::{Goals, Solutions, Style};

/// A longer line is a bad one, and takes no more memory than this.
const LONGEST_LINE: usize = 16 << 10;

pub struct Stream {
    pub reading: Reading,
    pub style: Style,
    /// Whether a flag gave the metric, so that a comment cannot.
    pub is_metric_given: bool,
    pub answers: AnswerArgs,
    pub largest_tables: bool,
    pub resources: Resources,
}

impl Stream {
    pub fn run(mut self) -> Result<()> {
        let mut input = io::stdin().lock();
        let board = self.reading.board.unwrap_or(Board::FIFTEEN);
        let is_goal_given = self.reading.goal.is_some();
        // The heading names the metric, so it waits for the comments at the top.
        let mut output: Option<Solutions> = None;
        let mut responder: Option<(Puzzle, Responder)> = None;
        let (mut asked, mut refused, mut first_refused) = (0u64, 0u64, None);
        for line in 1.. {
            let Some(text) = read_line(&mut input).context("cannot read standard input")? else { break };
            let problem = match text.and_then(|text| self.read(line, &text, is_goal_given, output.is_some())) {
                Ok(None) => continue,
                Ok(Some(problem)) => self.answers.wanted(self.style.metric).map(|wanted| (problem, wanted)),
                Err(reason) => Err(reason),
            };
            asked += 1;
            let goals = || problem.as_ref().map_or_else(|_| Goals::default(), |(problem, _)| Goals::of(problem));
            let output = output.get_or_insert_with(|| Solutions::line_by_line(self.style, board, &goals()));
            match problem {
                Ok((problem, wanted)) => {
                    let answer = self.responder(&mut responder, problem.puzzle)?.solve(&problem.renamed, wanted)?;
                    self.answers.rows((Some(line), &problem), &answer, self.style, |row| output.add(row))?;
                }
                Err(reason) => {
                    (refused, first_refused) = (refused + 1, first_refused.or(Some(line)));
                    output.add_error(line, &reason.to_string())?;
                }
            }
        }
        let Some(line) = first_refused else { return Ok(()) };
        Err(bad_input(format!("{refused} of {asked} positions could not be solved, the first on line {line}")))
    }

    /// Only one puzzle's tables are kept, since they may take all the memory.
    fn responder<'a>(&self, kept: &'a mut Option<(Puzzle, Responder)>, puzzle: Puzzle) -> Result<&'a mut Responder> {
        kept.take_if(|(known, _)| *known != puzzle);
        let (_, responder) = match kept {
            Some(kept) => kept,
            vacant => {
                let mut responder = Responder::new(puzzle, self.style.metric, &self.resources)?;
                if self.largest_tables {
                    responder.use_largest_tables();
                }
                vacant.insert((puzzle, responder))
            }
        };
        Ok(responder)
    }

    /// Returns `None` for a blank line or a comment. The comments of a list give its goal and its metric.
    fn read(&mut self, line: usize, text: &str, is_goal_given: bool, has_answered: bool) -> Result<Option<Problem>> {
        let text = text.trim_start_matches('\u{feff}').trim();
        if !is_remark(text) {
            return self.reading.problem(text).map(Some).map_err(bad_input);
        }
        let mut alone = Reading::default();
        let survey = alone.survey(text.as_bytes()).map_err(bad_input)?;
        for goal in alone.commented_goals {
            if !is_goal_given {
                info!("line {line} gives the goal {goal}");
                self.reading.goal = Some(Goal::Given(goal));
            } else if self.reading.goal.is_some_and(|given| given.on(goal.board()) != Ok(goal)) {
                warn!("line {line} gives the goal {goal}, which --goal or --blank overrules");
            }
        }
        let current = self.style.metric;
        match survey.metrics.into_iter().map(|(_, metric)| metric).find(|&metric| metric != current) {
            None => {}
            Some(other) if self.is_metric_given => {
                warn!("line {line} gives the metric {other}, which --metric overrules: the lengths are in {current}");
            }
            Some(other) if has_answered => {
                return Err(bad_input(format!(
                    "the metric is {current}, and cannot change to {other} within a stream"
                )));
            }
            Some(other) => {
                info!("line {line} gives the metric {other}");
                self.style.metric = other;
            }
        }
        Ok(None)
    }
}

fn is_remark(text: &str) -> bool {
    match text.strip_prefix('#') {
        // A spreadsheet's failed cell, such as #N/A or #REF!, stands where a position should.
        Some(rest) => {
            !rest.starts_with(char::is_uppercase) || rest.contains(|it: char| it.is_lowercase() || it.is_whitespace())
        }
        None => text.is_empty() || text.starts_with("//"),
    }
}

/// Returns `None` at the end of the input.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<Result<String>>> {
    let mut bytes = Vec::new();
    input.by_ref().take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut bytes)?;
    if bytes.len() > LONGEST_LINE && !bytes.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        return Ok(Some(Err(bad_input(format!("the line is longer than {LONGEST_LINE} bytes")))));
    }
    Ok((!bytes.is_empty()).then(|| Ok(String::from_utf8_lossy(&bytes).into_owned())))
}
