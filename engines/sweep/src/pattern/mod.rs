//! What a sweep needs for a pattern, in place of a whole puzzle's layout and steps. Its plan, its files and its stores
//! are those of any sweep. `docs/internals/patterns.md` gives the method.

mod builder;
mod fill;
mod flip;
mod holes;
mod kernel;
mod lane;
mod layout;
mod link;
pub mod plain;
mod step;
mod subsets;
#[cfg(test)]
mod tests;

pub use self::builder::PatternBuilder;
pub use self::layout::PatternLayout;
