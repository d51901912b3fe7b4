//! Parsers for the values of the cluster's settings.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use fifteen_proto::DEFAULT_PORT;
use fifteen_shared::exchange::MAX_NAME_BYTES;

const SHORTEST_TIME: Duration = Duration::from_millis(100);
const LONGEST_TIME: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A length of time such as `90s` or `1h 30m`; a bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    interval(text)
        .ok()
        .filter(|&time| time >= SHORTEST_TIME)
        .ok_or("give a time from 100ms to 365d, such as 90s, 10m or 2h")
}

/// A limit on a wait, where `None` is no limit.
#[derive(Debug, Clone, Copy)]
pub struct Timeout(pub Option<Duration>);

pub fn timeout(text: &str) -> Result<Timeout, &'static str> {
    let time = (!text.trim().eq_ignore_ascii_case("never")).then(|| duration(text)).transpose();
    time.map(Timeout).map_err(|_| "give never, or a time from 100ms to 365d, such as 90s, 10m or 2h")
}

/// As [`duration`], from zero.
pub fn interval(text: &str) -> Result<Duration, &'static str> {
    let time = humantime::parse_duration(text).or_else(|_| humantime::parse_duration(&format!("{text}s")));
    time.ok().filter(|&time| time <= LONGEST_TIME).ok_or("give a time from 0s to 365d, such as 10m or 2h")
}

/// `HOST:PORT`, or either alone; a port alone is on loopback.
pub fn listen_address(text: &str) -> Result<SocketAddr, &'static str> {
    address(text, DEFAULT_PORT)
}

/// The same, where a host alone leaves the port open to choice.
pub fn peer_address(text: &str) -> Result<(IpAddr, Option<u16>), &'static str> {
    let address = address(text, 0)?;
    let has_port = text.parse::<u16>().is_ok() || split_port(text).1.is_some();
    Ok((address.ip(), has_port.then_some(address.port())))
}

fn address(text: &str, default_port: u16) -> Result<SocketAddr, &'static str> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let addresses = text.to_socket_addrs().or_else(|_| (text.trim_matches(['[', ']']), default_port).to_socket_addrs());
    // Of a name's addresses, the IPv4 one is likelier to be the one that workers try.
    let address = addresses.ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    address.ok_or("give HOST:PORT, such as 0.0.0.0:1515")
}

/// How other machines reach this one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Advertised {
    /// The host as a URL has it.
    pub host: String,
    /// The port that they call, where that is mapped to the one listened on.
    pub port: Option<u16>,
}

impl Advertised {
    pub fn of_host(host: String) -> Self {
        Self { host: bracketed(host), port: None }
    }
}

/// `HOST` or `HOST:PORT`.
pub fn advertised(text: &str) -> Result<Advertised, &'static str> {
    const FORM: &str = "give HOST or HOST:PORT, such as node7, 10.0.0.7:4000 or [fd00::7]:4000";
    let (host, port) = split_port(text);
    let port = port.map(|port| port.parse().ok().filter(|&port| port != 0).ok_or(FORM)).transpose()?;
    let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    let is_name = (1..=MAX_NAME_BYTES).contains(&host.len())
        && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
    if !is_name && host.parse::<Ipv6Addr>().is_err() {
        return Err(FORM);
    }
    Ok(Advertised { host: bracketed(host.to_owned()), port })
}

/// The colons of an IPv6 address come before no port.
fn split_port(text: &str) -> (&str, Option<&str>) {
    match text.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
        _ => (text, None),
    }
}

/// An IPv6 address needs brackets before a port.
pub fn bracketed(host: String) -> String {
    if host.parse::<Ipv6Addr>().is_ok() { format!("[{host}]") } else { host }
}

pub fn name(text: &str) -> Result<String, String> {
    if text.is_empty() || text.len() > MAX_NAME_BYTES || text.contains(char::is_control) {
        return Err(format!("a name is 1 to {MAX_NAME_BYTES} bytes, with no control characters"));
    }
    Ok(text.to_owned())
}

/// A store's folder, or its bucket's URL. Any other URL would pass for a relative path, and fill a local disk.
pub fn store() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| {
        let is_url = path.to_string_lossy().split_once("://").is_some_and(|(scheme, _)| !scheme.contains('/'));
        if is_url && !fifteen_storage::is_bucket(&path) {
            return Err(
                "a store is a folder or s3://BUCKET/PREFIX, and this is another URL: mount it, and give the folder",
            );
        }
        Ok(path)
    })
}

pub fn digest(text: &str) -> Result<u64, &'static str> {
    u64::from_str_radix(text, 16).map_err(|_| "give the 16 hexadecimal digits that the status shows")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_have_units_or_are_seconds() {
        assert_eq!(["90", "1.5m", "1m 30s"].map(duration), [Ok(Duration::from_secs(90)); 3]);
        assert!(["0", "-1s", "soon", "", "999999999999999999999d", "2y"].iter().all(|bad| duration(bad).is_err()));
    }

    #[test]
    fn an_address_without_a_host_is_on_loopback() {
        let addresses = ["9", ":9", "0.0.0.0", "[::1]:9"].map(|text| listen_address(text).unwrap().to_string());
        assert_eq!(addresses, ["127.0.0.1:9", "127.0.0.1:9", "0.0.0.0:1515", "[::1]:9"]);
    }

    #[test]
    fn a_peers_port_is_left_open_only_if_none_is_given() {
        let ports =
            ["0.0.0.0", "::1", "[::1]", "0", ":0", "[::1]:0", "0.0.0.0:9"].map(|text| peer_address(text).unwrap().1);
        assert_eq!(ports, [None, None, None, Some(0), Some(0), Some(0), Some(9)]);
    }

    #[test]
    fn an_advertised_host_may_have_a_port() {
        for (text, host, port) in [
            ("node_7.lab", "node_7.lab", None),
            ("10.0.0.7:4000", "10.0.0.7", Some(4000)),
            ("fd00::7", "[fd00::7]", None),
            ("[fd00::7]", "[fd00::7]", None),
            ("[fd00::7]:4000", "[fd00::7]", Some(4000)),
        ] {
            assert_eq!(advertised(text), Ok(Advertised { host: host.to_owned(), port }));
        }
        for bad in ["", ":4000", "node:", "node:0", "node:99999", "http://node", "http://node:9", "a b", "node/x"] {
            assert!(advertised(bad).is_err(), "{bad}");
        }
    }
}
