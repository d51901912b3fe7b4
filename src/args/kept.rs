//! The settings that a ledger keeps, so that `--state` alone resumes a job as it was started.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use fifteen_ledger::{Archive, Options};

/// With any of these flags a command stands as it was typed, and its settings replace the ledger's.
const JOB_FLAGS: [&str; 9] = ["board", "metric", "depth", "blank", "goal", "tiles", "locked", "fixed", "engine"];

/// The option that names the folder which the ledger was in.
const FOLDER: &str = "ledger_folder";

const OUTPUTS: [&str; 3] = ["antipodes", "from_depth", "hmm_tables"];
const NETWORK: &[&str] = &["listen", "token_file", "no_token", "no_tls", "open_status", "tls_cert", "advertise"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The setting only says how to count.
    Plain,
    /// The setting is about this machine. It is used only while the ledger is in the same folder, so that a ledger from
    /// somebody else cannot have a file written or a port opened.
    Local,
    /// The setting is local, and is a path, which is kept in its absolute form.
    Path,
}

/// Each kept setting, with the other flags that keep it from being restored when they are given.
const KEPT: [(&str, Kind, &[&str]); 23] = [
    ("goal", Kind::Plain, &[]),
    ("fixed", Kind::Plain, &[]),
    ("audit", Kind::Plain, &[]),
    ("lease_timeout", Kind::Plain, &[]),
    ("holder_timeout", Kind::Local, &[]),
    ("max_attempts", Kind::Plain, &[]),
    ("keep", Kind::Plain, &[]),
    ("compress", Kind::Plain, &[]),
    ("store", Kind::Path, &[]),
    ("store_every", Kind::Local, &["store"]),
    ("copy_every", Kind::Local, &["store"]),
    ("antipodes", Kind::Path, &[]),
    ("from_depth", Kind::Local, &["antipodes"]),
    ("hmm_tables", Kind::Path, &[]),
    ("listen", Kind::Local, &[]),
    ("advertise", Kind::Local, &["listen"]),
    ("address_file", Kind::Path, &[]),
    ("token_file", Kind::Path, &["no_token"]),
    ("tls_cert", Kind::Path, &["no_tls"]),
    ("tls_key", Kind::Path, &["no_tls"]),
    // These three weaken the server's guard, so they do not outlast any change to how it is reached.
    ("no_token", Kind::Local, NETWORK),
    ("no_tls", Kind::Local, NETWORK),
    ("open_status", Kind::Local, NETWORK),
];

/// What one start of `count` or `serve` has taken from its ledger, and is to leave there.
#[derive(Debug, Clone, Default)]
pub struct Kept {
    /// Whether the command has no job flags, and a ledger whose own job is to go on.
    pub resumes: bool,
    pub options: Options,
    /// The settings that came from the ledger, each with its flag as it would be typed.
    restored: Vec<(&'static str, String)>,
}

fn is_given(matches: &ArgMatches, id: &str) -> bool {
    matches.try_contains_id(id).is_ok() && matches.value_source(id).is_some_and(|it| it != ValueSource::DefaultValue)
}

fn folder_of(state: &Path) -> Option<String> {
    std::path::absolute(state).ok()?.parent()?.canonicalize().ok()?.into_os_string().into_string().ok()
}

/// The text to keep for a setting that was given. A switch that was turned off has none.
fn value_of(matches: &ArgMatches, id: &str, kind: Kind) -> Option<String> {
    if let Ok(Some(&is_on)) = matches.try_get_one::<bool>(id) {
        return is_on.then(String::new);
    }
    let text = matches.get_raw(id)?.next()?;
    let is_path = kind == Kind::Path && !fifteen_storage::is_bucket(Path::new(text));
    if is_path { std::path::absolute(text).ok()?.into_os_string() } else { text.to_owned() }.into_string().ok()
}

impl Kept {
    /// Works out the settings of a subcommand from its flags and its ledger. A ledger that cannot be read is refused
    /// later, as it is opened.
    pub fn new(command: &Command, matches: &ArgMatches) -> Self {
        let state = matches.try_get_one::<PathBuf>("state").ok().flatten();
        let has_job = |state: &&PathBuf| Archive::job_at(state).is_ok_and(|job| job.is_some());
        let resumed = state.filter(|_| !JOB_FLAGS.iter().any(|id| is_given(matches, id))).filter(has_job);
        let mut earlier = resumed.and_then(|state| Archive::options_at(state).ok()).unwrap_or_default();
        let folder = state.and_then(|state| folder_of(state));
        let has_moved = earlier.get(FOLDER) != folder.as_ref();
        let has_token_variable = std::env::var_os("FIFTEEN_TOKEN").is_some_and(|token| !token.is_empty());

        let mut kept = Self { resumes: resumed.is_some(), ..Self::default() };
        for (id, kind, rivals) in KEPT {
            let is_overruled =
                rivals.iter().any(|id| is_given(matches, id)) || id == "token_file" && has_token_variable;
            let value = if is_given(matches, id) {
                value_of(matches, id, kind)
            } else {
                let value = earlier.remove(id).filter(|_| !is_overruled && (kind == Kind::Plain || !has_moved));
                let long = command.get_arguments().find(|it| it.get_id() == id).and_then(|it| it.get_long());
                kept.restored.extend(long.zip(value.as_ref()).map(|(long, value)| {
                    (id, if value.is_empty() { format!("--{long}") } else { format!("--{long}={value}") })
                }));
                value
            };
            kept.options.extend(value.map(|value| (id.to_owned(), value)));
        }
        kept.options.extend(folder.map(|folder| (FOLDER.to_owned(), folder)));
        kept
    }

    /// The flags to add to the command line.
    pub fn flags(&self) -> impl Iterator<Item = OsString> {
        self.restored.iter().map(|(_, flag)| flag.into())
    }

    pub fn is_restored(&self, id: &str) -> bool {
        self.restored.iter().any(|&(restored, _)| restored == id)
    }

    pub fn log(&self) {
        if !self.restored.is_empty() {
            let flags: Vec<_> = self.restored.iter().map(|(_, flag)| &**flag).collect();
            tracing::info!("using the ledger's settings: {}", flags.join(" "));
        }
    }

    /// The options to keep once the job's output files are written. A later start that only prints the table again
    /// must not overwrite whatever has those names by then.
    pub fn without_outputs(&self) -> Options {
        self.options.clone().into_iter().filter(|(id, _)| !OUTPUTS.contains(&&**id)).collect()
    }
}
