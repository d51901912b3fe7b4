//! `fifteen verify`

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use fifteen_ledger::{Archive, Shard, UnitComparison};
use fifteen_notation::comparison::{Comparison, depth_runs};
use fifteen_notation::typed_table::TypedTable;
use fifteen_notation::verdict::Verdict;
use fifteen_shared::{ByteSize, Engine, FixedSet, Job, MAX_DEPTH, text};

use crate::args::JobArgs;
use crate::confirmed;
use crate::exit::bad_input;
use crate::output::{self, Field, Format, Rows, printable};

/// A whole table is a few kilobytes; this leaves room for the page that it was pasted with.
const LARGEST_TEXT: ByteSize = ByteSize(1 << 20);

#[derive(Debug, clap::Args)]
#[command(after_help = "A ledger, and a table that this program printed, name their own job. \
                        --depth leaves out the rows past it.")]
pub struct Args {
    /// A ledger, or a table from a forum post, a spreadsheet or an OEIS b-file; - for standard input
    file: PathBuf,

    /// Compare with this table or ledger in place of the published table; two ledgers are compared unit by unit
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,

    /// How to print the result
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,

    #[command(flatten)]
    job: JobArgs,
}

pub fn run(args: Args) -> Result<()> {
    let ours = Input::read(&args.file)?;
    let theirs = args.against.as_deref().map(Input::read).transpose()?;
    let inputs = || [Some(&ours), theirs.as_ref()].into_iter().flatten();
    let mut stated = args.job.or_from(inputs().find_map(Input::job));
    // A job on a wide board must have a limit, and this one leaves out no row.
    stated.depth = stated.depth.or(stated.is_wide().then_some(MAX_DEPTH));
    let job = stated.job(Engine::Scatter)?;
    inputs().try_for_each(|input| input.check_job(&job))?;

    let units = match (&ours.body, theirs.as_ref().map(|theirs| &theirs.body)) {
        (Body::Ledger(ours), Some(Body::Ledger(theirs))) => fifteen_ledger::compare(ours, theirs)?,
        _ => None,
    };
    let verdict = match &units {
        Some(units) => Verdict { fault: units.first.is_some().then(|| units.to_string()), ..Verdict::default() },
        None => compare_tables(&job, &ours, theirs.as_ref(), stated.fixed.is_some())?,
    };
    if verdict.fault.is_none() {
        inputs().try_for_each(Input::check_consistency)?;
    }
    output::print(&render(&verdict, units, &job, args.format)?)?;
    verdict.fault.map_or(Ok(()), |fault| Err(anyhow!(fault)))
}

fn compare_tables(job: &Job, ours: &Input, theirs: Option<&Input>, knows_fixed: bool) -> Result<Verdict> {
    let (table, other) = (ours.table()?, theirs.map(Input::table).transpose()?);
    if table.is_partial != other.as_ref().is_some_and(|other| other.is_partial) {
        let name = theirs.filter(|_| !table.is_partial).map_or(&ours.name, |theirs| &theirs.name);
        return Err(bad_input(format!(
            "{name} is only a shard, a coset or an unfinished count: give a whole table, as `fifteen merge` makes of shards"
        )));
    }
    let verdict = match theirs.zip(other.as_ref()) {
        Some((theirs, other)) => Verdict::of(job, &table, Some((&theirs.name, other))),
        None => Verdict::of(job, &table, None)
            .map(
                |verdict| {
                    if knows_fixed || job.picture().is_some() { verdict } else { with_hint(verdict, job, &table) }
                },
            )
            .or_else(|| confirmed::find(job).and_then(|(name, own)| Verdict::of(job, &table, Some((&name, &own))))),
    };
    verdict.ok_or_else(|| {
        let (name, puzzle, metric, fixed) = (&ours.name, job.puzzle(), job.metric(), job.numbering().fixed());
        bad_input(match theirs {
            Some(theirs) => format!("{name} and {} share no column and depth", theirs.name),
            None if job.picture().is_some() => {
                format!("no published table covers {name} ({}; {metric}): give --against FILE", subject(job))
            }
            None => format!(
                "no published table covers {name} (board {puzzle}; {metric}; fixed tiles {fixed}): check --board, \
                 --metric, --blank and --fixed, or give --against FILE"
            ),
        })
    })
}

/// The other published reduced column of the fifteen puzzle has other fixed tiles, which a pasted table does not say.
fn with_hint(verdict: Verdict, job: &Job, table: &TypedTable) -> Verdict {
    let stannics = Job::new(job.puzzle(), job.metric(), job.depth(), Some(FixedSet::STANNIC), job.engine());
    let other = stannics.ok().and_then(|job| Verdict::of(&job, table, None));
    let agrees =
        other.is_some_and(|other| other.fault.is_none() && other.comparisons.len() == verdict.comparisons.len());
    let hint = if agrees { "; it agrees with stannic's table, so add --fixed stannic" } else { "" };
    Verdict { fault: verdict.fault.map(|fault| fault + hint), ..verdict }
}

fn subject(job: &Job) -> String {
    job.picture().map_or_else(|| format!("board {}", job.puzzle()), |picture| format!("the pattern {picture}"))
}

struct Input {
    name: String,
    body: Body,
}

enum Body {
    Ledger(Box<Archive>),
    Text(Box<TypedTable>),
}

impl Input {
    fn read(path: &Path) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "standard input".into() } else { printable(&path.to_string_lossy()) };
        if !is_stdin && Archive::is_ledger(path) {
            return Ok(Self { name, body: Body::Ledger(Box::new(Archive::read(path, crate::engines::plan)?)) });
        }
        let read = || -> Result<TypedTable, Box<dyn std::error::Error>> {
            let source: Box<dyn Read> = if is_stdin { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            let mut bytes = Vec::new();
            if source.take(LARGEST_TEXT.0 + 1).read_to_end(&mut bytes)? as u64 > LARGEST_TEXT.0 {
                return Err(format!("it is no ledger, and a table as text may have at most {LARGEST_TEXT}").into());
            }
            Ok(TypedTable::read(&text::decode(&bytes))?)
        };
        let table = read().map_err(bad_input).with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, body: Body::Text(Box::new(table)) })
    }

    /// The job that the file says it is of.
    fn job(&self) -> Option<&Job> {
        match &self.body {
            Body::Ledger(archive) => Some(archive.job()),
            Body::Text(table) => table.job.as_ref(),
        }
    }

    /// Refuses a ledger of another puzzle or metric. A text's comment may be stale, so the arguments overrule it,
    /// unless that would take a pattern for a whole puzzle or for an unlike pattern.
    fn check_job(&self, job: &Job) -> Result<()> {
        let (name, subject, metric) = (&self.name, subject(job), job.metric());
        let is_alike = |own: &Job| match (own.picture(), job.picture()) {
            (Some(own), Some(picture)) => own.is_like(picture),
            (own, picture) => own == picture,
        };
        match (&self.body, self.job()) {
            (body, Some(own)) if !own.counts_same(job) && (matches!(body, Body::Ledger(_)) || !is_alike(own)) => {
                Err(bad_input(format!("{name} is of another job ({own}), not of {subject} in {metric}")))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a text that gives two counts for a depth, even if the one that was compared is right.
    fn check_consistency(&self) -> Result<()> {
        if let Body::Text(table) = &self.body
            && let Some(fault) = &table.contradiction
        {
            return Err(bad_input(fault.clone()).context(format!("cannot read {}", self.name)));
        }
        Ok(())
    }

    fn table(&self) -> Result<TypedTable> {
        match &self.body {
            Body::Text(table) => Ok(TypedTable::clone(table)),
            Body::Ledger(archive) if archive.shard() != Shard::WHOLE => Err(bad_input(format!(
                "{} is only shard {}: check all the shards with `fifteen merge`, or this one with --against another ledger",
                self.name,
                archive.shard()
            ))),
            Body::Ledger(archive) => Ok(TypedTable::of(archive.job(), &archive.table()?.counts)),
        }
    }
}

fn render(verdict: &Verdict, units: Option<UnitComparison>, job: &Job, format: Format) -> Result<String> {
    let remarks = units.iter().map(|units| format!("Units: {units}.")).chain(verdict.notes.iter().cloned());
    let remarks = remarks.map(|remark| printable(&remark));
    Ok(match format {
        Format::Table => {
            let columns = verdict.comparisons.iter().map(|comparison| format!("Column {comparison}."));
            [output::puzzle_line(job)].into_iter().chain(columns).chain(remarks).map(|line| line + "\n").collect()
        }
        Format::Tsv => {
            let row = |Comparison { column, depths, difference, .. }: &Comparison| {
                let at = difference.map_or([None; 3], |at| [at.depth.into(), at.found, at.expected].map(Some));
                [Field::text(column), Field::text(depth_runs(depths))]
                    .into_iter()
                    .chain(at.map(Field::from))
                    .collect::<Vec<_>>()
            };
            let columns = ["column", "depths", "first_difference", "found", "expected"];
            Rows::new(columns, verdict.comparisons.iter().map(row)).tsv(&remarks.collect::<Vec<_>>())
        }
        Format::Json => {
            let mut object = serde_json::to_value(verdict)?;
            object["units"] = serde_json::to_value(&units)?;
            object["agrees"] = verdict.fault.is_none().into();
            output::json(&object)?
        }
    })
}
