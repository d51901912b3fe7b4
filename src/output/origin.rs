//! How a result was made.

use std::fmt;
use std::time::{Duration, SystemTime};

use fifteen_machine::host;
use fifteen_shared::text::duration;
use serde::Serialize;

use crate::BUILD;

#[derive(Debug, Clone, Serialize)]
pub struct Origin {
    command: String,
    date: String,
    /// Of this process.
    cpu_seconds: f64,
    hardware: String,
    /// What a ledger's workers have spent on its units, in all runs, and on how many hosts.
    #[serde(skip_serializing_if = "Option::is_none")]
    work_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hosts: Option<usize>,
}

fn seconds(time: Duration) -> f64 {
    time.as_millis() as f64 / 1000.0
}

impl Origin {
    /// `arguments` are those that repeat the work. They come from the job and never from the command line, which may
    /// hold local paths and secrets, and has no job after a resume.
    pub fn now(arguments: &str) -> Self {
        Self {
            command: format!("fifteen {arguments}"),
            date: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            cpu_seconds: seconds(host::cpu_time()),
            hardware: host::hardware(),
            work_seconds: None,
            hosts: None,
        }
    }

    pub fn with_work(self, took: Duration, hosts: usize) -> Self {
        Self { work_seconds: Some(seconds(took)), hosts: Some(hosts), ..self }
    }

    pub fn lines(&self) -> Vec<String> {
        let Self { command, date, cpu_seconds, hardware, work_seconds, hosts } = self;
        let work = work_seconds.zip(*hosts).map(|(seconds, hosts)| {
            format!("work: {seconds:.2} s in all runs, on {hosts} host{}", if hosts == 1 { "" } else { "s" })
        });
        let own = [
            ("command", command),
            ("date", date),
            ("cpu time", &format!("{cpu_seconds:.2} s")),
            ("hardware", hardware),
        ];
        own.into_iter().map(|(name, value)| format!("{name}: {value}")).chain(work).collect()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, date, cpu_seconds, hardware, work_seconds, .. } = self;
        let time = |seconds: f64| duration(Duration::from_secs_f64(seconds));
        write!(
            f,
            "Made by `{command}`, version {BUILD}, at {date}, in {} of CPU time ({hardware})",
            time(*cpu_seconds)
        )?;
        // Otherwise this process did all of the work.
        match work_seconds.filter(|work| *work > 2.0 * cpu_seconds) {
            Some(work) => write!(f, "; its workers spent {}.", time(work)),
            None => f.write_str("."),
        }
    }
}
