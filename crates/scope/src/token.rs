//! Cuts a scope into words, quoted patterns and signs.

use std::ops::Range;

use crate::Error;

#[derive(Clone, Debug)]
pub struct Token<'a> {
    /// With its quotes. Empty at the end.
    pub text: &'a str,
    pub span: Range<usize>,
}

impl<'a> Token<'a> {
    /// As an argument, without its quotes.
    pub fn argument(&self) -> Option<&'a str> {
        match self.text {
            "" | "(" | ")" | "," => None,
            text if text.starts_with('"') => Some(&text[1..text.len() - 1]),
            text => Some(text),
        }
    }
}

pub fn tokens(text: &str) -> Result<Vec<Token<'_>>, Error> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut start = text.len() - weftline_model::without_bom(text.as_bytes()).len();
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let line = || &rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())];
        let length = match first {
            '\0' => {
                let help = "save the scope as UTF-8 text";
                return Err(Error::new(start..start + 1, "this is a NUL character", help));
            }
            '#' => line().find('\0').unwrap_or(line().len()),
            '"' => quoted(line()).ok_or_else(|| {
                Error::new(start..start + 1, "this quote is not closed", "add a `\"` on this line")
            })?,
            '(' | ')' | ',' | '!' => 1,
            _ if first.is_whitespace() => first.len_utf8(),
            _ => rest
                .find(|it: char| it.is_whitespace() || "(),#\"\0".contains(it))
                .unwrap_or(rest.len()),
        };
        if first != '#' && !first.is_whitespace() {
            tokens.push(Token { text: &rest[..length], span: start..start + length });
        }
        start += length;
    }
    let end = tokens.last().map_or(0, |token| token.span.end);
    tokens.push(Token { text: "", span: end..end });
    Ok(tokens)
}

/// The length of the quotation that begins a line.
fn quoted(line: &str) -> Option<usize> {
    let mut bytes = line.bytes().take_while(|&byte| byte != 0).enumerate().skip(1);
    loop {
        match bytes.next()? {
            (index, b'"') => return Some(index + 1),
            (_, b'\\') => drop(bytes.next()),
            _ => {}
        }
    }
}
