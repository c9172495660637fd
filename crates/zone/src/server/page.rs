//! Serves the page's files out of the binary. They hold no data, so they need no token.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

/// Nothing comes from elsewhere, and the browser refuses to take any string for markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

macro_rules! files {
    ($($kind:literal: $($name:literal),+;)+) => {
        [$($((concat!("/page/", $name), $kind, include_str!(concat!("../../page/", $name))),)+)+]
    };
}

pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let index = ("/", "text/html; charset=utf-8", include_str!("../../page/index.html"));
    let files = files! {
        "image/svg+xml": "icon.svg";
        "text/css; charset=utf-8": "style.css";
        "text/javascript; charset=utf-8":
            "addresses.js", "api.js", "arrival.js", "chart.js", "dom.js", "format.js", "hosts.js", "listing.js",
            "main.js", "place.js", "search.js", "sign-in.js", "table.js", "tree.js", "vm.js", "vms.js";
    };
    files.into_iter().chain([index]).fold(Router::new(), |router, (path, kind, text)| {
        let headers = [
            (CONTENT_TYPE, kind),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (REFERRER_POLICY, "no-referrer"),
            (CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(async move || (headers, text)))
    })
}
