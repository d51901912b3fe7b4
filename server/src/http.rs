//! The status over plain HTTP.

use std::sync::LazyLock;

use axum::extract::State;
use axum::http::{HeaderName, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};

use crate::ledger_thread::LedgerHandle;
use crate::metrics;

/// The page may load nothing but the status, and its link, which holds a key, is passed to nobody.
const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:",
    ),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

static PAGE: LazyLock<String> = LazyLock::new(|| {
    include_str!("page/page.html")
        .replace("/*STYLE*/", include_str!("page/page.css"))
        .replace("/*SCRIPT*/", include_str!("page/page.js"))
});

pub fn routes(handle: LedgerHandle) -> Router {
    Router::new()
        .route("/", get(async || (HEADERS, Html(PAGE.as_str()))))
        .route("/status.json", get(status))
        .route("/metrics", get(metrics))
        .with_state(handle)
}

async fn status(State(handle): State<LedgerHandle>) -> Response {
    (HEADERS, Json(&*handle.status())).into_response()
}

async fn metrics(State(handle): State<LedgerHandle>) -> Response {
    (HEADERS, [(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics::render(handle.status())).into_response()
}
