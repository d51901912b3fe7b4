//! One coset's depths, in each format.

use anyhow::Result;
use fifteen_notation::position::Renaming;
use fifteen_shared::text::grouped;
use fifteen_shared::{Job, Pattern};
use fifteen_solve::coset::Depths;
use serde_json::json;

use super::{Field, Format, Origin, Rows, comments, goal_line};
use crate::BUILD;

pub struct Coset<'a> {
    pub job: &'a Job,
    pub renaming: Renaming,
    pub index: u64,
    pub pattern: Pattern,
    pub depths: Depths,
}

impl Coset<'_> {
    fn found(&self) -> u64 {
        self.depths.counts.iter().sum()
    }

    fn is_complete(&self) -> bool {
        self.found() == self.job.numbering().coset_size()
    }

    /// One count for each depth to the coset's greatest, or to the limit if some members lie beyond it.
    fn counts(&self) -> Vec<u64> {
        let mut counts = self.depths.counts.clone();
        if let Some(limit) = self.job.depth().filter(|_| !self.is_complete()) {
            counts.resize(limit as usize + 1, 0);
        }
        counts
    }

    fn heading(&self) -> [String; 2] {
        let fixed = self.renaming.shown_set(self.job.numbering().fixed());
        [
            goal_line(self.job, &self.renaming),
            format!("Coset {}: index {} with fixed tiles {fixed}", self.pattern, self.index),
        ]
    }

    fn origin(&self) -> Origin {
        origin(self.job, &self.renaming, &format!("--index {}", self.index))
    }

    fn conclusion(&self) -> String {
        let (size, last) = (self.job.numbering().coset_size(), self.counts().len() - 1);
        if self.is_complete() {
            format!("All {} members are counted, and the greatest depth is {last}.", grouped(size))
        } else {
            format!(
                "The other {} of the {} members lie beyond depth {last}.",
                grouped(size - self.found()),
                grouped(size)
            )
        }
    }

    fn deepest_heading(&self) -> Option<String> {
        let Depths { counts, deepest } = &self.depths;
        let (&count, listed) = (counts.last()?, deepest.len() as u64);
        let which = if listed < count { format!("{} of the members", grouped(listed)) } else { "Members".to_owned() };
        (listed > 0).then(|| format!("{which} at depth {}:", counts.len() - 1))
    }
}

pub fn render(solved: &Coset, format: Format) -> Result<String> {
    let members = || solved.depths.deepest.iter().map(ToString::to_string);
    let rows = (0..).zip(solved.counts()).map(|(depth, count)| [depth, count].map(Field::Count));
    let rows = Rows::new(["depth", "positions"], rows);
    Ok(match format {
        Format::Table => {
            let table = rows.headed(["Depth", "Positions"]).with_sums([solved.found()]).table();
            let deepest = solved.deepest_heading().map(|heading| format!("\n{heading}")).into_iter().chain(members());
            let deepest: String = deepest.map(|line| line + "\n").collect();
            format!("{}\n\n{table}\n{}\n{deepest}", solved.heading().join("\n"), solved.conclusion())
        }
        Format::Tsv => {
            let about = solved.heading().into_iter().chain([solved.conclusion()]).chain(solved.deepest_heading());
            rows.tsv(&comments(about.chain(members().map(|member| format!("deepest: {member}"))), &solved.origin()))
        }
        Format::Json => {
            let mut object = about(solved.job, &solved.renaming, &solved.origin());
            object["pattern"] = solved.pattern.to_string().into();
            object["index"] = solved.index.into();
            object["complete"] = solved.is_complete().into();
            object["counts"] = rows.json();
            object["deepest"] = members().collect();
            super::json(&object)?
        }
    })
}

/// `which` has the arguments that choose among the job's cosets.
pub(super) fn origin(job: &Job, renaming: &Renaming, which: &str) -> Origin {
    let depth = job.depth().map(|depth| format!(" --depth {depth}")).unwrap_or_default();
    let goal = match renaming.unusual_goal() {
        // With commas for its spaces, the goal needs no quotes in any shell.
        Some(goal) => format!("--goal {}", goal.to_string().replace(' ', ",")),
        None => format!("--blank {}", job.puzzle().blank()),
    };
    let (board, metric, fixed) = (job.board(), job.metric(), renaming.shown_set(job.numbering().fixed()));
    Origin::now(&format!("coset --board {board} --metric {metric}{depth} {goal} --fixed {fixed} {which}"))
}

/// The fields that a coset's JSON shares with a sample's.
pub(super) fn about(job: &Job, renaming: &Renaming, origin: &Origin) -> serde_json::Value {
    json!({
        "build": BUILD,
        "origin": origin,
        "goal": renaming.shown(&job.puzzle().goal()).to_string(),
        "board": job.board(),
        "blank": job.puzzle().blank(),
        "metric": job.metric(),
        "depth": job.depth(),
        "fixed": renaming.shown_set(job.numbering().fixed()).tokens().collect::<Vec<_>>(),
        "coset_size": job.numbering().coset_size(),
    })
}
