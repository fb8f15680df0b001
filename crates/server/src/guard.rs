//! Decides who may ask, and tells the browser to keep every reply to itself.

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use crate::refusal::Refusal;

const MAX_ADDRESS_BYTES: usize = 60 << 10;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const REPLY_HEADERS: [(&str, &str); 6] = [
    ("cache-control", "no-store"),
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

/// The secret first segment of every path. A cookie would not do: browsers send cookies to every
/// port of a host, and so to other users' servers.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn random() -> Result<Self, getrandom::Error> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)?;
        Ok(Self(format!("{:032x}", u128::from_le_bytes(bytes))))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn opens(&self, path: &str) -> bool {
        let given = path.split('/').nth(1).unwrap_or_default();
        given.as_bytes().ct_eq(self.0.as_bytes()).into()
    }
}

/// Wraps every route, and the reply to paths that have none.
pub async fn guard(State(token): State<Token>, request: Request, next: Next) -> Response {
    let mut response = match admit(&token, &request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in REPLY_HEADERS {
        let (name, value) = (HeaderName::from_static(name), HeaderValue::from_static(value));
        response.headers_mut().insert(name, value);
    }
    response
}

fn admit(token: &Token, request: &Request) -> Result<(), Refusal> {
    let headers = request.headers();
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    if !is_loopback(host) {
        return Err(Refusal::Forbidden("the Host header must name localhost"));
    }
    let own = format!("http://{host}");
    if headers.get_all(header::ORIGIN).iter().any(|origin| origin != own.as_str()) {
        return Err(Refusal::Forbidden("requests from other origins are refused"));
    }
    let uri = request.uri();
    if !token.opens(uri.path()) {
        return Err(Refusal::Forbidden("open the whole address that `weftline view` printed"));
    }
    if uri.path().len() + uri.query().map_or(0, str::len) > MAX_ADDRESS_BYTES {
        return Err(Refusal::TooLong);
    }
    if !request.body().is_end_stream() {
        return Err(Refusal::HasBody);
    }
    Ok(())
}

/// Any port will do, since ssh may forward from another one than ours.
fn is_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|known| name.eq_ignore_ascii_case(known))
}
