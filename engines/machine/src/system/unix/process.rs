//! This process, its limits and its memory.
#![allow(unsafe_code)]

use std::io;
use std::process::Child;
use std::sync::Once;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use memmap2::{MmapMut, UncheckedAdvice};
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};

/// Each connection takes a file descriptor, and the usual limit is 1,024. macOS may refuse more than its `OPEN_MAX`.
const WANTED_DESCRIPTORS: u64 = if cfg!(target_os = "macos") { 10_240 } else { 16_384 };

/// Fits the process to its system. It is called before any other thread starts.
pub fn prepare() {
    // glibc reserves 64 MiB of addresses for each thread's arena. Under a limit, this keeps them to an eighth of it.
    #[cfg(target_env = "gnu")]
    if let Some(space) = address_space() {
        // SAFETY: the call takes no pointer.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1 + (space >> 29).min(1024) as i32) };
    }
    // macOS starts a process with only 256 descriptors. After a refusal, the call that lacks one will say so.
    if cfg!(target_os = "macos") {
        let _ = allow_many_files();
    }
}

/// Raises the limit on open files and connections, as far as the hard limit allows.
pub fn allow_many_files() -> io::Result<()> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < WANTED_DESCRIPTORS) {
        let raised = maximum.unwrap_or(WANTED_DESCRIPTORS).min(WANTED_DESCRIPTORS);
        setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum })?;
    }
    Ok(())
}

/// What `ulimit -v` and `ulimit -d` let this process map, if either is set.
pub fn address_space() -> Option<u64> {
    [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min()
}

/// The CPU time that this process has used.
pub fn cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// A way to end a child while another thread waits for it.
pub fn killer(child: &Child) -> io::Result<impl FnOnce() + use<>> {
    let pid = Pid::from_child(child);
    Ok(move || _ = kill_process(pid, Signal::KILL))
}

/// Gives the memory of these bytes back, after which they may read as zeros. `start` is a multiple of the page size.
pub(crate) fn release(map: &mut MmapMut, start: usize, length: usize) {
    // SAFETY: the exclusive borrow means that nothing refers to the bytes that change.
    let _ = unsafe { map.unchecked_advise_range(UncheckedAdvice::DontNeed, start, length) };
}

/// Has the process end with an error line if a mapped table is cut short under it.
pub(crate) fn guard_mappings() {
    static HANDLER: Once = Once::new();
    // SAFETY: the handler makes only calls that are safe in one.
    HANDLER.call_once(|| _ = unsafe { libc::signal(libc::SIGBUS, on_bus_error as *const () as libc::sighandler_t) });
}

/// The read that faulted cannot go on, and without this the process would die with no word.
extern "C" fn on_bus_error(_: libc::c_int) {
    const MESSAGE: &str = "error: a table's file in the cache was cut short, or could not be read, while it was in use \
        (SIGBUS): run the command again, which rebuilds a damaged table\n";
    static IS_ENDING: AtomicBool = AtomicBool::new(false);
    // Any other thread returns and faults again, until the first has ended the process.
    if !IS_ENDING.swap(true, Relaxed) {
        // SAFETY: both calls are async-signal-safe, and the message is as long as is said.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1)
        }
    }
}
