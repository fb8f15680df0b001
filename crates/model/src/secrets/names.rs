//! Tells by the name of an option, a variable, a parameter or a header whether its value is secret.

use std::ops::Range;

use super::is_scheme;

/// A word that ends in one of these always names a secret, as `PGPASSWORD` does.
const CERTAIN: &str = "password passwords passwd passphrase passcode secret secrets authorization \
    cookie";
/// These may name other things too.
const LIKELY: &str = "key token pass pw pwd auth pat sig signature creds credential credentials jwt \
    bearer";
/// Before one of those, these leave no doubt, as in `--api-key` and `SSHPASS`.
const SECRET_KINDS: &str = "access account admin api app auth aws azure bearer client db deploy \
    encryption gh github gitlab hf hmac id license licence master mysql oauth openai private proxy \
    refresh root sas secret security session shared signing ssh store user wandb";
/// Before one of those, these say that it is no secret, as in `--sort-key`.
const PLAIN_KINDS: &str = "bos cache cls column eos first foreign group hash index input join label \
    last mask max min multi n num output pad partition per primary public second sep shard single \
    sort start stop text two unk";
/// A name that ends in one of these only describes a secret, as `--password-file` does.
const DESCRIPTIONS: &str = "bits bytes count dir env fd file format len length limit method mode name \
    path prompt size sock stdin timeout type url";
/// An option that begins with one of these takes no value.
const SWITCHES: &str = "ask disable enable no prompt skip without";
/// No name is longer.
const MAX_NAME: usize = 100;

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The words of `--api-key`, `API_KEY` or `apiKey`, in lower case.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in name.chars() {
        if previous.is_ascii_lowercase() && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

pub fn is_switch(option: &str) -> bool {
    words(option).first().is_some_and(|first| is_in(SWITCHES, first))
}

/// Whether this value, given to this name, is a secret.
pub fn takes_secret(name: &str, value: &str) -> bool {
    let words = words(name);
    if matches!(name, "PWD" | "OLDPWD") || words.last().is_none_or(|it| is_in(DESCRIPTIONS, it)) {
        return false;
    }
    let is_variable = !name.contains(|letter: char| letter.is_ascii_lowercase());
    words.iter().enumerate().any(|(at, word)| {
        if CERTAIN.split(' ').any(|certain| word.ends_with(certain)) {
            return true;
        }
        let before = at.checked_sub(1).map_or("", |before| &words[before]);
        let is_last = at + 1 == words.len();
        LIKELY.split(' ').any(|likely| {
            let singular = word.strip_suffix(likely);
            let Some(joined) = singular.or_else(|| word.strip_suffix('s')?.strip_suffix(likely))
            else {
                return false;
            };
            let kind = if joined.is_empty() { before } else { joined };
            if is_in(SECRET_KINDS, kind) {
                return !is_file(value) && (is_last || !is_small(value));
            }
            let is_word = singular == Some("") || (singular.is_some() && likely == "token");
            let is_plain = match (is_last, is_variable) {
                (true, true) => false,
                (true, false) => likely != "token" && is_small(value),
                (false, true) => is_small(value),
                (false, false) => true,
            };
            is_word && !is_plain && !is_in(PLAIN_KINDS, kind) && !is_file(value)
        })
    })
}

/// A truth value, a small number, or a key of `sort` such as `2,3n`.
fn is_small(value: &str) -> bool {
    let is_field = |field: &str| field.trim_end_matches(|it| "bdfghiMnRrV".contains(it)).len() <= 3;
    let is_sort_key = value.len() <= 16
        && value.starts_with(|first: char| first.is_ascii_digit())
        && value.chars().all(|it| it.is_ascii_digit() || ".,bdfghiMnRrV".contains(it))
        && value.split(['.', ',']).all(is_field);
    is_sort_key || is_in("true false yes no on off none True False None", value)
}

fn is_file(value: &str) -> bool {
    ["./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || [".pem", ".key", ".crt", ".json", ".txt"].iter().any(|end| value.ends_with(end))
}

/// The secret values in `NAME=VALUE`, `Name: value`, `"name": "value"` and a URL's query.
pub fn assigned_secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut searched = 0;
    text.match_indices(['=', ':']).filter_map(move |(at, sign)| {
        let value = (at >= searched).then(|| secret_after(text, at, sign))??;
        searched = value.end;
        Some(value)
    })
}

fn secret_after(text: &str, at: usize, sign: &str) -> Option<Range<usize>> {
    let is_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let before = text[..at].trim_end_matches(' ').trim_end_matches(['"', '\'', '\\']);
    let length = before.bytes().rev().take(MAX_NAME).take_while(is_of_name).count();
    let (before, name) = before.split_at(before.len() - length);
    let after = &text[at + 1..];
    // Such as `secret://`, `token::parse` and `/keys/secret:/mnt`.
    if sign == ":" && (after.starts_with([':', '/']) || before.ends_with('/')) {
        return None;
    }
    // This spares most names the search for their value's end.
    takes_secret(name, "").then_some(())?;
    let mut value = after.trim_start_matches(' ');
    let quote = value.chars().next().filter(|first| matches!(first, '"' | '\''));
    let end = quote.filter(|_| !before.is_empty());
    value = &value[end.map_or(0, char::len_utf8)..];
    let word = value.bytes().take_while(u8::is_ascii_alphabetic).count();
    if let Some(rest) = value[word..].strip_prefix(' ').filter(|_| is_scheme(&value[..word])) {
        value = rest;
    }
    let end = end.or(before.ends_with(['?', '&']).then_some('&'));
    let end = end.or((sign == "=" && before.ends_with(' ')).then_some(' '));
    let mut ends = end.into_iter().flat_map(|end| value.match_indices(end)).map(|(at, _)| at);
    let length = ends.find(|&at| !value[..at].ends_with('\\')).unwrap_or(value.len());
    let start = text.len() - value.len();
    let value = &value[..length];
    // Such as `auth:8080`, and a scheme whose credentials are the next word.
    let is_plain = sign == ":" && (value.parse::<u16>().is_ok() || is_scheme(value));
    (!is_plain && takes_secret(name, value)).then_some(start..start + length)
}
