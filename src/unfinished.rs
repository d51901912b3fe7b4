//! The ledger that a count keeps in the cache when it is given none, so that the same command resumes it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fifteen_ledger::{Error, Ledger, Owner, Settings, Time};
use fifteen_machine::cache::Cache;
use fifteen_shared::Plan;
use tracing::{info, warn};

const LEDGER_NAME: &str = "ledger.sqlite";

pub struct Unfinished {
    /// The folder of one count's ledger, or the reason why it has none.
    folder: Result<PathBuf, String>,
    /// How many folders above it were made for it.
    new_parents: usize,
}

impl Unfinished {
    /// Opens the count's ledger. Nothing is written until it is claimed, so a short count pays for no sync.
    pub fn open(cache: &Cache, plan: Arc<dyn Plan>, settings: Settings, now: Time) -> (Self, Ledger) {
        let missing = |parent: PathBuf| parent.ancestors().take_while(|it| !it.exists()).count();
        let new_parents = cache.unfinished().map_or(0, missing);
        match open_in(cache, &plan, settings, now) {
            Ok((folder, ledger)) => {
                if ledger.has_begun() {
                    info!("this count was left unfinished; to start it again instead, delete {}", folder.display());
                }
                (Self { folder: Ok(folder), new_parents }, ledger)
            }
            Err(reason) => (Self { folder: Err(reason), new_parents }, Ledger::in_memory(plan, settings, now)),
        }
    }

    pub fn folder(&self) -> Result<&Path, &str> {
        self.folder.as_deref().map_err(|reason| &**reason)
    }

    /// Goes on without the folder, which cannot be written.
    pub fn abandon(&mut self, ledger: &mut Ledger, cause: impl ToString) {
        ledger.close_file();
        self.folder = Err(cause.to_string());
    }

    /// Removes the folder, unless it has work that a later run could use.
    pub fn tidy(self, mut ledger: Ledger) {
        let Some(folder) = self.folder.ok().filter(|_| ledger.is_complete() || !ledger.has_begun()) else { return };
        ledger.close_file();
        fs::remove_dir_all(&folder).unwrap_or_else(|cause| warn!("cannot remove {}: {cause}", folder.display()));
        if !ledger.has_begun() {
            // A count that was refused leaves nothing. A folder that another process has filled cannot be removed.
            _ = folder.ancestors().skip(1).take(self.new_parents).try_for_each(fs::remove_dir);
        }
    }
}

fn open_in(cache: &Cache, plan: &Arc<dyn Plan>, settings: Settings, now: Time) -> Result<(PathBuf, Ledger), String> {
    let (job, shard) = (plan.job(), settings.shard);
    let depth = job.depth().map_or("all".to_owned(), |depth| depth.to_string());
    let (board, metric, part) = (job.board(), job.metric(), format!("{}of{}", shard.index(), shard.count()));
    let name = format!("count-{board}-{metric}-{depth}-{part}-{:016x}", plan.fingerprint());
    let open = || {
        let folder = cache.make_unfinished(&name).ok_or("there is no cache")?;
        let folder = folder.map_err(|cause| format!("the cache cannot be used ({cause})"))?;
        let ledger = Ledger::examine(&folder.join(LEDGER_NAME), plan.clone(), settings, &Owner::this_process(), now);
        Ok::<_, String>((folder, ledger))
    };
    let (folder, ledger) = match open()? {
        (folder, Err(error @ (Error::Damaged { .. } | Error::Foreign { .. }))) => {
            warn!("the unfinished count in {} cannot be resumed, so it starts again", folder.display());
            fs::remove_dir_all(folder).map_err(|_| error.to_string()).and_then(|()| open())?
        }
        opened => opened,
    };
    ledger.map(|ledger| (folder, ledger)).map_err(|error| error.to_string())
}
