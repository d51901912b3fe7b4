//! The level files that a book's results name.

use fifteen_shared::{FileId, FileName, Outcome, Stored, Unit};

use crate::book::Book;
use crate::roster::WorkerId;

/// The files that an outcome wrote, with their sizes. A file that is wholly empty or full is never written.
pub fn written(outcome: &Outcome) -> impl Iterator<Item = (FileName, u64)> {
    outcome
        .stored
        .iter()
        .filter(|file| file.bytes > 0)
        .filter_map(|file| Some((FileName::parse(&file.name)?, file.bytes)))
}

/// The version of a file that the accepted result of its unit wrote.
pub fn accepted_file(book: &Book, round: u32, file: FileId) -> Option<&Stored> {
    let (unit, slot) = book.plan.writer(round, file)?;
    book.accepted(unit)?.stored.get(slot)
}

/// The written files that a unit reads.
pub fn sources(book: &Book, unit: Unit) -> Vec<(FileName, u64)> {
    book.task(unit).sources.iter().flat_map(written).collect()
}

pub fn is_source(book: &Book, unit: Unit, name: &FileName) -> bool {
    sources(book, unit).iter().any(|(source, _)| source == name)
}

/// The files that the accepted results of a round wrote.
pub fn level(book: &Book, round: u32) -> impl Iterator<Item = (FileName, u64)> {
    book.rounds()[round as usize].entries().iter().filter_map(|entry| entry.evidence.accepted()).flat_map(written)
}

/// The worker that wrote a file, and the file's size, if some result in the book names it.
pub fn record_of(book: &Book, name: &FileName) -> Option<(WorkerId, u64)> {
    let (unit, slot) = book.plan.writer(name.round, name.file)?;
    let text = name.to_string();
    let witness = book.entry(unit)?.evidence.witnesses().iter().find(|it| it.outcome.stored[slot].name == text)?;
    Some((witness.worker, witness.outcome.stored[slot].bytes))
}

pub fn is_recorded(book: &Book, name: &FileName) -> bool {
    record_of(book, name).is_some()
}

/// An earlier result in the book that agrees with this one.
pub fn equal_result<'a>(book: &'a Book, outcome: &Outcome) -> Option<&'a Outcome> {
    let witnesses = book.entry(outcome.unit)?.evidence.witnesses();
    witnesses
        .iter()
        .map(|witness| &witness.outcome)
        .find(|earlier| earlier.agrees_with(outcome))
        .or_else(|| equal_by_tallies(book, outcome))
}

/// The accepted result of this one's unit, if it has equal tallies and files of another layout.
pub fn equal_by_tallies<'a>(book: &'a Book, outcome: &Outcome) -> Option<&'a Outcome> {
    book.accepted(outcome.unit).filter(|accepted| book.plan.agree_by_tallies([accepted, outcome]))
}

/// Whether these files show that the book is an older copy. A round is committed before it is leased, so only a book
/// that has gone back can have left files of a later round than its open one.
pub fn has_later_round<'a>(book: &Book, files: impl IntoIterator<Item = &'a FileName>) -> bool {
    book.void_lease == 0 && files.into_iter().any(|name| name.round > book.current().number())
}
