//! A profile in the files of AWS's own tools, and the keys that it gives at this moment.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use configparser::ini::{Ini, IniDefault};
use fifteen_machine::system;
use object_store::aws::AwsCredential;

/// A profile with any of these gets its keys from a service, which AWS's command line knows how to ask.
const SETTINGS_FOR_AWS_CLI: [&str; 3] = ["role_arn", "sso_session", "sso_start_url"];

/// A program that gives keys may wait for a person, but every request waits for it.
const PROGRAM_PATIENCE: Duration = Duration::from_secs(120);

pub type Entries = HashMap<String, String>;

#[derive(Debug)]
pub struct Profile {
    pub name: String,
    /// Each file, with a name that the profile's section may have there. A later one overrules an earlier.
    sections: Vec<(PathBuf, String)>,
}

impl Profile {
    /// The profile that these variables choose. It need not exist.
    pub fn chosen_by(variables: &BTreeMap<String, String>) -> Self {
        let name = variables.get("AWS_PROFILE").map_or("default", String::as_str);
        let file = |variable: &str, usual: &str| {
            let at_home = || Some(Path::new(variables.get(system::HOME_VARIABLE)?).join(".aws").join(usual));
            variables.get(variable).map(PathBuf::from).or_else(at_home)
        };
        let (config, credentials) =
            (file("AWS_CONFIG_FILE", "config"), file("AWS_SHARED_CREDENTIALS_FILE", "credentials"));
        let sections = [
            (config.clone().filter(|_| name == "default"), name.to_owned()),
            (config, format!("profile {name}")),
            (credentials, name.to_owned()),
        ];
        let sections = sections.into_iter().filter_map(|(file, section)| Some((file?, section))).collect();
        Self { name: name.to_owned(), sections }
    }

    /// Its settings as the files have them now. There are none if it does not exist.
    pub fn entries(&self) -> io::Result<Entries> {
        let mut entries = Entries::new();
        for (file, section) in &self.sections {
            let unreadable = |cause| io::Error::other(format!("cannot read {}: {cause}", file.display()));
            let text = match fs::read_to_string(file) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                read => read.map_err(|cause| unreadable(cause.to_string()))?,
            };
            let mut syntax = IniDefault::default();
            // Indented lines are the settings of one service, and a command may have `#` or `;` in it.
            (syntax.multiline, syntax.enable_inline_comments, syntax.case_sensitive) = (true, false, true);
            let found = Ini::new_from_defaults(syntax).read(text).map_err(unreadable)?.remove(section);
            let pairs = found.into_iter().flatten().filter_map(|(key, value)| Some((key.to_lowercase(), value?)));
            entries.extend(pairs.filter(|(_, value)| !value.is_empty()));
        }
        Ok(entries)
    }

    /// Reads or asks for its keys afresh. It may have none.
    pub fn keys(&self) -> io::Result<Option<AwsCredential>> {
        let mut entries = self.entries()?;
        let keys = if SETTINGS_FOR_AWS_CLI.iter().any(|&setting| entries.contains_key(setting)) {
            let command = ["aws", "configure", "export-credentials", "--format", "process", "--profile", &self.name];
            keys_from_program(&command.map(str::to_owned))
        } else if let (Some(key_id), Some(secret_key)) =
            (entries.remove("aws_access_key_id"), entries.remove("aws_secret_access_key"))
        {
            Ok(AwsCredential { key_id, secret_key, token: entries.remove("aws_session_token") })
        } else if let Some(line) = entries.get("credential_process") {
            // On Windows a backslash divides a path, and escapes nothing.
            let line = if cfg!(windows) { line.replace('\\', r"\\") } else { line.clone() };
            keys_from_program(&shlex::split(&line).unwrap_or_default())
        } else {
            return Ok(None);
        };
        let in_profile = |cause| io::Error::other(format!("the profile {:?} gives no keys: {cause}", self.name));
        keys.and_then(fit_for_a_request).map(Some).map_err(in_profile)
    }
}

/// The library panics on text that cannot go in a header.
fn fit_for_a_request(keys: AwsCredential) -> Result<AwsCredential, String> {
    let is_fit = keys.token.iter().chain([&keys.key_id]).all(|text| text.bytes().all(|byte| byte.is_ascii_graphic()));
    is_fit.then_some(keys).ok_or_else(|| "its key's id and its token must each be one word".to_owned())
}

/// What the program prints is secret, so no message quotes it.
fn keys_from_program(command: &[String]) -> Result<AwsCredential, String> {
    let (program, arguments) = command.split_first().ok_or("its credential_process is not a command")?;
    let output =
        run(Command::new(program).args(arguments)).map_err(|cause| format!("cannot run {program:?}: {cause}"))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let last_line = complaint.trim().lines().last().unwrap_or_default();
        return Err(format!("{program:?} ended with {}, and said {last_line:?}", output.status));
    }
    let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let field = |name: &str| json[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    match (json["Version"].as_u64(), field("AccessKeyId"), field("SecretAccessKey")) {
        (Some(1), Some(key_id), Some(secret_key)) => {
            Ok(AwsCredential { key_id, secret_key, token: field("SessionToken") })
        }
        _ => Err(format!("{program:?} did not print JSON with Version 1, AccessKeyId and SecretAccessKey")),
    }
}

fn run(command: &mut Command) -> io::Result<Output> {
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (kill, (sender, ended)) = (system::killer(&child)?, mpsc::channel());
    thread::Builder::new().spawn(move || sender.send(child.wait_with_output()))?;
    ended.recv_timeout(PROGRAM_PATIENCE).unwrap_or_else(|_| {
        kill();
        Err(ErrorKind::TimedOut.into())
    })
}
