//! Rows of results, as a table for people, as TSV or as JSON.

use fifteen_shared::Large;
use fifteen_shared::text::grouped;
use serde_json::{Value, json};

use super::foreign::printable;

/// What stands in one column of one row.
#[derive(Debug, Clone, PartialEq)]
pub enum Field {
    Empty,
    Count(u64),
    Real(f64),
    Text(String),
}

impl From<u64> for Field {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

impl From<u32> for Field {
    fn from(count: u32) -> Self {
        Self::Count(count.into())
    }
}

impl From<Option<u64>> for Field {
    fn from(count: Option<u64>) -> Self {
        count.map_or(Self::Empty, Self::Count)
    }
}

impl Field {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub(super) fn for_people(&self) -> String {
        match self {
            Self::Count(count) => grouped(*count),
            Self::Real(real) => {
                let thousandths = (real * 1000.0).round() as u64;
                format!("{}.{:03}", grouped(thousandths / 1000), thousandths % 1000)
            }
            Self::Empty | Self::Text(_) => self.for_tsv(),
        }
    }

    fn for_tsv(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Count(count) => count.to_string(),
            Self::Real(real) => json!(real).to_string(),
            Self::Text(text) => printable(text),
        }
    }

    pub(super) fn for_json(&self) -> Value {
        match self {
            Self::Empty => Value::Null,
            Self::Count(count) => json!(Large::from(*count)),
            Self::Real(real) => json!(real),
            Self::Text(text) => json!(text),
        }
    }
}

/// Rows that are all known before the first is printed. [`RowStream`](super::row_stream::RowStream) prints the others.
pub struct Rows {
    columns: Vec<String>,
    rows: Vec<Vec<Field>>,
}

impl Rows {
    pub fn new<Row: Into<Vec<Field>>>(
        columns: impl IntoIterator<Item = impl ToString>,
        rows: impl IntoIterator<Item = Row>,
    ) -> Self {
        let columns = columns.into_iter().map(|name| name.to_string()).collect();
        Self { columns, rows: rows.into_iter().map(Into::into).collect() }
    }

    /// The same rows under other names, such as headings for people.
    pub fn headed(self, headings: impl IntoIterator<Item = impl ToString>) -> Self {
        Self::new(headings, self.rows)
    }

    /// Drops the columns after the first `count`.
    pub fn first_columns(mut self, count: usize) -> Self {
        self.columns.truncate(count);
        self.rows.iter_mut().for_each(|row| row.truncate(count));
        self
    }

    /// Adds a last row, labelled "Sum" in the first column.
    pub fn with_sums(mut self, sums: impl IntoIterator<Item = u64>) -> Self {
        self.rows.push([Field::text("Sum")].into_iter().chain(sums.into_iter().map(Field::Count)).collect());
        self
    }

    pub fn table(&self) -> String {
        let rows = self.rows.iter().map(|row| row.iter().map(Field::for_people).collect());
        columns(&[self.columns.clone()].into_iter().chain(rows).collect::<Vec<_>>())
    }

    /// The comments, a header and a line for each row.
    pub fn tsv(&self, comments: &[String]) -> String {
        let rows: String = self.rows.iter().map(|row| tsv_line(row)).collect();
        comment_lines(comments) + &self.columns.join("\t") + "\n" + &rows
    }

    /// An array with an object for each row.
    pub fn json(&self) -> Value {
        let object = |row: &Vec<Field>| self.columns.iter().cloned().zip(row.iter().map(Field::for_json)).collect();
        self.rows.iter().map(object).map(Value::Object).collect()
    }
}

pub(super) fn tsv_line(row: &[Field]) -> String {
    row.iter().map(Field::for_tsv).collect::<Vec<_>>().join("\t") + "\n"
}

pub(super) fn comment_lines(comments: &[String]) -> String {
    comments.iter().map(|comment| format!("# {}\n", printable(comment))).collect()
}

/// Lays text out in right-aligned columns.
pub fn columns(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:>width$}")).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_writes_each_kind_of_field() {
        let rows = Rows::new(
            ["name", "size", "share"],
            [
                [Field::text("a\tb"), Field::Count(1234), Field::Real(1234.5)],
                [Field::text("c"), Field::Count(1 << 53), Field::Empty],
            ],
        );
        assert_eq!(
            rows.tsv(&["two\nlines".to_owned()]),
            "# two lines\nname\tsize\tshare\na b\t1234\t1234.5\nc\t9007199254740992\t\n"
        );
        assert_eq!(
            rows.json(),
            json!([
                { "name": "a\tb", "size": 1234, "share": 1234.5 },
                { "name": "c", "size": "9007199254740992", "share": null },
            ])
        );
        assert!(rows.table().contains(" a b                  1,234  1,234.500\n"));
        let short = Rows::new(["a", "b", "c"], [[1, 2000, 3].map(Field::Count)]).with_sums([2000, 3]).first_columns(2);
        assert_eq!(short.headed(["A", "B"]).table(), "  A      B\n  1  2,000\nSum  2,000\n");
    }
}
