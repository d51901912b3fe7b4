//! From a bucket's URL and the usual `AWS_*` variables and files to the settings of its client.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::path::Path as ObjectPath;
use object_store::{Certificate, ClientConfigKey, ClientOptions, RetryConfig};

use super::keys::{Keys, ProfileKeys};
use super::profile::Profile;
use super::tries::Tries;
use super::upload::Connector;
use crate::error::StoreError;

const SCHEME: &str = "s3://";

/// Without keys the library asks a metadata address for some, so it gets that far only if this is true.
const INSTANCE_CREDENTIALS: &str = "FIFTEEN_INSTANCE_CREDENTIALS";

/// How long a connection may stand still, in either direction.
const SILENCE: Duration = Duration::from_secs(60);

const ATTEMPTS: usize = 10;

/// The settings of a profile that say where its keys are good. Each stands for the first of these variables, unless
/// one of them is set.
const FROM_PROFILE: [(&str, &[&str]); 3] = [
    ("region", &["AWS_REGION", "AWS_DEFAULT_REGION"]),
    ("endpoint_url", &["AWS_ENDPOINT_URL", "AWS_ENDPOINT"]),
    ("ca_bundle", &["AWS_CA_BUNDLE"]),
];

type Variables = BTreeMap<String, String>;

/// Whether a store is named by a bucket's URL, and not by a folder's path.
pub fn is_bucket(store: &Path) -> bool {
    store.to_string_lossy().starts_with(SCHEME)
}

pub struct Settings {
    pub builder: AmazonS3Builder,
    pub prefix: ObjectPath,
    /// Who is asked, for messages.
    pub service: String,
    pub keys: Keys,
    pub tries: Tries,
}

impl Settings {
    /// The library panics on text that cannot go in a request, so that is refused here.
    pub fn new(url: &Path, variables: impl IntoIterator<Item = (String, String)>) -> Result<Self, StoreError> {
        let (bucket, prefix) = parse(url).ok_or_else(|| StoreError::BadUrl(url.to_owned()))?;
        let trimmed = variables.into_iter().map(|(name, value)| (name, value.trim().to_owned()));
        let mut variables: Variables = trimmed.filter(|(_, value)| !value.is_empty()).collect();
        let keys = find_keys(url, &variables)?;
        let mut origins = BTreeMap::new();
        if let Keys::Profile(keys) = &keys {
            let mut entries = keys.profile.entries().map_err(StoreError::unusable(url))?;
            for (setting, names) in FROM_PROFILE {
                let is_overruled = names.iter().any(|&name| variables.contains_key(name));
                if let Some(value) = entries.remove(setting).filter(|_| !is_overruled) {
                    variables.insert(names[0].to_owned(), value);
                    origins.insert(names[0], format!("{setting} in the profile {:?}", keys.profile.name));
                }
            }
        }
        let bad = |name: &str, wanted| StoreError::BadVariable {
            name: origins.get(name).map_or(name, String::as_str).to_owned(),
            wanted,
        };

        let silence = variables.get("AWS_READ_TIMEOUT").map_or(Ok(SILENCE), |text| humantime::parse_duration(text));
        let silence = silence.map_err(|_| bad("AWS_READ_TIMEOUT", "a time such as 60s"))?;
        let mut options = ClientOptions::new().with_timeout_disabled().with_read_timeout(silence);
        let mut connector = Connector { authorities: Vec::new(), silence };
        if let Some(path) = variables.get("AWS_CA_BUNDLE") {
            let unfit = || bad("AWS_CA_BUNDLE", "a readable file of PEM certificates");
            let pem = fs::read(path).map_err(|_| unfit())?;
            let authorities = Certificate::from_pem_bundle(&pem).map_err(|_| unfit())?;
            options = authorities.into_iter().fold(options, ClientOptions::with_root_certificate);
            connector.authorities = reqwest::Certificate::from_pem_bundle(&pem).map_err(|_| unfit())?;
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

        if let Keys::Profile(keys) = &keys {
            builder = builder.with_credentials(keys.clone());
        }

        let endpoint = [Key::S3Endpoint, Key::Endpoint].iter().find_map(|key| builder.get_config_value(key));
        if endpoint.as_ref().is_some_and(|endpoint| endpoint.starts_with("http://")) {
            builder = builder.with_allow_http(true);
            // A client is refused on a machine with no certificates, unless it is told that it needs none.
            let has_keys = !matches!(keys, Keys::Role);
            builder = builder.with_config(Key::Client(ClientConfigKey::NoSystemCertificates), has_keys.to_string());
        }
        let region = builder.get_config_value(&Key::Region).unwrap_or_else(|| "us-east-1".to_owned());
        let service = endpoint.unwrap_or_else(|| format!("Amazon S3 in {region}"));

        let attempts = variables.get("AWS_MAX_ATTEMPTS").map_or(Some(ATTEMPTS), |text| text.parse().ok());
        let retries = attempts.and_then(|attempts| attempts.checked_sub(1));
        let tries = Tries::new(retries.ok_or_else(|| bad("AWS_MAX_ATTEMPTS", "a number, 1 or more"))?, silence);
        let builder = builder.with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() });
        Ok(Self {
            builder: builder.with_bucket_name(bucket).with_http_connector(connector),
            prefix,
            service,
            keys,
            tries,
        })
    }
}

/// The keys are the variables', or else the role's if that is asked for, or else the profile's.
fn find_keys(url: &Path, variables: &Variables) -> Result<Keys, StoreError> {
    let may_ask = variables.get(INSTANCE_CREDENTIALS).is_some_and(|value| ["true", "1"].contains(&&**value));
    match ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|name| variables.contains_key(name)) {
        [true, true] => return Ok(Keys::Variables),
        [false, false] if may_ask => return Ok(Keys::Role),
        [false, false] => {}
        _ => return Err(StoreError::NoCredentials(url.to_owned())),
    }
    let profile = Profile::chosen_by(variables);
    match profile.keys().map_err(StoreError::unusable(url))? {
        Some(keys) => Ok(Keys::Profile(Arc::new(ProfileKeys::new(profile, keys)))),
        None if variables.contains_key("AWS_PROFILE") => Err(StoreError::BadVariable {
            name: "AWS_PROFILE".to_owned(),
            wanted: "a profile that has keys, a credential_process, a role or a single sign-on",
        }),
        None => Err(StoreError::NoCredentials(url.to_owned())),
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
    #[cfg(unix)]
    fn a_profile_says_where_its_keys_are_good_and_the_variables_overrule_it() {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir(home.path().join(".aws")).unwrap();
        let config = "[default]\nregion = eu-west-1\ns3 =\n  region = other\n\
                      [profile Own]\nendpoint_url = http://127.0.0.1:9\n[profile odd]\nregion = far away\n\
                      [profile mute]\ncredential_process = echo secret\n\
                      [profile failing]\ncredential_process = sh -c 'echo log in >&2; exit 3'\n";
        let keys = |name| format!("[{name}]\naws_access_key_id = id\naws_secret_access_key = secret\n");
        let credentials = ["default", "Own", "odd", "spaced"].map(keys).concat() + "aws_session_token = two words\n";
        fs::write(home.path().join(".aws/config"), config).unwrap();
        fs::write(home.path().join(".aws/credentials"), credentials).unwrap();
        for (variables, expected) in [
            ("", "Amazon S3 in eu-west-1"),
            ("AWS_DEFAULT_REGION=us-west-2", "Amazon S3 in us-west-2"),
            (KEYS, "Amazon S3 in us-east-1"),
            ("AWS_PROFILE=Own", "http://127.0.0.1:9"),
            ("AWS_PROFILE=odd", r#"region in the profile "odd" must be"#),
            ("AWS_PROFILE=none", "AWS_PROFILE must be"),
            ("AWS_PROFILE=spaced", "one word"),
            ("AWS_PROFILE=mute", r#""echo" did not print JSON"#),
            ("AWS_PROFILE=failing", r#"3, and said "log in""#),
        ] {
            let found = settings("s3://b/p", &format!("HOME={},{variables}", home.path().display()));
            let found = found.map_or_else(|refusal| refusal.to_string(), |settings| settings.service);
            assert!(found.contains(expected) && !found.contains("secret"), "{variables}: {found}");
        }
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
            "AWS_READ_TIMEOUT=soon",
            "AWS_CA_BUNDLE=/no/such/file",
        ] {
            let refusal = settings("s3://b/p", &format!("{KEYS},{variable}")).err();
            assert!(matches!(refusal, Some(StoreError::BadVariable { name, .. }) if variable.starts_with(&name)));
        }
    }
}
