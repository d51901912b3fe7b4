//! The names of a store's files, which carry all that the ledger knows of their content.

use std::fmt;

/// A file's number among those that a round writes.
pub type FileId = u32;

/// What a file holds. One that is wholly empty or full has a name in the ledger, and nothing on the disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Content {
    Empty,
    Full,
    /// `attempt` is drawn at random for each try at a unit, so that no two writers share a name.
    Written {
        digest: u64,
        attempt: u64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileName {
    pub round: u32,
    pub file: FileId,
    pub content: Content,
}

impl FileName {
    /// The name that prints as exactly `text`. Workers supply these, so nothing else may reach a path.
    pub fn parse(text: &str) -> Option<Self> {
        let parts: Vec<&str> = text.strip_suffix(".level")?.split('-').collect();
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let content = match parts.get(2..)? {
            ["empty"] => Content::Empty,
            ["full"] => Content::Full,
            [digest, attempt] => Content::Written { digest: hex(digest)?, attempt: hex(attempt)? },
            _ => return None,
        };
        let name = Self { round: parts[0].parse().ok()?, file: parts[1].parse().ok()?, content };
        (name.to_string() == text).then_some(name)
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:03}-{:05}-", self.round, self.file)?;
        match self.content {
            Content::Empty => f.write_str("empty")?,
            Content::Full => f.write_str("full")?,
            Content::Written { digest, attempt } => write!(f, "{digest:016x}-{attempt:016x}")?,
        }
        f.write_str(".level")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_prints_as_itself_is_read() {
        let name = FileName { round: 7, file: 42, content: Content::Written { digest: 0xabc, attempt: 1 } };
        assert_eq!(name.to_string(), "007-00042-0000000000000abc-0000000000000001.level");
        assert_eq!(FileName::parse(&name.to_string()), Some(name));
        assert_eq!(FileName::parse("007-00042-full.level"), Some(FileName { content: Content::Full, ..name }));
        for text in ["../007-00042-full.level", "+07-00042-full.level", "7-42-full.level", "007.level", "notes.txt"] {
            assert_eq!(FileName::parse(text), None, "{text}");
        }
    }
}
