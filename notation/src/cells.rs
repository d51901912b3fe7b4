//! The first step of both readers: cutting a text into lines, and a line into fields or words. Nothing here knows what
//! a number means.

use std::io::{self, BufReader, Read};
use std::iter;

/// A line without its decoration. Where a quoted cell holds line breaks, it is the whole record.
#[derive(Debug, Clone)]
pub(crate) struct Line {
    /// From 1.
    pub number: usize,
    pub text: String,
}

/// The lines of a text with any line ending. A line stops growing just past `longest` bytes.
pub(crate) fn lines(text: impl Read, longest: usize) -> impl Iterator<Item = io::Result<Line>> {
    let (mut bytes, mut breaks) = (BufReader::new(text).bytes().peekable(), 0);
    iter::from_fn(move || {
        bytes.peek()?;
        let (number, mut line, mut is_quoted, mut last) = (breaks + 1, Vec::new(), false, b',');
        let refusal = |reason: String| Some(Err(io::Error::new(io::ErrorKind::InvalidData, reason)));
        while let Some(byte) = bytes.next() {
            let byte = match byte {
                Ok(b'\r') if matches!(bytes.peek(), Some(Ok(b'\n'))) => continue,
                Ok(0) => return refusal("it is not text: save a spreadsheet as CSV in UTF-8".into()),
                Ok(b'\r') => b'\n',
                Ok(byte) => byte,
                Err(cause) => return Some(Err(cause)),
            };
            breaks += usize::from(byte == b'\n');
            match byte {
                b'\n' if !is_quoted => break,
                // As in CSV, a quote opens only at the start of a cell, and two in a row stand for one.
                b'"' => is_quoted = !is_quoted && b",;\t\"".contains(&last) && line.first() != Some(&b'#'),
                _ => {}
            }
            last = byte;
            line.extend((line.len() <= longest).then_some(byte));
        }
        if is_quoted && line.len() <= longest {
            return refusal(format!("line {number} opens a quote that nothing closes: take it out"));
        }
        let text = String::from_utf8_lossy(&line);
        Some(Ok(Line { number, text: if line.len() > longest { text.into() } else { plain(&text) } }))
    })
}

/// A line without a forum's or Markdown's markup, and with bars and dashes for a drawn box.
pub(crate) fn plain(line: &str) -> String {
    let line = if line.trim_start().starts_with("```") { "" } else { line.trim_start_matches(['>', '\u{feff}']) };
    let markup = ["**", "[code]", "[/code]", "<pre>", "</pre>", "\u{200b}"];
    let line = markup.iter().fold(line.to_owned(), |line, mark| line.replace(mark, ""));
    let redrawn = |c| match c {
        '│' | '┃' | '║' | '¦' => '|',
        '\u{2500}'..='\u{257f}' => '-',
        _ => c,
    };
    line.chars().map(redrawn).collect()
}

/// A line up to its `#` or `//`. Neither `Puzzle #3` nor a spreadsheet's failed cell, such as `#N/A`, starts a comment.
pub(crate) fn without_comment(line: &str) -> &str {
    let starts_comment = |&at: &usize| {
        let (before, rest) = (line[..at].trim_end(), line[at + 1..].trim_start_matches(|c: char| c.is_ascii_digit()));
        let is_serial =
            rest.len() < line.len() - at - 1 && (before.ends_with(char::is_alphabetic) || rest.starts_with(':'));
        !is_serial && !is_failed_cell(&line[at..])
    };
    let hash = line.match_indices('#').map(|(at, _)| at).find(starts_comment);
    &line[..hash.into_iter().chain(line.find("//")).min().unwrap_or(line.len())]
}

pub(crate) fn is_failed_cell(text: &str) -> bool {
    ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"].iter().any(|cell| text.starts_with(cell))
}

/// The delimiters of spreadsheets and ruled tables. A later one may stand within a field of an earlier one.
pub(crate) const DELIMITERS: [char; 4] = ['\t', ';', '|', ','];

/// The fields of a record, which may be quoted.
pub(crate) fn fields(record: &str, delimiter: char) -> Vec<String> {
    let trimmed = |field: &str| field.trim().to_owned();
    // A CSV reader is slow to make, and most lines have no use for one.
    if !record.contains('"') {
        return record.split(delimiter).map(trimmed).collect();
    }
    let mut reader = csv::ReaderBuilder::new();
    let mut reader = reader.has_headers(false).delimiter(delimiter as u8).from_reader(record.as_bytes());
    reader.records().flatten().next().unwrap_or_default().iter().map(trimmed).collect()
}

/// A word or a number, with its place in the line.
#[derive(Debug, Clone, Default)]
pub(crate) struct Word {
    pub text: String,
    /// The spaces and punctuation between it and the word before.
    pub before: String,
    /// How many characters, and how many delimiters, stand to its left.
    pub column: usize,
    pub field: usize,
}

impl Word {
    /// What divides it from the word before, apart from spaces.
    pub fn divider(&self) -> impl Iterator<Item = char> {
        self.before.chars().filter(|&c| !c.is_whitespace() || c == '\t' || c == '\n')
    }

    pub fn is_divided_like(&self, other: &Self) -> bool {
        self.divider().eq(other.divider())
    }

    /// Whether what comes before it is a label, as in `depth: 5` or `depth=5`.
    pub fn is_introduced(&self) -> bool {
        self.before.contains([':', '='])
    }
}

pub(crate) fn words(line: &str) -> Vec<Word> {
    let (mut words, mut word, mut field) = (Vec::new(), Word::default(), 0);
    let mut characters = line.chars().chain([' ']).enumerate().peekable();
    while let Some((column, c)) = characters.next() {
        let next = characters.peek().map_or(' ', |&(_, next)| next);
        let divides = match c {
            // These two may stand within a number, and a full stop alone is a cell of a pattern.
            '\'' => !(word.text.ends_with(char::is_numeric) && next.is_numeric()),
            '.' => {
                next.is_whitespace()
                    && word.text.len() > usize::from(word.text.starts_with(['.', '*']))
                    && !word.text.contains('.')
            }
            _ => c.is_whitespace() || ",;:=|/\"`[](){}\u{201c}\u{201d}\u{feff}".contains(c),
        };
        if divides && !word.text.is_empty() {
            words.push(std::mem::take(&mut word));
        }
        field += usize::from(DELIMITERS.contains(&c));
        if word.text.is_empty() {
            (word.column, word.field) = (column, field);
        }
        if divides { word.before.push(c) } else { word.text.push(c) }
    }
    words
}

/// The words of a name in lower case: `Goal state`, `goal_state` and `goalState` give the same two.
pub(crate) fn terms(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        spaced.extend((c.is_uppercase() && spaced.ends_with(char::is_lowercase)).then_some(' '));
        spaced.push(c);
    }
    spaced.split(|c: char| !c.is_alphabetic()).filter(|term| !term.is_empty()).map(str::to_lowercase).collect()
}

/// Whether a term is in a list that spaces divide. An entry that ends in `*` is the start of a term.
pub(crate) fn is_among(term: &str, list: &str) -> bool {
    list.split_whitespace().any(|entry| entry.strip_suffix('*').map_or(term == entry, |stem| term.starts_with(stem)))
}
