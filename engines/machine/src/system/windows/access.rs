//! Whose a file is, and who else may use it. Windows keeps that in an access list, which is handled here as its text, SDDL.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fs::{self, File, Metadata};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::{env, io, ptr, slice};

use windows_sys::Win32::Foundation::{GENERIC_WRITE, INVALID_HANDLE_VALUE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW, ConvertSidToStringSidW,
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetNamedSecurityInfoW, SDDL_REVISION_1, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{CREATE_NEW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_SHARE_DELETE};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::{succeeded, wide};

/// What to do about a file that [is exposed](is_exposed).
pub const HOW_TO_HIDE: &str = "copy it into your own user folder, and delete this one";

/// The variable that names the user's own folder.
pub const HOME_VARIABLE: &str = "USERPROFILE";

/// The groups that every user is in: Everyone, Authenticated Users, Users and Interactive.
const CROWDS: [&str; 4] = ["WD", "AU", "BU", "IU"];

/// The folder in which the user's programs keep their caches. Unlike `APPDATA`, it does not roam between machines.
pub fn caches() -> Option<PathBuf> {
    env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|path| path.is_absolute())
}

/// A name in the temporary folder, of which each user has their own.
pub fn own_temporary(name: &str) -> PathBuf {
    env::temp_dir().join(name)
}

/// Makes a folder and those above it. They inherit their access list, which in a user's own folder shuts others out.
pub fn create_guarded_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Memory that a call has allocated for its result.
struct Local<T>(*mut T);

impl<T> Drop for Local<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or came from a call that wants it freed so, and nothing uses it after this.
        unsafe { LocalFree(self.0.cast()) };
    }
}

/// The text that a call allocates.
///
/// # Safety
///
/// If `call` returns other than zero, it must have set the pointer to text that ends in a zero, for `LocalFree` to free.
unsafe fn text_from(call: impl FnOnce(&mut *mut u16) -> i32) -> io::Result<String> {
    let mut text = Local(ptr::null_mut());
    succeeded(call(&mut text.0))?;
    // SAFETY: nothing is read past the zero.
    unsafe {
        let length = (0..).take_while(|&place| *text.0.add(place) != 0).count();
        Ok(String::from_utf16_lossy(slice::from_raw_parts(text.0, length)))
    }
}

/// The security identifier of the process's user.
fn user_sid() -> io::Result<String> {
    // An identifier has at most 68 bytes, and follows the structure that points to it.
    let (mut token, mut buffer, mut used) = (ptr::null_mut(), [0usize; 16], 0);
    // SAFETY: the token is ours to close. The buffer is aligned, as long as is said, and filled before it is read.
    unsafe {
        succeeded(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let (token, bytes) = (OwnedHandle::from_raw_handle(token), size_of_val(&buffer) as u32);
        succeeded(GetTokenInformation(token.as_raw_handle(), TokenUser, buffer.as_mut_ptr().cast(), bytes, &mut used))?;
        let sid = (*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid;
        text_from(|text| ConvertSidToStringSidW(sid, text))
    }
}

/// Makes a new file that only this user can open, from its first moment.
pub fn create_private(path: &Path) -> io::Result<File> {
    // The list inherits nothing from the folder, and its one entry allows the user everything.
    let (path, list) = (wide(path), wide(format!("D:P(A;;FA;;;{})", user_sid()?)));
    let mut descriptor = Local::<c_void>(ptr::null_mut());
    // SAFETY: both texts end in a zero, the descriptor outlives the call that reads it, and the new handle is ours.
    unsafe {
        succeeded(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            list.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            ptr::null_mut(),
        ))?;
        let security = SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: descriptor.0,
            bInheritHandle: false.into(),
        };
        let (sharing, kind) = (FILE_SHARE_DELETE, FILE_ATTRIBUTE_NORMAL);
        match CreateFileW(path.as_ptr(), GENERIC_WRITE, sharing, &security, CREATE_NEW, kind, ptr::null_mut()) {
            INVALID_HANDLE_VALUE => Err(io::Error::last_os_error()),
            handle => Ok(File::from_raw_handle(handle)),
        }
    }
}

fn access_list(path: &Path) -> Option<String> {
    let (path, mut descriptor, part) = (wide(path), Local::<c_void>(ptr::null_mut()), DACL_SECURITY_INFORMATION);
    let (no_user, no_list) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the name ends in a zero, and the descriptor is read only if the first call has made one.
    unsafe {
        let error = GetNamedSecurityInfoW(
            path.as_ptr(),
            SE_FILE_OBJECT,
            part,
            no_user,
            no_user,
            no_list,
            no_list,
            &mut descriptor.0,
        );
        let convert = |text: &mut *mut u16| {
            ConvertSecurityDescriptorToStringSecurityDescriptorW(
                descriptor.0,
                SDDL_REVISION_1,
                part,
                text,
                ptr::null_mut(),
            )
        };
        if error == 0 { text_from(convert).ok() } else { None }
    }
}

/// Whether a file's access list lets every user in. On a drive that has no such lists, such as a FAT one, it does.
pub fn is_exposed(path: &Path) -> bool {
    let admits_all =
        |entry: &str| entry.starts_with("A;") && CROWDS.iter().any(|crowd| entry.ends_with(&format!(";{crowd})")));
    path.is_file()
        && access_list(path).is_some_and(|list| list.contains("NO_ACCESS_CONTROL") || list.split('(').any(admits_all))
}

// The cache's test for a stranger's table guards against a temporary folder that all users share. Windows gives each
// user their own, so these three count every file as the user's.

pub(crate) fn user() -> u32 {
    0
}

pub(crate) fn owner(_entry: &Metadata) -> u32 {
    user()
}

pub(crate) fn anyone_can_write(_folder: &Metadata) -> bool {
    false
}
