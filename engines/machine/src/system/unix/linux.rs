//! The file systems of Linux.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{OFlags, fcntl_setfl, statfs};
use rustix::io::Errno;

/// The error of a file whose inode or extents are broken.
pub const BROKEN: Errno = Errno::UCLEAN;

/// The `statfs` types of file systems that other machines may share. FUSE does not say what is behind it, and is mostly
/// sshfs, GlusterFS, MooseFS or a bucket.
const NETWORK_TYPES: &[(&str, u32)] = &[
    ("9P", 0x0102_1997),
    ("AFS", 0x5346_414f),
    ("BeeGFS", 0x1983_0326),
    ("Ceph", 0x00c3_6400),
    ("CIFS", 0xff53_4d42),
    ("Coda", 0x7375_7245),
    ("FUSE", 0x6573_5546),
    ("GFS2", 0x0116_1970),
    ("GPFS", 0x4750_4653),
    ("kAFS", 0x6b41_4653),
    ("Lustre", 0x0bd0_0bd0),
    ("NFS", 0x6969),
    ("OCFS2", 0x7461_636f),
    ("OrangeFS", 0x2003_0528),
    ("PanFS", 0xaad7_aaea),
    ("SMB", 0x517b),
    ("SMB2", 0xfe53_4d42),
    ("StorNext", 0xbeef_dead),
    ("VirtualBox", 0x786f_4256),
    ("Weka", 0x1803_1977),
];

pub fn is_on_network(path: &Path) -> bool {
    statfs(path).is_ok_and(|system| NETWORK_TYPES.iter().any(|&(_, known)| known == system.f_type as u32))
}

/// Whether a path is on tmpfs or ramfs.
pub fn is_in_memory(path: &Path) -> bool {
    statfs(path).is_ok_and(|system| matches!(system.f_type as u32, 0x0102_1994 | 0x8584_58f6))
}

/// Has a file's transfers go past the page cache, if its file system allows. One that is not aligned may then be
/// refused as invalid, until [`use_cache`] is called.
pub fn bypass_cache(file: &File) {
    let _ = fcntl_setfl(file, OFlags::DIRECT);
}

pub fn use_cache(file: &File) -> io::Result<()> {
    Ok(fcntl_setfl(file, OFlags::empty())?)
}

/// Makes a file outlast a power cut.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// Makes sure that a name which the file gets later reaches the disk no sooner than its content.
pub fn sync_before_renaming(file: &File) -> io::Result<()> {
    file.sync_data()
}
