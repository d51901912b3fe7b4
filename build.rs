//! Names the build, so that every result can say what computed it, and lists the confirmed tables of `results/`.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

const STACK_BYTES: usize = 8 << 20;

fn git(arguments: &[&str]) -> Option<String> {
    // A packaged crate has no repository of its own, and must not borrow one from a folder above it.
    let output = Path::new(".git").exists().then(|| Command::new("git").args(arguments).output().ok())??;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The entries of `src/confirmed.rs` for a folder's files.
fn confirmed(folder: &Path) -> io::Result<String> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    let mut entries = String::new();
    for path in paths {
        if path.is_dir() {
            entries += &confirmed(&path)?;
        } else if path.extension().is_some_and(|extension| extension == "tsv") {
            let (name, text) = (path.file_stem().unwrap_or_default(), fs::read_to_string(&path)?);
            let named = text.lines().find_map(|line| line.strip_prefix("# confirmed, depths 0 to ")?.split_once(','));
            // A second run with another radius confirms every depth.
            let deepest =
                named.map(|(deepest, _)| deepest).or(text.contains("\n# confirmed with ").then_some("u32::MAX"));
            entries.extend(deepest.map(|deepest| format!("({name:?}, {deepest}, {text:?}),")));
        }
    }
    Ok(entries)
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=results");
    let list = Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("confirmed.rs");
    fs::write(list, format!("&[{}]", confirmed(Path::new("results"))?))?;

    // The main thread gets the stack that it has on Linux and macOS. Windows would give it as little as 1 MiB.
    match (env::var_os("CARGO_CFG_WINDOWS"), env::var("CARGO_CFG_TARGET_ENV").as_deref()) {
        (Some(_), Ok("msvc")) => println!("cargo::rustc-link-arg-bins=/STACK:{STACK_BYTES}"),
        (Some(_), _) => println!("cargo::rustc-link-arg-bins=-Wl,--stack,{STACK_BYTES}"),
        (None, _) => {}
    }

    let commit = git(&["rev-parse", "--short=10", "HEAD"]).map(|commit| format!("+{commit}"));
    println!("cargo::rustc-env=FIFTEEN_BUILD={}{}", env!("CARGO_PKG_VERSION"), commit.unwrap_or_default());
    let head_log = git(&["rev-parse", "--git-path", "logs/HEAD"]).filter(|path| Path::new(path).exists());
    println!("cargo::rerun-if-changed={}", head_log.as_deref().unwrap_or("build.rs"));
    Ok(())
}
