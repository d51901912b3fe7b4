//! `fifteen merge`

use std::path::PathBuf;

use anyhow::Result;

use crate::output::{Printout, ReportArgs};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The --state file of every shard of one job
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: Args) -> Result<()> {
    args.report.check(None)?;
    let table = fifteen_ledger::merge(&args.files, crate::engines::plan)?;
    Printout::of_ledger(table).publish(&args.report)
}
