//! What a user names as a store: a folder or a bucket. Beside its levels it holds *notes*, which are short texts.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fifteen_machine::{Blobs, Error, system};
use tempfile::TempDir;

use crate::bucket::{Bucket, is_bucket};
use crate::error::StoreError;
use crate::folder::{Folder, unless_missing};

/// The name of the note that says whose store a place is.
pub const LABEL: &str = "store.txt";

/// No note of ours is near this long.
const MOST_NOTE_BYTES: u64 = 64 << 10;

const TRIAL_PREFIX: &str = ".fifteen-speed-";

#[derive(Clone)]
pub enum Place {
    Folder(PathBuf),
    Bucket(Bucket),
}

impl Place {
    /// Names a place. Nothing is touched yet, and a folder need not exist.
    pub fn at(name: &Path) -> Result<Self, StoreError> {
        Ok(if is_bucket(name) { Self::Bucket(Bucket::at(name)?) } else { Self::Folder(name.to_owned()) })
    }

    /// The path or the URL.
    pub fn name(&self) -> &Path {
        match self {
            Self::Folder(folder) => folder,
            Self::Bucket(bucket) => bucket.url(),
        }
    }

    pub fn blobs(&self) -> Arc<dyn Blobs> {
        match self {
            Self::Folder(folder) => Arc::new(Folder::labelled(folder, LABEL)),
            Self::Bucket(bucket) => Arc::new(bucket.clone()),
        }
    }

    /// Creates the folder. A bucket must already exist.
    pub fn create(&self) -> io::Result<()> {
        if let Self::Folder(folder) = self { fs::create_dir_all(folder) } else { Ok(()) }
    }

    pub(crate) fn read_note(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        let read = |input: &mut dyn Read| {
            let mut bytes = Vec::new();
            input.take(MOST_NOTE_BYTES).read_to_end(&mut bytes).map(|_| bytes)
        };
        match self {
            Self::Folder(folder) => match File::open(folder.join(name)) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
                file => read(&mut file?).map(Some),
            },
            Self::Bucket(bucket) => bucket.download(name)?.map(|(_, mut input)| read(&mut input)).transpose(),
        }
    }

    /// Leaves a note that appears whole, and outlasts a power cut. It is new, or else `replaces` one.
    pub(crate) fn write_note(&self, name: &str, text: String, replaces: bool) -> io::Result<()> {
        match self {
            Self::Folder(folder) => {
                // The library's own temporary file is private, but workers may run as other users and must read this.
                let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
                draft.write_all(text.as_bytes())?;
                system::sync(draft.as_file())?;
                if replaces {
                    system::despite_readers(|| fs::rename(draft.path(), folder.join(name)))?;
                    draft.disable_cleanup(true);
                } else {
                    draft.persist_noclobber(folder.join(name))?;
                }
                system::sync_names(folder)
            }
            Self::Bucket(bucket) if replaces => bucket.upload(name, text.into()),
            Self::Bucket(bucket) => bucket.upload_new(name, text.into()),
        }
    }

    /// Rewrites a note whose length is fixed. In a folder that is done in place, so that it needs no room, and is
    /// not synced.
    pub(crate) fn update_note(&self, name: &str, text: String) -> io::Result<()> {
        let Self::Folder(folder) = self else { return self.write_note(name, text, true) };
        File::options().write(true).create(true).truncate(false).open(folder.join(name))?.write_all(text.as_bytes())
    }

    /// Removes a note. It is no error if there is none.
    pub(crate) fn remove_note(&self, name: &str) -> io::Result<()> {
        match self {
            Self::Folder(folder) => unless_missing(fs::remove_file(folder.join(name))).map(drop),
            Self::Bucket(bucket) => bucket.delete(std::iter::once(name.to_owned())).remove(0).map(drop),
        }
    }

    /// Makes an empty store that is as fast as this one, for an estimate to write in.
    pub fn trial(&self) -> Result<Trial, Error> {
        match self {
            Self::Folder(folder) => {
                let parent = folder.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
                let made = tempfile::Builder::new().prefix(TRIAL_PREFIX).tempdir_in(parent);
                let folder = made.map_err(|cause| Error::StoreUnwritable { folder: parent.to_owned(), cause })?;
                Ok(Trial { store: Arc::new(Folder::at(folder.path())), folder: Some(folder) })
            }
            Self::Bucket(bucket) => {
                let store = Self::Bucket(bucket.within(&format!("{TRIAL_PREFIX}{:016x}", fastrand::u64(..)))).blobs();
                store.list().map_err(StoreError::unusable(bucket.url()))?;
                Ok(Trial { store, folder: None })
            }
        }
    }
}

/// A store that goes, with its files, when it is dropped.
pub struct Trial {
    pub store: Arc<dyn Blobs>,
    folder: Option<TempDir>,
}

impl Drop for Trial {
    fn drop(&mut self) {
        if self.folder.is_none() {
            self.store.remove(&self.store.list().unwrap_or_default());
        }
    }
}
