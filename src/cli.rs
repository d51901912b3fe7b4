//! The command line.

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::args::Kept;
use crate::exit::bad_input;
use crate::{BUILD, commands, output};

/// Counts sliding-puzzle positions by their distance from solved
#[derive(Debug, Parser)]
#[command(name = "fifteen", version = BUILD, max_term_width = 110)]
#[command(after_help = "Exit codes: 0 done; 1 a failure, or counts that differ from a published table; \
                        2 bad arguments or input; 3 a worker refused by the server.")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Log only warnings and errors
    #[arg(long, short, global = true, env = "FIFTEEN_QUIET", value_parser = clap::builder::FalseyValueParser::new())]
    quiet: bool,

    /// Log in detail: a level such as debug, or MODULE=LEVEL, split by commas
    #[arg(long, global = true, value_name = "FILTER", env = "FIFTEEN_LOG", value_parser = output::log::filter)]
    log: Option<tracing_subscriber::filter::Targets>,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Count positions by depth on this machine
    Count(commands::count::Args),
    /// Print the positions at one depth or a range of depths, or a random sample of them
    List(commands::list::Args),
    /// Find the depth of every member of one coset, or estimate the whole table from random cosets
    Coset(commands::coset::Args),
    /// Print a shortest solution of a position, or of each position in a file or a stream
    Solve(commands::solve::Args),
    /// Add up the --state files of shards
    Merge(commands::merge::Args),
    /// Hand a count out to workers, show its status, and print its table
    Serve(commands::serve::Args),
    /// Solve a server's units until its count is done
    Work(commands::work::Args),
    /// Print a server's status
    Status(commands::status::Args),
    /// Compare a table or a ledger with the published table, or with another
    Verify(commands::verify::Args),
    /// Build, list or remove the tables in the cache
    #[command(subcommand)]
    Cache(commands::cache::Command),
    /// Solve one of four small riddles, or all, and check the answer
    Riddle(commands::riddle::Args),
    /// Print a script that completes commands and flags in a shell
    Completions(commands::completions::Args),
}

/// Parses the command line, with the settings added that its ledger has kept.
fn parse() -> Result<(Cli, Kept), clap::Error> {
    let mut command = Cli::command();
    let mut matches = command.try_get_matches_from_mut(std::env::args_os())?;
    let subcommand = matches.subcommand().and_then(|(name, matches)| Some((command.find_subcommand(name)?, matches)));
    let kept = subcommand.map(|(command, matches)| Kept::new(command, matches)).unwrap_or_default();
    if kept.flags().next().is_some() {
        matches = command.try_get_matches_from_mut(std::env::args_os().chain(kept.flags()))?;
    }
    Ok((Cli::from_arg_matches(&matches)?, kept))
}

pub fn run() -> Result<()> {
    let (cli, kept) = match parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            return Err(bad_input(one_line(&error)));
        }
        Err(help) => help.exit(),
    };
    output::log::start(cli.quiet, cli.log);
    match cli.command {
        Command::Count(args) => commands::count::run(args, &kept),
        Command::List(args) => commands::list::run(args),
        Command::Coset(args) => commands::coset::run(args),
        Command::Solve(args) => commands::solve::run(args),
        Command::Merge(args) => commands::merge::run(args),
        Command::Serve(args) => commands::serve::run(args, &kept),
        Command::Work(args) => commands::work::run(args),
        Command::Status(args) => commands::status::run(args),
        Command::Verify(args) => commands::verify::run(args),
        Command::Cache(command) => commands::cache::run(command),
        Command::Riddle(args) => commands::riddle::run(args),
        Command::Completions(args) => commands::completions::run(args),
    }
}

/// clap's message and its tips, without the usage that follows them.
fn one_line(error: &clap::Error) -> String {
    let text = error.render().to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let wanted =
        paragraphs.take_while(|paragraph| !paragraph.starts_with("Usage:") && !paragraph.starts_with("For more"));
    wanted.map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join("; ")
}
