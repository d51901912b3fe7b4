//! Both readers, on files as people save and type them: the result is right or a refusal, and never wrong.

mod position_kinds;
mod position_styles;
mod table_kinds;
mod table_styles;

use fifteen_notation::position::{NotationError, Reading};
use fifteen_notation::typed_table::TypedTable;

/// Each position of a file with its goal if that is stated, or the refusal of its line, or else the file's refusal.
fn positions(text: &str, board: Option<&str>) -> Vec<Result<String, String>> {
    let mut reading = Reading { board: board.map(|board| board.parse().unwrap()), ..Reading::default() };
    let mut found = Vec::new();
    let read = reading.survey(text.as_bytes()).and_then(|survey| {
        let goal = survey.goal.or(reading.commented_goals.first().copied());
        let goal = goal.map(|goal| format!(" to {goal}")).unwrap_or_default();
        reading.problems::<NotationError>(text.as_bytes(), |line, problem| {
            let problem = problem.map_err(|refusal| format!("line {line}: {refusal}"));
            found.push(problem.map(|problem| format!("{}{goal}", problem.start)));
            Ok(())
        })
    });
    read.map_or_else(|refusal| vec![Err(refusal.to_string())], |()| found)
}

/// Each series of a table as `name: depth=count ...`, and each sum, in sorted order.
fn series(text: &str) -> Result<Vec<String>, String> {
    let table = TypedTable::read(text).map_err(|refusal| refusal.to_string())?;
    table.contradiction.as_ref().map_or(Ok(()), |refusal| Err(refusal.to_string()))?;
    let mut found: Vec<_> = table.series.iter().map(|series| written(&series.name(), series.counts.clone())).collect();
    found.extend(table.sums.iter().map(|sum| format!("sum of {}: {}", table.series[sum.series].name(), sum.sum)));
    found.sort();
    Ok(found)
}

fn written(name: &str, counts: impl IntoIterator<Item = (u32, u64)>) -> String {
    counts.into_iter().fold(format!("{name}:"), |text, (depth, count)| format!("{text} {depth}={count}"))
}

/// Shows the shortest faults together, since one cause often has several.
fn assert_none(mut faults: Vec<String>) {
    faults.sort_by_key(String::len);
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults[..faults.len().min(25)].join("\n=====\n"));
}

fn pick<T: Copy>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// The text as some editor or forum would keep it.
fn saved(random: &mut fastrand::Rng, text: &str) -> String {
    let title = pick(random, &["", "", "My results\n", "15 puzzle, 5 July 2014\n\n", "# a comment: 1 2 3\n"]);
    let text = if random.bool() {
        text.lines().map(|line| line.trim_end_matches(' ').to_owned() + "\n").collect()
    } else {
        text.to_owned()
    };
    let (open, close) = pick(random, &[("", ""), ("", "\n\n"), ("```text\n", "```\n"), ("[code]\n", "[/code]\n")]);
    format!("{title}{open}{text}{close}").replace('\n', pick(random, &["\n", "\n", "\r\n", "\r"]))
}
