//! `--depth` as `list` takes it: one depth, or a range.

use std::ops::RangeInclusive;

use clap::{Arg, ArgMatches, Command};
use fifteen_shared::MAX_DEPTH;

/// The job's arguments own `--depth`, and are given the last depth of the range. This reads the same text again, so it
/// must come before them in a list of arguments.
#[derive(Debug, Clone)]
pub struct Depths(pub RangeInclusive<u32>);

impl Depths {
    /// Makes the job's `--depth` take a range.
    pub fn allow_in(depth: Arg) -> Arg {
        depth
            .required(true)
            .value_name("N|A..B")
            .value_parser(|text: &str| read(text).map(|depths| *depths.end()))
            .help("The depth to list, at which each position takes exactly N moves; or the depths from A to B, both included")
    }
}

fn read(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once("..=").or(text.split_once("..")).unwrap_or((text, text));
    let depth = |end: &str| end.trim().parse().ok().filter(|&depth| depth <= MAX_DEPTH);
    match (depth(first), depth(last)) {
        (Some(first), Some(last)) if first <= last => Ok(first..=last),
        (Some(first), Some(last)) => Err(format!("the smaller depth comes first: try {last}..{first}")),
        _ => Err(format!("give a depth from 0 to {MAX_DEPTH}, or a range such as 3..5")),
    }
}

impl clap::FromArgMatches for Depths {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let text = matches.get_raw("depth").into_iter().flatten().next().unwrap_or_default();
        let depths = read(&text.to_string_lossy());
        depths.map(Self).map_err(|reason| clap::Error::raw(clap::error::ErrorKind::InvalidValue, reason))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|depths| *self = depths)
    }
}

impl clap::Args for Depths {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
