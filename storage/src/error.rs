//! Why a folder or a bucket cannot be a sweep's store.

use std::io;
use std::path::{Path, PathBuf};

use fifteen_machine::Error;
use fifteen_shared::{Board, ByteSize};

/// The version of the stores that this build labels. A store has level files of its own version and earlier ones.
pub const VERSION: u32 = 3;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use {folder} as a store ({cause})")]
    Unusable { folder: PathBuf, cause: io::Error },
    #[error("{0} is not of the form s3://BUCKET/PREFIX")]
    BadUrl(PathBuf),
    #[error("there are no credentials for {0}")]
    NoCredentials(PathBuf),
    #[error("{name} must be {wanted}")]
    BadVariable { name: String, wanted: &'static str },
    #[error("a ledger is a file, and cannot lie in the bucket {0}")]
    NoLedger(PathBuf),
    #[error(
        "the store {0} is of version {1}, and this build reads up to version {VERSION}: use the build that wrote it"
    )]
    OtherVersion(PathBuf, String),
    #[error("the store {folder} holds another {stored}, not {wanted}")]
    OtherJob { folder: PathBuf, stored: String, wanted: String },
    #[error("the store {0} has a store.txt that is damaged, or not fifteen's")]
    DamagedLabel(PathBuf),
    #[error("{0} has levels but no store.txt")]
    NoLabel(PathBuf),
    #[error("the store {0} belongs to another ledger")]
    OtherLedger(PathBuf),
    #[error("{0} is not this ledger's store")]
    NotTheLedgers(PathBuf),
    #[error("{0} is not this sweep's store")]
    NotTheServers(PathBuf),
    #[error("the {board} sweep needs about {needed} of disk, and {folder} has room for {room}")]
    TooSmall {
        folder: PathBuf,
        board: Board,
        needed: ByteSize,
        room: ByteSize,
        deepest: Option<u32>,
        fits_compressed: bool,
    },
}

impl StoreError {
    pub fn unusable(folder: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Unusable { folder: folder.to_owned(), cause }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::bad_input(error)
    }
}
