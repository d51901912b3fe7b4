//! The positions in a JSON text.

use std::collections::BTreeMap;

use fifteen_shared::MAX_CELLS;
use serde_json::value::RawValue;

use super::header::{GOAL_NAMES, POSITION_NAMES};
use super::rows::words;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Start,
    Goal,
    Unread,
}

/// The parts of a text of JSON arrays or objects, as slices of it, in order. `key` names the positions in an object.
pub(super) fn parts<'a>(text: &'a str, key: Option<&str>) -> Option<Vec<(Part, &'a str)>> {
    let mut parts = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.ok().filter(|value| value.get().starts_with(['[', '{']))?;
        visit(value.get(), Part::Start, key, 0, &mut parts);
    }
    parts.sort_by_key(|(_, part)| part.as_ptr());
    Some(parts)
}

fn visit<'a>(text: &'a str, part: Part, key: Option<&str>, depth: usize, parts: &mut Vec<(Part, &'a str)>) {
    const DEEPEST: usize = 16;
    // An array of cells, or of rows that are together no longer than one position.
    let is_one = !text.contains(['{', '/'])
        && words(text).all(|word| word.len() <= "null".len())
        && (text.matches('[').count() == 1 || words(text).count() <= MAX_CELLS);
    if let (true, Ok(object)) = (depth < DEEPEST, serde_json::from_str::<BTreeMap<String, &RawValue>>(text)) {
        for (name, value) in object {
            let is = |wanted: &&str| name.eq_ignore_ascii_case(wanted);
            let is_start = key.map_or_else(|| POSITION_NAMES.iter().any(is), |key| is(&key));
            let other = if GOAL_NAMES.iter().any(is) { Part::Goal } else { Part::Unread };
            visit(value.get(), if is_start { Part::Start } else { other }, key, depth + 1, parts);
        }
    } else if let (true, Ok(array)) = (depth < DEEPEST && !is_one, serde_json::from_str::<Vec<&RawValue>>(text)) {
        array.iter().for_each(|value| visit(value.get(), part, key, depth + 1, parts));
    } else {
        parts.push((part, text));
    }
}
