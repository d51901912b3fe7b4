//! From a bucket's URL and the usual `AWS_*` variables to the settings of its client.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::path::Path as ObjectPath;
use object_store::{BackoffConfig, Certificate, ClientConfigKey, ClientOptions, RetryConfig};

use crate::store::StoreError;

const SCHEME: &str = "s3://";

/// Without keys the library asks a metadata address for some, so it gets that far only if this is true.
const INSTANCE_CREDENTIALS: &str = "FIFTEEN_INSTANCE_CREDENTIALS";

/// How long an answer, or the next bytes of one, may take. The first includes the whole of an upload.
const SILENCE: Duration = Duration::from_secs(60);

/// A request is tried this often, unless this time is up first. One that met silence is tried once more.
const ATTEMPTS: usize = 10;
const RETRY_TIME: Duration = Duration::from_secs(100);
const BACKOFF: BackoffConfig =
    BackoffConfig { init_backoff: Duration::from_millis(500), max_backoff: Duration::from_secs(8), base: 2.0 };

/// Whether a store is named by a bucket's URL, and not by a folder's path.
pub fn is_bucket(store: &Path) -> bool {
    store.to_string_lossy().starts_with(SCHEME)
}

pub struct Settings {
    pub builder: AmazonS3Builder,
    pub prefix: ObjectPath,
    /// Who is asked, for messages.
    pub service: String,
}

impl Settings {
    /// The library panics on text that cannot go in a request, so that is refused here.
    pub fn new(url: &Path, variables: impl IntoIterator<Item = (String, String)>) -> Result<Self, StoreError> {
        let (bucket, prefix) = parse(url).ok_or_else(|| StoreError::BadUrl(url.to_owned()))?;
        let trimmed = variables.into_iter().map(|(name, value)| (name, value.trim().to_owned()));
        let variables: BTreeMap<_, _> = trimmed.filter(|(_, value)| !value.is_empty()).collect();
        let bad = |name: &str, wanted| StoreError::BadVariable { name: name.to_owned(), wanted };

        let mut options = ClientOptions::new().with_timeout_disabled().with_read_timeout(SILENCE);
        if let Some(path) = variables.get("AWS_CA_BUNDLE") {
            let authorities = fs::read(path).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
            let authorities = authorities.ok_or_else(|| bad("AWS_CA_BUNDLE", "a readable file of PEM certificates"))?;
            options = authorities.into_iter().fold(options, ClientOptions::with_root_certificate);
        }
        // Not every service deletes in bulk, and some call a key that has gone already an error there.
        let mut builder = AmazonS3Builder::new().with_client_options(options).with_disable_bulk_delete(true);
        for (name, value) in variables.iter().filter(|(name, _)| name.starts_with("AWS_")) {
            let Ok(key) = name.to_ascii_lowercase().parse() else { continue };
            builder = builder.with_config(key, value);
            match key {
                Key::Endpoint | Key::S3Endpoint if !is_endpoint(value) => {
                    return Err(bad(name, "a URL such as https://HOST:PORT"));
                }
                Key::Region | Key::DefaultRegion if !is_made_of(value, "-_") => {
                    return Err(bad(name, "a name such as us-east-1"));
                }
                Key::AccessKeyId | Key::Token if !value.bytes().all(|byte| byte.is_ascii_graphic()) => {
                    return Err(bad(name, "one word"));
                }
                _ => {}
            }
        }

        let keys = [Key::AccessKeyId, Key::SecretAccessKey].map(|key| builder.get_config_value(&key).is_some());
        let may_ask = variables.get(INSTANCE_CREDENTIALS).is_some_and(|value| ["true", "1"].contains(&&**value));
        let has_keys = keys == [true; 2];
        if !(has_keys || may_ask && keys == [false; 2]) {
            return Err(StoreError::NoCredentials(url.to_owned()));
        }

        let endpoint = [Key::S3Endpoint, Key::Endpoint].iter().find_map(|key| builder.get_config_value(key));
        if endpoint.as_ref().is_some_and(|endpoint| endpoint.starts_with("http://")) {
            builder = builder.with_allow_http(true);
            // A client is refused on a machine with no certificates, unless it is told that it needs none.
            builder = builder.with_config(Key::Client(ClientConfigKey::NoSystemCertificates), has_keys.to_string());
        }
        let region = builder.get_config_value(&Key::Region).unwrap_or_else(|| "us-east-1".to_owned());
        let service = endpoint.unwrap_or_else(|| format!("Amazon S3 in {region}"));

        let attempts = variables.get("AWS_MAX_ATTEMPTS").map_or(Some(ATTEMPTS), |text| text.parse().ok());
        let retries = attempts.and_then(|attempts| attempts.checked_sub(1));
        let max_retries = retries.ok_or_else(|| bad("AWS_MAX_ATTEMPTS", "a number, 1 or more"))?;
        let retry = RetryConfig { backoff: BACKOFF, max_retries, retry_timeout: RETRY_TIME };
        Ok(Self { builder: builder.with_bucket_name(bucket).with_retry(retry), prefix, service })
    }
}

fn parse(url: &Path) -> Option<(&str, ObjectPath)> {
    let rest = url.to_str()?.strip_prefix(SCHEME)?;
    let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
    let is_name = bucket.starts_with(|first: char| first.is_ascii_alphanumeric()) && is_made_of(bucket, "-._");
    is_name.then_some(bucket).zip(ObjectPath::parse(prefix).ok())
}

fn is_made_of(text: &str, signs: &str) -> bool {
    text.chars().all(|sign| sign.is_ascii_alphanumeric() || signs.contains(sign))
}

fn is_endpoint(text: &str) -> bool {
    let rest = text.strip_prefix("http://").or_else(|| text.strip_prefix("https://"));
    rest.is_some_and(|rest| !rest.starts_with('/') && is_made_of(rest, "-._~:/[]")) && reqwest::Url::parse(text).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: &str = "AWS_ACCESS_KEY_ID=id,AWS_SECRET_ACCESS_KEY=secret";

    fn settings(url: &str, variables: &str) -> Result<Settings, StoreError> {
        let pairs = variables.split(',').filter_map(|pair| pair.split_once('='));
        Settings::new(Path::new(url), pairs.map(|(name, value)| (name.to_owned(), value.to_owned())))
    }

    #[test]
    fn credentials_are_both_keys_or_else_asked_for_by_name() {
        for variables in [
            "",
            "AWS_ACCESS_KEY_ID=id",
            "AWS_ACCESS_KEY_ID=,AWS_SECRET_ACCESS_KEY=",
            "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=/role",
            "FIFTEEN_INSTANCE_CREDENTIALS=false",
            "FIFTEEN_INSTANCE_CREDENTIALS=true,AWS_SECRET_ACCESS_KEY=secret",
        ] {
            assert!(matches!(settings("s3://b/p", variables), Err(StoreError::NoCredentials(_))), "{variables}");
        }
        assert!(
            settings("s3://b/p", KEYS).is_ok() && settings("s3://b/p", "FIFTEEN_INSTANCE_CREDENTIALS=true").is_ok()
        );
    }

    #[test]
    fn a_url_is_a_bucket_and_any_prefix() {
        let prefix = |url| settings(url, KEYS).map(|settings| settings.prefix.to_string()).ok();
        assert_eq!(["s3://b", "s3://b/", "s3://b.c/d/e/"].map(|url| prefix(url).unwrap()), ["", "", "d/e"]);
        for url in ["s3://", "s3:///p", "s3://../p", "s3://a b/p", "s3://host:9000/b", "s3://b/p//q", "s3://b/../p"] {
            assert_eq!(prefix(url), None, "{url}");
        }
    }

    #[test]
    fn a_variable_that_cannot_go_in_a_request_is_named() {
        for variable in [
            "AWS_ENDPOINT_URL=localhost:9000",
            "AWS_ENDPOINT_URL_S3=http://localhost:99999",
            "AWS_ENDPOINT=http://local host",
            "AWS_REGION=us east",
            "AWS_SESSION_TOKEN=two\nlines",
            "AWS_MAX_ATTEMPTS=0",
            "AWS_CA_BUNDLE=/no/such/file",
        ] {
            let refusal = settings("s3://b/p", &format!("{KEYS},{variable}")).err();
            assert!(matches!(refusal, Some(StoreError::BadVariable { name, .. }) if variable.starts_with(&name)));
        }
    }
}
