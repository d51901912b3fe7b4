//! The messages of levels that workers hold.

use fifteen_shared::holding::{Orders, Peer, StorageReport};
use fifteen_shared::{Content, FileName};

use crate::v1;

impl From<&FileName> for v1::LevelFile {
    fn from(&FileName { round, file, content }: &FileName) -> Self {
        let Content::Written { digest, attempt } = content else { return Self { round, file, ..Self::default() } };
        Self { round, file, digest, attempt }
    }
}

impl From<v1::LevelFile> for FileName {
    fn from(v1::LevelFile { round, file, digest, attempt }: v1::LevelFile) -> Self {
        Self { round, file, content: Content::Written { digest, attempt } }
    }
}

fn messages(names: &[FileName]) -> Vec<v1::LevelFile> {
    names.iter().map(Into::into).collect()
}

fn names(messages: Vec<v1::LevelFile>) -> Vec<FileName> {
    messages.into_iter().map(Into::into).collect()
}

impl From<&(Peer, Vec<FileName>)> for v1::Whereabouts {
    fn from((peer, files): &(Peer, Vec<FileName>)) -> Self {
        Self { url: peer.url.clone(), certificate: peer.certificate.clone(), files: messages(files) }
    }
}

impl From<v1::Whereabouts> for (Peer, Vec<FileName>) {
    fn from(v1::Whereabouts { url, certificate, files }: v1::Whereabouts) -> Self {
        (Peer { url, certificate }, names(files))
    }
}

impl From<&StorageReport> for v1::StorageReport {
    fn from(storage: &StorageReport) -> Self {
        let StorageReport { id, lasts, limit, free, draining, obeyed, fetched_bytes, .. } = *storage;
        let inventory = storage.inventory.as_ref().map(Into::into);
        let [adopted, unadopted, damaged] =
            [&storage.adopted, &storage.unadopted, &storage.damaged].map(|it| messages(it));
        let folder = storage.folder.clone();
        Self { id, folder, lasts, limit, free, draining, obeyed, fetched_bytes, inventory, adopted, unadopted, damaged }
    }
}

impl From<v1::StorageReport> for StorageReport {
    fn from(storage: v1::StorageReport) -> Self {
        let v1::StorageReport { id, lasts, limit, free, draining, obeyed, fetched_bytes, .. } = storage;
        let inventory = storage.inventory.map(Into::into);
        let [adopted, unadopted, damaged] = [storage.adopted, storage.unadopted, storage.damaged].map(names);
        let folder = storage.folder;
        Self { id, folder, lasts, limit, free, draining, obeyed, fetched_bytes, inventory, adopted, unadopted, damaged }
    }
}

impl From<Orders> for v1::Orders {
    fn from(Orders { wants_inventory, remove, inspect, adopt, whereabouts, drained, copied_round }: Orders) -> Self {
        let [remove, inspect, adopt] = [remove, inspect, adopt].map(|files| messages(&files));
        Self {
            wants_inventory,
            remove,
            inspect,
            adopt,
            whereabouts: whereabouts.iter().map(Into::into).collect(),
            drained,
            copied_round,
        }
    }
}

impl From<v1::Orders> for Orders {
    fn from(
        v1::Orders { wants_inventory, remove, inspect, adopt, whereabouts, drained, copied_round }: v1::Orders,
    ) -> Self {
        let [remove, inspect, adopt] = [remove, inspect, adopt].map(names);
        Self {
            wants_inventory,
            remove,
            inspect,
            adopt,
            whereabouts: whereabouts.into_iter().map(Into::into).collect(),
            drained,
            copied_round,
        }
    }
}
