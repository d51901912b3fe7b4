//! The keys that requests are signed with, and what can be done once the service refuses them.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use async_trait::async_trait;
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;

use super::profile::Profile;

#[derive(Debug, Clone)]
pub enum Keys {
    /// A process's variables never change.
    Variables,
    /// The library renews those of an instance's role before they expire.
    Role,
    Profile(Arc<ProfileKeys>),
}

impl Keys {
    /// Looks for new keys after the refusal of a request that `began` then, and says whether there are any.
    pub fn renew(&self, began: Instant) -> bool {
        matches!(self, Self::Profile(keys) if keys.renew(began))
    }

    pub fn may_change(&self) -> bool {
        !matches!(self, Self::Variables)
    }

    /// Says that they have expired, and why there are no others.
    pub fn expiry(&self) -> String {
        match self {
            Self::Variables => "the keys in AWS_ACCESS_KEY_ID and AWS_SESSION_TOKEN have expired; set new ones to go \
                                on, or use AWS_PROFILE in their place, whose keys are renewed"
                .to_owned(),
            Self::Role => "the keys of this machine's role have expired".to_owned(),
            Self::Profile(keys) => match &keys.held().fault {
                Some(fault) => format!("the keys have expired, and {fault}"),
                None => format!("the keys have expired, and the profile {:?} has no newer ones", keys.profile.name),
            },
        }
    }
}

/// The service's refusal says when keys have expired: a file gives no time, and the two clocks may differ.
#[derive(Debug)]
pub struct ProfileKeys {
    pub profile: Profile,
    held: Mutex<Held>,
}

#[derive(Debug)]
struct Held {
    keys: Arc<AwsCredential>,
    changed: Instant,
    looked: Instant,
    /// Why the last look failed, if it did.
    fault: Option<io::Error>,
}

impl ProfileKeys {
    pub fn new(profile: Profile, keys: AwsCredential) -> Self {
        let now = Instant::now();
        Self { profile, held: Mutex::new(Held { keys: keys.into(), changed: now, looked: now, fault: None }) }
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Requests that were in flight together are refused together, and one look serves them all.
    fn renew(&self, began: Instant) -> bool {
        let mut held = self.held();
        if held.looked <= began {
            let found = self.profile.keys();
            (held.looked, held.fault) = (Instant::now(), None);
            match found {
                Ok(Some(keys)) if keys != *held.keys => (held.keys, held.changed) = (keys.into(), held.looked),
                Ok(_) => {}
                Err(fault) => held.fault = Some(fault),
            }
        }
        held.changed > began
    }
}

#[async_trait]
impl CredentialProvider for ProfileKeys {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        Ok(self.held().keys.clone())
    }
}
