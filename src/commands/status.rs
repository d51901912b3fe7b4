//! `fifteen status`

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fifteen_proto::v1::Status;
use fifteen_worker::remote::{CALL_DEADLINE, Outage, RemoteError};
use tracing::{info, warn};

use crate::args::{ConnectionArgs, values};
use crate::output::{self, Format, status};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Keep printing it until the job is complete
    #[arg(long)]
    watch: bool,

    /// How often --watch asks
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = values::duration)]
    interval: Duration,

    /// How long --watch waits for a server that does not answer
    #[arg(long, value_name = "TIME", env = "FIFTEEN_GIVE_UP_AFTER", default_value = "10m", value_parser = values::duration)]
    give_up_after: Duration,

    /// How to print the status; with --watch, json is one object on each line
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,

    #[command(flatten)]
    connection: ConnectionArgs,
}

pub fn run(args: Args) -> Result<()> {
    let mut client = args.connection.client()?;
    if !args.watch {
        return output::print(&render(&client.status(crate::BUILD)?, &args)?);
    }
    let new_outage = || Outage::new(args.give_up_after, CALL_DEADLINE);
    let mut outage = new_outage();
    loop {
        let began = Instant::now();
        let pause = match client.status(crate::BUILD) {
            Ok(status) => {
                outage = new_outage();
                if !show(&render(&status, &args)?)? || status.complete {
                    return Ok(());
                }
                args.interval
            }
            Err(finished @ RemoteError::Finished) => {
                info!("{finished}");
                return Ok(());
            }
            Err(RemoteError::Unreachable(reason)) if outage.goes_on_after(began.elapsed()) => {
                warn!("{reason}");
                outage.pause(args.interval)
            }
            Err(error) => return Err(error.into()),
        };
        thread::sleep(pause);
    }
}

fn render(status: &Status, args: &Args) -> Result<String> {
    Ok(match (args.format, args.watch) {
        (Format::Table, false) => status::table(status),
        (Format::Table, true) if io::stdout().is_terminal() => CLEAR_SCREEN.to_owned() + &status::table(status),
        (Format::Table, true) => status::table(status) + "\n",
        (Format::Tsv, _) => status::tsv(status),
        (Format::Json, false) => output::json(status)?,
        (Format::Json, true) => serde_json::to_string(status)? + "\n",
    })
}

/// Prints, and says whether anybody still reads.
fn show(text: &str) -> Result<bool> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write to standard output"),
    }
}
