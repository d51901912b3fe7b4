//! Files, and the volumes that hold them.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{self, Path, PathBuf};
use std::time::Duration;
use std::{io, ptr, thread};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_CANT_RESOLVE_FILENAME, ERROR_CRC, ERROR_DATA_CHECKSUM_ERROR, ERROR_FILE_CORRUPT,
    ERROR_INVALID_FUNCTION, ERROR_INVALID_PARAMETER, ERROR_IO_DEVICE, ERROR_NOT_SUPPORTED, ERROR_READ_FAULT,
    ERROR_SECTOR_NOT_FOUND, ERROR_SHARING_VIOLATION, WIN32_ERROR,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_FLAG_BACKUP_SEMANTICS, GetDiskFreeSpaceExW, GetDriveTypeW,
    GetFileInformationByHandle, GetVolumePathNameW,
};
use windows_sys::Win32::System::WindowsProgramming::DRIVE_REMOTE;

use super::{succeeded, wide};

/// The errors of a call that another program's hold on a file has hindered.
const IN_USE: [WIN32_ERROR; 2] = [ERROR_SHARING_VIOLATION, ERROR_ACCESS_DENIED];

/// The pauses before a refused call is made again, in milliseconds. They come to about two seconds.
const PAUSES: [u64; 6] = [1, 10, 50, 200, 600, 1200];

fn is_one_of(error: &io::Error, codes: &[WIN32_ERROR]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&(code as WIN32_ERROR)))
}

/// The absolute path, with its links followed, and as people write it: with no `\\?\` unless it needs one.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

fn facts(file: &File) -> io::Result<BY_HANDLE_FILE_INFORMATION> {
    let mut facts = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the call writes only that structure.
    succeeded(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut facts) }).map(|()| facts)
}

fn facts_at(path: &Path) -> io::Result<BY_HANDLE_FILE_INFORMATION> {
    // Only with this flag can a folder be opened.
    facts(&File::options().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?)
}

/// A number that tells the volume which holds a path from any other that is mounted.
pub fn device(path: &Path) -> io::Result<u64> {
    Ok(facts_at(path)?.dwVolumeSerialNumber.into())
}

/// Whether an open file still has this name.
pub(crate) fn has_name(file: &File, path: &Path) -> io::Result<bool> {
    let number = |facts: BY_HANDLE_FILE_INFORMATION| (facts.nFileIndexHigh, facts.nFileIndexLow);
    let opened = number(facts(file)?);
    Ok(facts_at(path).is_ok_and(|named| number(named) == opened))
}

pub(crate) fn free_bytes(folder: &Path) -> io::Result<u64> {
    // The name of a share must end in a backslash.
    let (folder, mut free) = (wide(path::absolute(folder)?.join("")), 0);
    // SAFETY: the name ends in a zero, and the call writes only the one figure that it is given a place for.
    succeeded(unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), &mut free, ptr::null_mut(), ptr::null_mut()) })?;
    Ok(free)
}

pub(crate) fn is_on_network(path: &Path) -> bool {
    // A relative path would be taken for one on the boot volume.
    let Ok(path) = path::absolute(path).map(wide) else { return false };
    let mut volume = vec![0; path.len() + 260];
    // SAFETY: both names end in a zero, and the first call is told how much room the second name has.
    unsafe {
        GetVolumePathNameW(path.as_ptr(), volume.as_mut_ptr(), volume.len() as u32) != 0
            && GetDriveTypeW(volume.as_ptr()) == DRIVE_REMOTE
    }
}

/// Windows has no tmpfs. The memory of a RAM disk is its driver's, and counts against no process.
pub(crate) fn is_in_memory(_path: &Path) -> bool {
    false
}

/// Windows cannot change this for an open file, nor undo it for a transfer that is not aligned, so its cache is used.
pub fn bypass_cache(_file: &File) {}

pub fn use_cache(_file: &File) -> io::Result<()> {
    Ok(())
}

/// Makes a file outlast a power cut.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// Makes sure that a name which the file gets later reaches the disk no sooner than its content.
pub fn sync_before_renaming(file: &File) -> io::Result<()> {
    file.sync_data()
}

/// Makes the names in a folder outlast a power cut. Only a folder that is open for writing can be flushed, and some
/// shares have no way to flush one at all.
pub fn sync_names(folder: &Path) -> io::Result<()> {
    match File::options().write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(folder)?.sync_all() {
        Err(cause) if is_one_of(&cause, &[ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED, ERROR_INVALID_PARAMETER]) => {
            Ok(())
        }
        synced => synced,
    }
}

/// Makes a call that renames, removes or opens a file which another program may have open.
///
/// A virus scanner or an indexer opens each new file for a moment, and may forbid its renaming and removal meanwhile.
/// A file that has been removed may keep its name, and refuse to be opened, until its last reader has closed it.
pub fn despite_readers<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for pause in PAUSES {
        match call() {
            Err(cause) if is_one_of(&cause, &IN_USE) => thread::sleep(Duration::from_millis(pause)),
            outcome => return outcome,
        }
    }
    call()
}

/// Removes a file, which may be mapped. A process that has it mapped keeps its copy.
///
/// Windows may refuse to remove a mapped file, but will rename it. So it is first given the ending of a leftover, and
/// if it is in use it stays under that name until this is called on it again.
pub(crate) fn remove_mapped(path: &Path, leftover_ending: &str) -> io::Result<()> {
    let mut leftover = path.to_owned();
    if !path.to_string_lossy().ends_with(leftover_ending) {
        leftover.set_extension(format!("{:08x}{leftover_ending}", fastrand::u32(..)));
        despite_readers(|| fs::rename(path, &leftover))?;
    }
    fs::remove_file(leftover).or_else(|cause| if is_one_of(&cause, &IN_USE) { Ok(()) } else { Err(cause) })
}

/// Whether one file can cause this error by itself: by a bad sector, a failed checksum of the file system, a broken
/// record, or a loop of links. Any other error is the process's or the whole disk's.
pub fn is_fault_of_file(error: &io::Error) -> bool {
    is_one_of(
        error,
        &[
            ERROR_CRC,
            ERROR_SECTOR_NOT_FOUND,
            ERROR_READ_FAULT,
            ERROR_IO_DEVICE,
            ERROR_DATA_CHECKSUM_ERROR,
            ERROR_FILE_CORRUPT,
            ERROR_CANT_RESOLVE_FILENAME,
        ],
    )
}
