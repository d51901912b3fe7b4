//! JSON as slices of its text, so that each part keeps its line.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

/// A walk stops at this depth, since each step parses its value again.
pub(crate) const DEEPEST: usize = 16;

/// The one array, or the objects, that a text consists of, if it is JSON.
pub(crate) fn values(text: &str) -> Option<Vec<&str>> {
    let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let values = values.map(|value| value.ok().map(RawValue::get).filter(|value| value.starts_with(['[', '{'])));
    values
        .collect::<Option<Vec<_>>>()
        .filter(|values| values.len() == 1 || values.first().is_some_and(|value| value.starts_with('{')))
}

/// An object's values with their keys, or an array's with empty keys, in the text's order. Other values have none.
pub(crate) fn members(value: &str) -> Vec<(String, &str)> {
    let mut members: Vec<(String, &RawValue)> = match serde_json::from_str::<BTreeMap<_, _>>(value) {
        Ok(object) => object.into_iter().collect(),
        Err(_) => {
            serde_json::from_str::<Vec<_>>(value).into_iter().flatten().map(|part| (String::new(), part)).collect()
        }
    };
    members.sort_by_key(|(_, part)| part.get().as_ptr());
    members.into_iter().map(|(key, part)| (key, part.get())).collect()
}

/// Gives the line on which a slice of `text` starts.
pub(crate) fn line_finder(text: &str) -> impl Fn(&str) -> usize {
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| text.as_ptr().addr() + at).collect();
    move |part| 1 + breaks.partition_point(|&at| at < part.as_ptr().addr())
}
