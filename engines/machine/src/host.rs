//! Defaults that suit this machine, its cgroup and its scheduler.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::system;
pub use crate::system::{address_space, cpu_time};

fn variable(name: &str) -> Option<u64> {
    env::var(name).ok()?.trim().parse().ok().filter(|&value| value > 0)
}

/// The cores that Slurm gave this task, or else its job on this node.
fn slurm_cores() -> Option<u64> {
    variable("SLURM_CPUS_PER_TASK").or_else(|| variable("SLURM_CPUS_ON_NODE"))
}

/// The cores that affinity, the cgroup's quota and Slurm leave this process.
pub fn threads() -> usize {
    let allowed = std::thread::available_parallelism().map_or(1, usize::from);
    slurm_cores().map_or(allowed, |granted| allowed.min(granted as usize))
}

fn installed_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    system.total_memory()
}

/// The memory that a cgroup or Slurm has set aside for this process, if either has.
fn granted_memory() -> Option<u64> {
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let cores = slurm_cores().unwrap_or(threads() as u64);
    let slurm_mib =
        variable("SLURM_MEM_PER_NODE").or(variable("SLURM_MEM_PER_CPU").map(|each| each.saturating_mul(cores)));
    let slurm = slurm_mib.map(|mib| mib.saturating_mul(1 << 20));
    cgroup_limit(Path::new("/sys/fs/cgroup"), &membership).into_iter().chain(slurm).min()
}

/// The tightest limit on this process's cgroup and those above it, in either version of cgroups. `memory.high`
/// is one too, since the kernel throttles a process that passes it.
fn cgroup_limit(root: &Path, membership: &str) -> Option<u64> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, files) = match controllers {
            "" => (root.to_owned(), &["memory.max", "memory.high"][..]),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (root.join("memory"), &["memory.limit_in_bytes"][..])
            }
            _ => return None,
        };
        let folders = Path::new(group.trim_start_matches('/')).ancestors().map(|group| mount.join(group));
        let paths = folders.flat_map(|folder| files.iter().map(move |file| folder.join(file)));
        paths.filter_map(|path| fs::read_to_string(path).ok()?.trim().parse().ok()).min()
    };
    membership.lines().filter_map(limit).min()
}

/// The most memory that this process could hold.
pub fn memory_limit() -> u64 {
    [granted_memory(), address_space()].into_iter().flatten().fold(installed_memory(), u64::min)
}

/// Half of a machine, which has other work to do, or most of a grant, which has not. Half of the address space too,
/// since stacks, the allocator's arenas and the alignment of huge pages take addresses that hold no memory.
pub fn default_memory() -> u64 {
    let shares = [granted_memory().map(|granted| granted / 8 * 7), address_space().map(|space| space / 2)];
    shares.into_iter().flatten().fold(installed_memory() / 2, u64::min)
}

/// The user's cache folder, unless that is on a network: a mapped file that vanishes there kills the process.
pub fn default_cache() -> PathBuf {
    match system::caches() {
        Some(folder) if !is_on_network(&folder) => folder.join("fifteen"),
        _ => system::own_temporary("fifteen"),
    }
}

/// `path`, or the nearest folder above it that exists.
fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."))
}

/// Whether a path is on a file system that other machines may share.
pub fn is_on_network(path: &Path) -> bool {
    system::is_on_network(nearest_existing(path))
}

/// Whether a path is on tmpfs or ramfs, where its files take memory and count against a cgroup's limit.
pub fn is_in_memory(path: &Path) -> bool {
    system::is_in_memory(nearest_existing(path))
}

/// The processor, and how much of the machine this process may use.
pub fn hardware() -> String {
    let mut system = sysinfo::System::new();
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    let brand = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
    let (brand, memory) = (brand.unwrap_or(std::env::consts::ARCH), fifteen_shared::ByteSize(memory_limit()));
    format!("{brand}, {} cores, {memory}", threads())
}

/// The bytes free on the file system that holds `path`, or would hold it.
pub fn free_disk(path: &Path) -> io::Result<u64> {
    system::free_bytes(nearest_existing(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_above_the_process_binds() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("job/memory.max", "5000\n"),
            ("job/step/memory.max", "max\n"),
            ("job/step/memory.high", "6000\n"),
            ("job/throttled/memory.high", "4000\n"),
            ("alone/memory.max", "max\n"),
            ("alone/memory.high", "2000\n"),
            ("memory/old/memory.limit_in_bytes", "3000\n"),
        ] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        assert_eq!(cgroup_limit(root.path(), "0::/job/step\n"), Some(5000));
        assert_eq!(cgroup_limit(root.path(), "0::/job/throttled\n"), Some(4000));
        assert_eq!(cgroup_limit(root.path(), "0::/alone/task\n"), Some(2000));
        assert_eq!(cgroup_limit(root.path(), "5:cpu:/job\n4:memory:/old/task\n"), Some(3000));
        assert_eq!(cgroup_limit(root.path(), "0::/\n"), None);
    }
}
