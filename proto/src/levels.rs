//! The messages of levels that workers hold.

use fifteen_shared::holding::{Holding, Orders, Peer};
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

impl From<&Holding> for v1::Holding {
    fn from(holding: &Holding) -> Self {
        let Holding { id, lasts, limit, free, draining, obeyed, fetched_bytes, .. } = *holding;
        let inventory = holding.inventory.as_ref().map(Into::into);
        let (adopted, damaged) = (messages(&holding.adopted), messages(&holding.damaged));
        Self { id, lasts, limit, free, draining, obeyed, fetched_bytes, inventory, adopted, damaged }
    }
}

impl From<v1::Holding> for Holding {
    fn from(holding: v1::Holding) -> Self {
        let v1::Holding { id, lasts, limit, free, draining, obeyed, fetched_bytes, .. } = holding;
        let inventory = holding.inventory.map(Into::into);
        let (adopted, damaged) = (names(holding.adopted), names(holding.damaged));
        Self { id, lasts, limit, free, draining, obeyed, fetched_bytes, inventory, adopted, damaged }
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
