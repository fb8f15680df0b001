//! Splits a line of IR into tokens, and lists of tokens into their parts.

/// The tokens of a line. A name keeps its sigil and its quotes.
pub fn of(line: &str) -> Vec<&str> {
    let (bytes, mut at, mut tokens) = (line.as_bytes(), 0, Vec::new());
    let is_word =
        |byte: u8| byte.is_ascii_alphanumeric() || b"_.$-+%@!#".contains(&byte) || byte > 127;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        match byte {
            b';' => break,
            b' ' | b'\t' | b'\r' | b'\n' => at += 1,
            _ if is_word(byte) || byte == b'"' => {
                at += bytes[at..].iter().take_while(|it| is_word(**it)).count();
                if bytes.get(at) == Some(&b'"') {
                    at = line[at + 1..].find('"').map_or(line.len(), |end| at + end + 2);
                }
                tokens.push(&line[start..at]);
            }
            _ => {
                at += 1;
                tokens.push(&line[start..at]);
            }
        }
    }
    tokens
}

/// 1 for a bracket that opens, and -1 for one that closes.
pub fn nesting(token: &str) -> i32 {
    match token {
        "(" | "[" | "{" | "<" => 1,
        ")" | "]" | "}" | ">" => -1,
        _ => 0,
    }
}

/// The parts between the commas that are in no brackets.
pub fn parts<'a, 'b>(tokens: &'b [&'a str]) -> impl Iterator<Item = &'b [&'a str]> {
    let mut depth = 0;
    let parts = tokens.split(move |token| {
        depth += nesting(token);
        depth == 0 && *token == ","
    });
    parts.filter(|part| !part.is_empty())
}

/// For tokens that begin with a bracket: what is within it, and what follows.
pub fn enclosed<'a, 'b>(tokens: &'b [&'a str]) -> Option<(&'b [&'a str], &'b [&'a str])> {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += nesting(token);
        depth <= 0
    })?;
    Some((tokens.get(1..end)?, &tokens[end + 1..]))
}

/// For tokens that end with a bracket: what is before it, and what is within.
pub fn last_enclosed<'a, 'b>(tokens: &'b [&'a str]) -> Option<(&'b [&'a str], &'b [&'a str])> {
    let mut depth = 0;
    let start = tokens.iter().rposition(|token| {
        depth -= nesting(token);
        depth <= 0
    })?;
    Some((&tokens[..start], tokens.get(start + 1..tokens.len() - 1)?))
}

/// A name without its sigil and its quotes.
pub fn bare(token: &str) -> &str {
    token.strip_prefix(['%', '@']).unwrap_or(token).trim_matches('"')
}

/// The text of a quoted string, in which a backslash comes before two hexadecimal digits.
pub fn unquoted(token: &str) -> String {
    let (mut rest, mut bytes) = (token.trim_matches('"'), Vec::new());
    while let Some((before, after)) = rest.split_once('\\') {
        let code = after.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(before.bytes().chain([code.unwrap_or(b'\\')]));
        rest = if code.is_some() { &after[2..] } else { after.strip_prefix('\\').unwrap_or(after) };
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The number in `!12`.
pub fn reference(token: &str) -> Option<u32> {
    token.strip_prefix('!')?.parse().ok()
}

/// The number after `!dbg`.
pub fn debug_reference(tokens: &[&str]) -> Option<u32> {
    tokens.windows(2).rfind(|pair| pair[0] == "!dbg").and_then(|pair| reference(pair[1]))
}
