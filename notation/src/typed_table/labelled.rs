//! A program's log, where each line names its own numbers: `Level: 5; found: 486`, or `486 positions at depth 5`.

use super::cells::looks_numeric;
use super::roles::{Heading, Role};
use super::sheet::{Line, Record, Sheet};

/// The table of the lines that have a depth and a count. The first such line's labels are its header.
pub(super) fn sheet(lines: &[Line]) -> Option<Sheet> {
    let mut sheet = Sheet::default();
    for (line, text) in lines {
        let Some((pairs, has_more)) = pairs(text) else { continue };
        let (labels, cells): (Vec<String>, _) = pairs.into_iter().unzip();
        let meanings = |labels: &[String]| labels.iter().map(|label| Heading::of(label)).collect::<Vec<_>>();
        if meanings(sheet.header.get_or_insert_with(|| labels.clone())) == meanings(&labels) {
            sheet.rows.push(Record { line: *line, cells });
            sheet.unread_lines.extend(has_more.then_some(*line as u32));
        }
    }
    sheet.header.is_some().then_some(sheet)
}

/// A line's depth and counts with their labels, and whether it has other numbers.
fn pairs(text: &str) -> Option<(Vec<(String, String)>, bool)> {
    let words = text.split(|c: char| c.is_whitespace() || ":;=|\"()[]{}".contains(c));
    let words: Vec<&str> = words.map(|word| word.trim_matches([',', '.'])).filter(|word| !word.is_empty()).collect();
    let numbers: Vec<usize> = (0..words.len()).filter(|&index| looks_numeric(words[index])).collect();
    let label = |index: Option<usize>| words.get(index?).filter(|word| !looks_numeric(word));
    let is_depth = |word: &&str| Heading::of(word) == Heading::Says(Role::Depth);
    let depth = *numbers.iter().find(|&&index| label(index.checked_sub(1)).is_some_and(is_depth))?;
    // Either the labels stand before their numbers, so that one comes next, or they stand after them.
    let labels_lead = label(Some(depth + 1)).is_some();
    let count = |&index: &usize| {
        let label = label(if labels_lead { index.checked_sub(1) } else { Some(index + 1) })?;
        let is_count = matches!(Heading::of(label), Heading::Says(Role::Count { .. }) | Heading::Cumulative);
        (is_count && index != depth).then(|| (label.to_string(), words[index].to_owned()))
    };
    let pairs: Vec<_> =
        [("depth".into(), words[depth].into())].into_iter().chain(numbers.iter().filter_map(count)).collect();
    let has_more = pairs.len() < numbers.len();
    (pairs.len() > 1).then_some((pairs, has_more))
}
