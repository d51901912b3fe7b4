//! What a label, a column's heading or a JSON key says of the text that it introduces.

use crate::cells::{is_among, terms};

const GOALS: &str = "goal target objective desired wanted destination dest ziel* objetivo cible";
/// These name the goal only in a phrase such as `final state`, since `final round` does not.
const ENDINGS: &str = "final end ending finish finished solved to";
const STARTS: &str = "start starting initial init begin from source";
const NOUNS: &str = "position pos state puzzle tiles cells board grid configuration config layout arrangement matrix";
const FILLERS: &str = "the a my our this here is of list const let var int val np array vec";
const SOLUTIONS: &str = "solution* solved path answer";
const FIGURES: &str = "moves steps length len depth dist* cost node* time* sec* ms elapsed took expanded generated \
                       explored visited states iteration* bound threshold heuristic manhattan memory seed reached \
                       found test fixed size count date";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Label {
    #[default]
    None,
    /// Words that say nothing of their own, such as `hard` or `Case`.
    Name,
    Start,
    Scramble,
    Goal,
    /// It speaks of a goal, and does not plainly introduce one.
    Doubt,
    /// `Step 3` or `Move 3`, before a move or the position that it gives.
    Step,
    Solution,
    /// It names a figure, such as a length or a time.
    Figure,
}

impl Label {
    /// `introduces` says that a value is sure to follow, as it is after a colon.
    pub fn of(text: &str, introduces: bool) -> Self {
        let terms = terms(text);
        let has = |list| terms.iter().any(|term| is_among(term, list));
        let is_just = |list| {
            has(list) && terms.iter().all(|term| [list, GOALS, NOUNS, FILLERS].iter().any(|list| is_among(term, list)))
        };
        match () {
            () if terms.is_empty() => Self::None,
            () if is_just(GOALS) || is_just(ENDINGS) && (has(NOUNS) || has(GOALS)) => Self::Goal,
            () if is_just(ENDINGS) && introduces => {
                if has("solved finished") {
                    Self::Doubt
                } else {
                    Self::Goal
                }
            }
            () if has(GOALS) && (introduces || !has(FIGURES) && !has(SOLUTIONS)) => Self::Doubt,
            () if is_just(STARTS) || is_just(NOUNS) || terms == ["positions"] => Self::Start,
            () if has("scramble*") => Self::Scramble,
            () if has(SOLUTIONS) && (introduces || is_just(SOLUTIONS)) => Self::Solution,
            () if has("step move") => Self::Step,
            () if has(FIGURES) || has(SOLUTIONS) => Self::Figure,
            () => Self::Name,
        }
    }

    /// Where a heading names both a start and a goal side by side, whether the goal comes first.
    pub fn goal_comes_first(heading: &str) -> Option<bool> {
        let terms = terms(heading);
        let place = |list| terms.iter().position(|term| is_among(term, list));
        let goal = place(GOALS).or(place("final end"))?;
        Some(
            goal < place(STARTS)
                .or(place(NOUNS).filter(|&noun| noun < goal && !terms.iter().any(|term| is_among(term, FILLERS))))?,
        )
    }
}
