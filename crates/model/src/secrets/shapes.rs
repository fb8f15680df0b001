//! Secrets that are known by their own shape.

use std::ops::Range;

/// How the tokens of well-known services begin.
const PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- xoxa- xoxb- xoxp- xoxr- \
    xoxs- xapp- sk_live_ sk_test_ rk_live_ rk_test_ whsec_ sk-ant- sk-proj- AIza ya29. dop_v1_ \
    dckr_pat_ nvapi- shpat_ hvs. eyJ AGE-SECRET-KEY-";
/// The same, where ordinary words may begin so too.
const SHORT_PREFIXES: &str = "sk- hf_ npm_ pypi- gsk_ xai- r8_ SG. AKIA ASIA";
/// The addresses whose path is the secret.
const WEBHOOKS: [&str; 2] = ["hooks.slack.com/services/", "discord.com/api/webhooks/"];

pub fn secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    let key = text.find("PRIVATE KEY-----").map(|at| at + "PRIVATE KEY-----".len()..text.len());
    let pieces = text.split(char::is_whitespace);
    let in_addresses = pieces.flat_map(|piece| credentials(piece).chain(webhook(piece)));
    let runs = text.split(|it: char| !it.is_ascii_alphanumeric() && !"_-.".contains(it));
    let encoded = text.split(|it: char| !it.is_ascii_alphanumeric() && !"+/".contains(it));
    let found = in_addresses.chain(runs.filter(|it| is_token(it)));
    let found = found.chain(encoded.filter(|it| is_random(it)));
    let place = move |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        start..start + part.len()
    };
    found.map(place).chain(key)
}

/// Those in `SCHEME://USER:PASSWORD@HOST`, `https://TOKEN@HOST` and `USER:PASSWORD@HOST`.
fn credentials(piece: &str) -> impl Iterator<Item = &str> {
    let has_scheme = piece.contains("://");
    let mut scheme = "";
    piece.split("://").enumerate().filter_map(move |(index, address)| {
        let is_web =
            std::mem::replace(&mut scheme, address).trim_end_matches('s').ends_with("http");
        (index > 0 || !has_scheme).then_some(())?;
        let (login, _) = address.split_once('@')?;
        if !login.contains(':') {
            return (is_web && !login.contains(['/', '?'])).then_some(login);
        }
        // A password may hold an `@` or a `/` that nobody has escaped.
        let (login, host) = address.rsplit_once('@')?;
        let (user, password) = login.split_once(':')?;
        let is_port = password.split_once('/').is_some_and(|(it, _)| it.parse::<u16>().is_ok());
        let is_plain = !has_scheme && (password.contains('/') || host.starts_with("sha256:"));
        let user_is_token = has_scheme && (password.is_empty() || user.len() >= 20);
        (!user.contains('/') && !is_port && !is_plain).then_some(if user_is_token {
            login
        } else {
            password
        })
    })
}

fn webhook(piece: &str) -> Option<&str> {
    WEBHOOKS.iter().find_map(|start| Some(piece.split_once(start)?.1))
}

fn is_token(run: &str) -> bool {
    let rests = |list: &'static str| list.split(' ').filter_map(|start| run.strip_prefix(start));
    rests(PREFIXES).any(|rest| rest.len() >= 10)
        || rests(SHORT_PREFIXES).any(|rest| rest.split(['_', '-', '.']).any(|it| it.len() >= 16))
}

/// Whether it is long, and changes between capitals, small letters and digits as often as random
/// Base64 does. Hashes in hexadecimal, paths and names do not.
fn is_random(run: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let (bytes, has) = (run.as_bytes(), |test: fn(&u8) -> bool| run.as_bytes().iter().any(test));
    let changes = bytes.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    let is_mixed =
        has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase) && has(u8::is_ascii_digit);
    let is_path = 16 * run.matches('/').count() > run.len();
    run.len() >= 32 && is_mixed && !is_path && 2 * changes >= run.len()
}
