//! JSON, and what this program's own outputs and the OEIS's say of themselves.

use fifteen_shared::{Engine, Job, MAX_DEPTH, Puzzle};
use serde_json::Value;

use super::record::number;
use super::{TableError, TypedTable};
use crate::cells::Line;
use crate::json::{self, DEEPEST, members};

/// Takes a text's JSON out of `lines`, as the lines of one or more tables. This program's may stand in a post.
pub(super) fn take_json(lines: &mut Vec<Line>, table: &mut TypedTable) -> Result<Vec<Vec<Line>>, TableError> {
    let has = |key| lines.iter().any(|line| line.text.contains(key));
    let is_own = has("\"counts\"") && (has("\"job\"") || has("\"coset_size\""));
    let first = lines.iter().position(|line| line.text.trim_start().starts_with('{')).filter(|_| is_own);
    let span = first.unwrap_or(0)
        ..lines
            .iter()
            .rposition(|line| line.text.contains('}'))
            .filter(|&last| first.is_some_and(|first| first <= last))
            .map_or(lines.len(), |last| last + 1);
    // The empty lines keep the line numbers true.
    let text: String =
        "\n".repeat(span.start) + &lines[span.clone()].iter().map(|line| &*line.text).collect::<Vec<_>>().join("\n");
    let (line_of, mut parts) = (json::line_finder(&text), Vec::new());
    if first.is_some() {
        let object: Value = serde_json::from_str(&text).map_err(|cause| TableError::Json(cause.to_string()))?;
        table.job = object["job"]
            .as_str()
            .and_then(Job::from_arguments)
            .or_else(|| serde_json::from_value(object["job"].clone()).ok());
        if table.job.is_none() && object.get("job").is_some() {
            return Err(TableError::Json(format!("the job at line {} cannot be read", line_of(text.trim()))));
        }
        table.is_partial = object["complete"] == false && object["sweep"].is_null()
            || object.get("job").is_none() && object.get("coset_size").is_some();
        for key in ["counts", "by_blank", "sums"] {
            let mut part = Vec::new();
            members(text.trim())
                .iter()
                .filter(|(name, _)| name == key)
                .for_each(|(name, value)| flatten(name, value, 0, &line_of, &mut part));
            parts.push(part);
        }
    } else if let Some(values) = json::values(&text) {
        let mut part = Vec::new();
        values.into_iter().for_each(|value| flatten("counts", value, 0, &line_of, &mut part));
        parts.push(part);
    } else {
        return Ok(parts);
    }
    lines.drain(span);
    Ok(parts)
}

/// Writes a value as people would: an array of numbers as a named list or a row, and an object as a log's line.
fn flatten(key: &str, value: &str, depth: usize, line_of: &dyn Fn(&str) -> usize, lines: &mut Vec<Line>) {
    let members = members(value);

    let text = if members.is_empty() || depth == DEEPEST {
        format!("{key}: {value}")
    } else if members.iter().any(|(key, value)| value.starts_with(['[', '{']) || number(key).is_some()) {
        return members.iter().for_each(|(key, value)| flatten(key, value, depth + 1, line_of, lines));
    } else if value.starts_with('{') {
        let prefix = if key == "sums" { "sum of" } else { "" };
        members.iter().map(|(name, value)| format!("{prefix} {name}: {value};")).collect()
    } else {
        let name = if key.is_empty() || number(key).is_some() {
            format!("{key}, ").trim_start_matches([',', ' ']).into()
        } else {
            format!("{key} = [")
        };
        name + &value[1..].split_whitespace().collect::<Vec<_>>().join(" ").replace(" ]", "]")
    };
    lines.push(Line { number: line_of(value), text });
}

/// Takes the job from a `# job:` comment or a heading, and empties the lines that are known to hold no counts.
pub(super) fn take_heading(lines: &mut [Line], table: &mut TypedTable) {
    let says = |phrase| lines.iter().any(|line| line.text.contains(phrase));
    let is_unfinished = says("The counts are partial: ") && !says("; sweep engine; ");
    table.is_partial |= says("This is only shard ") || says(" with fixed t") || is_unfinished;
    let commented = lines.iter().find_map(|line| Job::from_arguments(line.text.split_once("# job:")?.1));
    // A pattern's table names its goal in its heading.
    let pattern = take(lines, |line| {
        let (picture, rest) = line.split_once("Pattern ")?.1.split_once("; ")?;
        let metric = rest.split(['(', ')', ';']).find_map(|metric| metric.parse().ok())?;
        Job::of_pattern(picture.parse().ok()?, metric, None).ok()
    });
    let heading = take(lines, |line| {
        let (puzzle, rest) = line.split_once("Board ")?.1.split_once("; ")?;
        let puzzle = match puzzle.split_once(", blank on cell ") {
            Some((board, blank)) => Puzzle::new(board.parse().ok()?, blank.parse().ok()?).ok()?,
            None => Puzzle::standard(puzzle.parse().ok()?),
        };
        Some((puzzle, rest.split(['(', ')', ';']).find_map(|metric| metric.parse().ok())?))
    });
    let fixed = take(lines, |line| line.split_once("Fixed t")?.1.split([' ', ':']).nth(1)?.parse().ok());
    // The heading names no depth, and on a wide board no engine that suits it.
    let engine =
        |puzzle: Puzzle| if fixed.is_none() && !puzzle.board().is_wide() { Engine::Sweep } else { Engine::Bfs };
    let headed =
        heading.and_then(|(puzzle, metric)| Job::new(puzzle, metric, Some(MAX_DEPTH), fixed, engine(puzzle)).ok());
    table.job = table.job.take().or(commented).or(headed).or(pattern.clone());
    let heading = heading.map(drop).or(pattern.map(drop));

    let mut is_worker = false;
    for Line { text, .. } in lines {
        let own = text.trim_start();
        is_worker = heading.is_some() && (own.starts_with("No. ") || is_worker && own.starts_with(char::is_numeric));
        let is_check = heading.is_some()
            && ["Column ", "The total is ", "These are the counts for ", "Made by "]
                .iter()
                .any(|start| own.starts_with(start));
        // The OEIS's internal format has its terms in the lines %S, %T and %U.
        let is_about_sequence =
            own.starts_with('%') && own.get(2..4) == Some(" A") && !own[1..].starts_with(['S', 'T', 'U']);
        if is_worker || is_check || is_about_sequence {
            text.clear();
        }
    }
}

/// Reads the first line that can be read, and empties it.
fn take<T>(lines: &mut [Line], read: impl Fn(&str) -> Option<T>) -> Option<T> {
    lines.iter_mut().find_map(|line| read(&line.text).inspect(|_| line.text.clear()))
}
