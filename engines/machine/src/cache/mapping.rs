//! Mapping a table's file, and the end of a process whose file is cut short under it.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::sync::Once;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::Mmap;

pub(super) fn map(file: &File) -> io::Result<Mmap> {
    static HANDLER: Once = Once::new();
    // SAFETY: the handler makes only calls that are safe in one.
    HANDLER.call_once(|| _ = unsafe { libc::signal(libc::SIGBUS, on_bus_error as *const () as libc::sighandler_t) });
    // SAFETY: this program only ever replaces a table's file by a rename. If another changes it, the content is
    // still only read as integers, with bounds checks, and no result counts until it has been hashed again.
    let map = unsafe { Mmap::map(file)? };
    // The file is read in order now, or it would be read at random later.
    #[cfg(target_os = "linux")]
    for advice in [memmap2::Advice::HugePage, memmap2::Advice::PopulateRead] {
        let _ = map.advise(advice);
    }
    Ok(map)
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
