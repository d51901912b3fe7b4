use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::time::Instant;

use super::*;
use crate::LockFile;

#[test]
fn a_private_file_is_new_and_hidden_from_other_users() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("secret");
    create_private(&path).unwrap().write_all(b"sesame").unwrap();
    assert!(!is_exposed(&path) && fs::read(&path).unwrap() == b"sesame");
    assert_eq!(create_private(&path).unwrap_err().kind(), ErrorKind::AlreadyExists);
}

#[test]
fn a_file_is_synced_and_renamed_over_another() {
    let folder = tempfile::tempdir().unwrap();
    let [draft, path] = ["draft", "note"].map(|name| folder.path().join(name));
    fs::write(&path, "old").unwrap();
    let mut file = File::create_new(&draft).unwrap();
    file.write_all(b"new").and_then(|()| sync_before_renaming(&file)).unwrap();
    assert!(has_name(&file, &draft).unwrap() && !has_name(&file, &path).unwrap());
    despite_readers(|| fs::rename(&draft, &path)).and_then(|()| sync_names(folder.path())).unwrap();
    assert!(has_name(&file, &path).unwrap() && !has_name(&file, &draft).unwrap());
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(sync_names(&draft).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
#[cfg(windows)]
fn a_removal_waits_for_a_scanner_to_close_the_file() {
    use std::os::windows::fs::OpenOptionsExt;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scanned");
    let mut scanner = Some(File::options().write(true).create_new(true).share_mode(0).open(&path).unwrap());
    despite_readers(|| fs::remove_file(&path).inspect_err(|_| scanner = None)).unwrap();
    assert!(scanner.is_none() && !path.exists());
}

#[test]
fn a_lock_shuts_out_a_second_holder_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lock");
    for _ in 0..2 {
        let _held = LockFile::acquire(&path, || false).unwrap();
        assert!(matches!(LockFile::acquire(&path, || false), Err(TryLockError::WouldBlock)));
    }
    assert!(!path.exists());
}

#[test]
fn the_machine_describes_itself() {
    let folder = tempfile::tempdir().unwrap();
    let real = real_path(folder.path()).unwrap();
    assert!(real.is_absolute() && !real.to_string_lossy().starts_with(r"\\?\"));
    assert_eq!(device(&real).unwrap(), device(folder.path()).unwrap());
    assert!(free_bytes(&real).unwrap() > 0 && !host_name().is_empty());
    let (before, started) = (cpu_time(), Instant::now());
    while cpu_time() == before {
        assert!(started.elapsed().as_secs() < 60, "the CPU clock stands still");
    }
}
