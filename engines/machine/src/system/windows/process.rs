//! This process, its limits and its memory.
#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::process::Child;
use std::time::Duration;

use memmap2::MmapMut;
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Console::{ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode, SetConsoleMode};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes, TerminateProcess};

/// Fits the process to its system: the older console shows escape sequences as text unless it is told to obey them.
pub fn prepare() {
    let (output, mut mode) = (io::stdout().as_raw_handle(), 0);
    // SAFETY: the first call writes one integer, and both refuse a handle that is not a console's.
    unsafe {
        if GetConsoleMode(output, &mut mode) != 0 {
            SetConsoleMode(output, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
        }
    }
}

/// A process may have millions of handles, so there is no limit to raise.
pub fn allow_many_files() -> io::Result<()> {
    Ok(())
}

/// Windows sets no limit on what a process maps.
pub fn address_space() -> Option<u64> {
    None
}

/// The CPU time that this process has used. It advances in ticks of about 16 ms.
pub fn cpu_time() -> Duration {
    let [mut started, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the call writes only those four times.
    unsafe { GetProcessTimes(GetCurrentProcess(), &mut started, &mut ended, &mut kernel, &mut user) };
    let nanoseconds = |time: FILETIME| (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)) * 100;
    Duration::from_nanos(nanoseconds(kernel)) + Duration::from_nanos(nanoseconds(user))
}

pub fn host_name() -> String {
    sysinfo::System::host_name().unwrap_or_default()
}

/// A way to end a child while another thread waits for it.
pub fn killer(child: &Child) -> io::Result<impl FnOnce() + use<>> {
    let process = child.as_handle().try_clone_to_owned()?;
    // SAFETY: the closure owns the handle, which stays valid even once the child has ended.
    Ok(move || _ = unsafe { TerminateProcess(process.as_raw_handle(), 1) })
}

/// Part of a mapping cannot be given back, so its memory is kept until the whole is dropped.
pub(crate) fn release(_map: &mut MmapMut, _start: usize, _length: usize) {}

/// Windows itself refuses to cut a file short while it is mapped.
pub(crate) fn guard_mappings() {}
