//! What this program's own outputs say of themselves.

use fifteen_shared::{DepthCounts, Engine, Job, MAX_DEPTH, Puzzle};

use super::{TableError, TypedTable};

#[derive(serde::Deserialize)]
struct Json {
    job: Job,
    counts: DepthCounts,
    complete: Option<bool>,
}

/// Reads the JSON format, which may stand in a Markdown fence or a post. `None` for any other text.
pub(super) fn json(text: &str) -> Option<Result<TypedTable, TableError>> {
    let (start, _) = text.match_indices('{').find(|(at, _)| text[at + 1..].trim_start().starts_with('"'))?;
    let (above, rest) = text.split_at(start);
    if !above.trim().is_empty() && !(rest.contains("\"job\"") && rest.contains("\"counts\"")) {
        return None;
    }
    let object = rest.rfind('}').map_or(rest, |last| &rest[..=last]);
    // The empty lines keep an error's line number true.
    let padded = "\n".repeat(above.matches('\n').count()) + object;
    let own_lines = above.split('\n').count() as u32..=padded.split('\n').count() as u32;
    let is_unread = |(number, line): &(u32, &str)| {
        !own_lines.contains(number) && line.contains(char::is_alphanumeric) && !line.trim_start().starts_with("```")
    };
    let unread_lines = (1..).zip(text.lines()).filter(is_unread).map(|(number, _)| number).collect();
    let table = |Json { job, counts, complete }| TypedTable {
        is_partial: complete == Some(false),
        unread_lines,
        ..TypedTable::of(&job, &counts)
    };
    Some(serde_json::from_str(&padded).map(table).map_err(|cause| TableError::Json(cause.to_string())))
}

/// The job in a `# job:` comment, or else in the heading of the format for people, whose lines are then emptied.
pub(super) fn take_job(lines: &mut [&str]) -> Option<Job> {
    lines.iter().find_map(|line| Job::from_arguments(line.split_once("# job:")?.1)).or_else(|| take_heading(lines))
}

fn take_heading(lines: &mut [&str]) -> Option<Job> {
    let (puzzle, metric) = take(lines, |line| {
        let (board, rest) = line.split_once("Board ")?.1.split_once(", blank on cell ")?;
        let (blank, rest) = rest.split_once(';')?;
        let metric = rest.split_once('(')?.1.split_once(')')?.0;
        Some((Puzzle::new(board.parse().ok()?, blank.parse().ok()?).ok()?, metric.parse().ok()?))
    })?;
    let fixed = take(lines, |line| line.split_once("Fixed tiles ")?.1.split_once(" (0 is the blank)")?.0.parse().ok());
    // The heading names no depth and no engine, and these two suit every board.
    Job::new(puzzle, metric, Some(MAX_DEPTH), fixed, Engine::Bfs).ok()
}

/// Reads the first line that can be read, and empties it.
fn take<T>(lines: &mut [&str], read: impl Fn(&str) -> Option<T>) -> Option<T> {
    lines.iter_mut().find_map(|line| read(line).inspect(|_| *line = ""))
}
