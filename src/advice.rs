//! From a library's typed error to its remedy. The libraries know no flag's name.

use std::error::Error;
use std::io::ErrorKind;
use std::iter;

use fifteen_ledger::{Error as LedgerError, Remedy};
use fifteen_machine::{Error as EngineError, Need, host};
use fifteen_notation::position::NotationError;
use fifteen_shared::{ByteSize, Engine, FixedError, JobError};
use fifteen_storage::{ScratchError, StoreError, is_bucket};
use fifteen_worker::holder::ServeError;
use fifteen_worker::remote::RemoteError;

pub const OUT_OF_MEMORY: &str = "raise ulimit -v, or give less --memory or fewer --threads";

/// An error and its causes, each with its remedy if one is known.
pub fn explain(error: &(dyn Error + 'static)) -> String {
    let chain = iter::successors(Some(error), |&error| error.source());
    chain.flat_map(|error| iter::once(error.to_string()).chain(remedy(error))).collect::<Vec<_>>().join(": ")
}

pub fn remedy(error: &(dyn Error + 'static)) -> Option<String> {
    let listen = || "choose another address with --listen; port 0 takes any free one".to_owned();
    None.or_else(|| engine(error.downcast_ref()?))
        .or_else(|| job(error.downcast_ref()?))
        .or_else(|| fixed(error.downcast_ref()?))
        .or_else(|| notation(error.downcast_ref()?))
        .or_else(|| store(error.downcast_ref()?))
        .or_else(|| ledger(error.downcast_ref()?))
        .or_else(|| scratch(error.downcast_ref()?))
        .or_else(|| {
            matches!(error.downcast_ref()?, ServeError::Listen { .. })
                .then(|| listen().replace("--listen", "--peer-listen"))
        })
        .or_else(|| remote(error.downcast_ref()?))
        .or_else(|| matches!(error.downcast_ref()?, fifteen_server::Error::Listen { .. }).then(listen))
}

fn engine(error: &EngineError) -> Option<String> {
    Some(match error {
        &EngineError::TooLittleMemory { need, needed, allowed, deepest } => memory(need, needed, allowed, deepest),
        EngineError::CacheTakesMemory { needed, .. } => {
            format!("try fifteen cache clear, or --cache with a folder on a disk, or --memory {}", needed.as_setting())
        }
        EngineError::Unaddressable { deepest, .. } => {
            any_of([deepest.map(shallower), Some("--engine sweep --store DIR".into())])
        }
        &EngineError::TooDeepToSift { deepest, is_radius_given } => {
            any_of([deepest.map(shallower).or(Some("a smaller --depth".into())), another_radius(is_radius_given)])
        }
        EngineError::CardTooSmall { deepest, .. } => any_of([deepest.map(shallower), Some("--device cpu".into())]),
        EngineError::TooSlow { deepest, .. } => format!("fix more tiles, or stop at a depth such as --depth {deepest}"),
        EngineError::NoCard(_) => "--device cpu needs none".into(),
        EngineError::NoSuchCard { cards: 1, .. } => "the only card is --gpu 0; --device cpu needs none".into(),
        EngineError::NoSuchCard { cards, .. } => {
            format!("for --gpu the cards are 0 to {}; --device cpu needs none", cards - 1)
        }
        EngineError::CpuOnly(Engine::Sift) => "use --device cpu".into(),
        EngineError::CpuOnly(_) => "use --device cpu, or a job with --engine scatter".into(),
        EngineError::EstimateOnCard => "use --device cpu, or time --shard 0/100 on the card".into(),
        EngineError::CacheUnwritable { .. } => "try --cache with another folder, or --cache none".into(),
        EngineError::StoreUnwritable { .. } => "give a --store that you can write to".into(),
        EngineError::LevelsTooBig(_) => "give more --memory, or --store DIR".into(),
        EngineError::KnownAnswer { kernel, .. } if kernel != "plain" => "try --kernel plain on the CPU".into(),
        EngineError::Io { cause, .. } if cause.kind() == ErrorKind::OutOfMemory => OUT_OF_MEMORY.into(),
        EngineError::Engine { error, .. } => return remedy(&**error),
        _ => return None,
    })
}

/// The remedy for a depth that scatter or sift refuses. `list` cannot turn to a sweep, as `count` can.
pub fn for_list(error: &EngineError) -> Option<String> {
    match *error {
        EngineError::TooLittleMemory { need: Need::ScatterTo(_) | Need::WholeTable(_), needed, allowed, deepest } => {
            // Sift has no sweep to offer either.
            Some(memory(Need::Sift { depth: None, is_radius_given: false }, needed, allowed, deepest))
        }
        EngineError::Unaddressable { deepest, .. } => {
            Some(any_of([deepest.map(shallower).or(Some("a smaller --depth".into()))]))
        }
        EngineError::TooLittleMemory { .. } | EngineError::TooDeepToSift { .. } => engine(error),
        _ => None,
    }
}

fn memory(need: Need, needed: ByteSize, allowed: ByteSize, deepest: Option<u32>) -> String {
    if let Some(space) = host::address_space().filter(|space| space / 2 == allowed.0) {
        let raise = format!("a ulimit -v and -d of {} or more, in place of {}", needed.0.div_ceil(512), space >> 10);
        return any_of([deepest.map(shallower), Some(raise)]);
    }
    let setting = |bytes: ByteSize| format!("--memory {}", bytes.as_setting());
    let if_possible = (needed.0 <= host::memory_limit()).then(|| setting(needed));
    match need {
        Need::WholeTable(_) => {
            let shallow = deepest.map(|depth| format!("{} (--estimate says how long each takes)", shallower(depth)));
            any_of([if_possible, Some("--engine sweep --store DIR".into()), shallow])
        }
        Need::ScatterTo(_) => any_of([if_possible, deepest.map(shallower), Some("--engine sweep --store DIR".into())]),
        Need::Sift { is_radius_given, .. } => {
            let memory = if deepest.is_none() { Some(setting(needed)) } else { if_possible };
            any_of([memory, deepest.map(shallower), another_radius(is_radius_given)])
        }
        Need::PlainSearch => any_of([if_possible, deepest.map(shallower), Some("leave --engine out".into())]),
        Need::SmallestTables | Need::SweepUnit | Need::SweepSample => format!("try {} or more", setting(needed)),
        Need::Levels { with_store, disk, .. } => format!(
            "add --store DIR{} on a disk with {disk} free, or give {}, or a smaller --depth",
            if allowed < with_store { format!(" {}", setting(with_store)) } else { String::new() },
            setting(needed)
        ),
    }
}

fn shallower(depth: u32) -> String {
    format!("--depth {depth} or less")
}

fn another_radius(is_given: bool) -> Option<String> {
    is_given.then(|| "leave --radius out".into())
}

fn any_of(choices: impl IntoIterator<Item = Option<String>>) -> String {
    format!("try {}", choices.into_iter().flatten().collect::<Vec<_>>().join(", or "))
}

fn job(error: &JobError) -> Option<String> {
    match error {
        JobError::TooDeep(_) => Some("on 16 cells or fewer, leave --depth out to count to the end".into()),
        JobError::Endless(_) => Some("give --depth N".into()),
        JobError::TooWide { engine: Engine::Sweep, .. } => {
            Some("count it with --depth N, and with no --engine, --store or other flag of the sweep".into())
        }
        JobError::TooWide { .. } => Some("leave --engine out".into()),
        JobError::HmmTooWide(_) => Some("use --metric stm or mtm".into()),
        JobError::HmmSifted => Some("leave --engine out, or use --metric stm or mtm".into()),
        JobError::HmmPattern => Some("use --metric stm or mtm".into()),
        JobError::PatternEngine(_) => Some("leave --engine out".into()),
        JobError::Fixed(error) => fixed(error),
        _ => None,
    }
}

fn fixed(error: &FixedError) -> Option<String> {
    if let FixedError::NoBlank(tiles) = error { Some(format!("try --fixed 0,{tiles}")) } else { None }
}

fn notation(error: &NotationError) -> Option<String> {
    let remedy = match error {
        NotationError::UnknownBoard { .. } => "split the rows with / or add --board",
        NotationError::MovesWithoutBoard => "add --board",
        NotationError::NoRoom { .. } => "check --board, and with --letters whose way they name",
        NotationError::OtherBoard { .. } => "--board is COLUMNSxROWS, and rows need none",
        NotationError::Unsolvable { other: Some(other), .. } if other.blank() == 0 => "add --goal blank-first",
        NotationError::Unsolvable { other: Some(_), .. } => "leave out --goal and --blank",
        _ => return None,
    };
    Some(remedy.into())
}

fn ledger(error: &LedgerError) -> Option<String> {
    let remedy = match error {
        LedgerError::NotNewest => "give the newest ledger as --state; if that is lost, start again with a new --store",
        LedgerError::HasStore => "give the --store that it started with, and no --copy-every",
        LedgerError::HasHolders => "use `fifteen serve`, with no --store or with --copy-every",
        _ => return None,
    };
    Some(remedy.into())
}

/// What the operator of a server can do about a wait.
pub fn for_wait(remedy: &Remedy) -> Option<String> {
    let give_up = |workers: &[u32]| {
        let numbers = workers.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        format!("to give the files up, start the server again with --give-up-worker {numbers}")
    };
    Some(match remedy {
        Remedy::StartWorker => "Start one with `fifteen work`".into(),
        Remedy::BringBack(workers) => {
            format!("Start `fifteen work` again on that host, with the same --scratch; or, {}", give_up(workers))
        }
        Remedy::OpenRoute(worker) => format!(
            "Open the way between them, or start worker {worker} again with another --peer-advertise; or, {}",
            give_up(&[*worker])
        ),
        Remedy::UseNewestLedger => {
            "Start the server again with the newest ledger as --state. If that is lost, stop the \
                                    workers, and start again with a new ledger and empty folders"
                .into()
        }
    })
}

fn scratch(error: &ScratchError) -> Option<String> {
    let remedy = match error {
        ScratchError::Unusable(..) => "give a --scratch that you can write to",
        ScratchError::InUse(_) => "give each worker a --scratch of its own",
        ScratchError::IsStore(_) => "give a --scratch of its own",
        ScratchError::OtherRun(_) => "empty it if that run is over, or give another --scratch",
    };
    Some(remedy.into())
}

fn store(error: &StoreError) -> Option<String> {
    let remedy = match error {
        StoreError::Unusable { folder, .. } if is_bucket(folder) => {
            "check that the bucket exists, and AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        }
        StoreError::Unusable { .. } => "give a folder that you can write to",
        StoreError::NoCredentials(_) => {
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; or neither, and AWS_PROFILE, or \
             FIFTEEN_INSTANCE_CREDENTIALS=true to use the role of this instance or pod"
        }
        StoreError::NoLedger(_) => "add --state FILE",
        StoreError::OtherVersion(..) | StoreError::BadUrl(_) | StoreError::BadVariable { .. } => return None,
        StoreError::OtherJob { .. } => "give that job, or another --store",
        StoreError::DamagedLabel(_) | StoreError::NoLabel(_) => "restore that file, or give another --store",
        StoreError::OtherLedger(_) => "give the --state that it was started with, or another --store",
        StoreError::NotTheLedgers(_) => "give the --store that it started with",
        StoreError::NotTheServers(store) if is_bucket(store) => {
            "give the --store and AWS_ENDPOINT_URL that the server has"
        }
        StoreError::NotTheServers(_) => "give --store the folder that the server uses, as this machine mounts it",
        StoreError::TooSmall { deepest, fits_compressed, .. } => {
            let compressed = fits_compressed.then(|| "--compress zstd".into());
            return Some(any_of([
                Some("--store on a larger disk".into()),
                compressed,
                deepest.map(|depth| format!("{}, which is faster with no --store", shallower(depth))),
            ]));
        }
    };
    Some(remedy.into())
}

fn remote(error: &RemoteError) -> Option<String> {
    let remedy = match error {
        RemoteError::Unauthenticated { .. } => "set FIFTEEN_TOKEN or --token-file",
        RemoteError::Untrusted { .. } => "check its name, and give its authority with --tls-ca",
        RemoteError::NoTls(_) | RemoteError::NoCertificate(_) => "use http://, or start the server with --tls-cert",
        RemoteError::NoTlsForToken(_) => {
            "leave out --token-file and FIFTEEN_TOKEN if it has none, or give --no-tls if it has that"
        }
        RemoteError::OtherToken(_) => {
            "give a copy of its --token-file or FIFTEEN_TOKEN; a link's key is no token, so give status the whole link as --server"
        }
        RemoteError::Stranger(_) => {
            "use an https URL for a TLS proxy, or for a server with --tls-cert, and leave the token out if it has none"
        }
        RemoteError::AuthorityWithoutTls(_) => "leave out --tls-ca",
        RemoteError::SetAside(_) => "`fifteen serve --reinstate` lets a host or a table be used again",
        RemoteError::Unreached(_) => {
            "give --peer-advertise a name that the others know this machine by, and --peer-listen an address and port that they can reach"
        }
        RemoteError::GaveUp { .. } => "--give-up-after sets how long to wait",
        _ => return None,
    };
    Some(remedy.into())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use fifteen_machine::cache::Cache;
    use fifteen_notation::position::{Reading, read_position};

    use super::*;

    #[test]
    fn a_remedy_names_its_flags() {
        let folder = tempfile::tempdir().unwrap();
        let full = Cache::at(folder.path())
            .without_fallback()
            .load_or_build("demo", 1 << 60, || panic!("built"))
            .err()
            .unwrap();
        assert!(explain(&full).contains("--cache none"));
        let (needed, free) = (ByteSize(2 << 30), ByteSize(1 << 30));
        let small = EngineError::CardTooSmall { card: "a card".into(), needed, free, deepest: Some(9) };
        assert!(explain(&small).ends_with("a card has 1.0 GiB free: try --depth 9 or less, or --device cpu"));
        assert!(explain(&read_position("9 1 2 3 4 5 6 7 8 0", None).unwrap_err()).contains("--board"));
        let refusal = |text| explain(&Reading::default().problem(text).unwrap_err());
        assert!(refusal("14 13 15 7 11 12 9 5 6 0 2 1 4 8 10 3").contains("--goal blank-first"));
        assert!(!refusal("2 1 3/4 5 6/7 8 0").contains("--goal"));
    }

    /// A job's text is a stored format that is made of flags, and a profile's keys come from another program.
    const MAY_QUOTE: [&str; 2] = ["shared/src/job.rs", "storage/src/bucket/profile.rs"];

    fn lines_with_flags(path: &Path) -> Vec<String> {
        if path.is_dir() {
            return fs::read_dir(path).unwrap().flat_map(|entry| lines_with_flags(&entry.unwrap().path())).collect();
        }
        let name = path.to_string_lossy().replace('\\', "/");
        if !name.ends_with(".rs") || !name.contains("/src/") || MAY_QUOTE.contains(&&*name) {
            return Vec::new();
        }
        let has_flag = |line: &&str| line.split("--").skip(1).any(|rest| rest.starts_with(char::is_lowercase));
        fs::read_to_string(path).unwrap().lines().filter(has_flag).map(|line| format!("{name}: {line}")).collect()
    }

    #[test]
    fn no_library_quotes_a_flag() {
        let folders = fs::read_dir(".").unwrap().map(|entry| entry.unwrap().file_name());
        let libraries = folders.filter(|name| name == "engines" || Path::new(name).join("Cargo.toml").exists());
        let found: Vec<_> = libraries.flat_map(|name| lines_with_flags(Path::new(&name))).collect();
        assert!(found.is_empty(), "{found:#?}");
    }
}
