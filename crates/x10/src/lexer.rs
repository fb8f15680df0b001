//! Cuts X10 source into tokens. Comments and spaces are what lies between them.

use logos::Logos;

use crate::SyntaxError;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
#[logos(skip(br"[ \t\r\n\x0c]+|//[^\r\n]*", allow_greedy = true))]
pub enum Class {
    #[regex(br"[a-zA-Z_$\x80-\xff][a-zA-Z0-9_$\x80-\xff]*")]
    #[regex(br"`([^`\\]|\\.)*`")]
    Identifier,
    Keyword,
    #[regex(br"\.?[0-9]", number)]
    #[regex(br#""([^"\\]|\\.)*""#)]
    #[regex(br"'([^'\\]|[\xc0-\xff][\x80-\xbf]+|\\.[0-9a-fA-F]*)'")]
    Literal,
    #[regex(br"[(){}\[\],.;:?@]|\.\.\.|=>|<:|:>|!~|&&|\|\||\+\+|--")]
    #[regex(br"([-+*/%&|^~!<>=]|<<|>>|>>>|\.\.|->|<-|-<|>-|\*\*|<>|><)=?")]
    Sign,
    #[token(b"/*", comment)]
    Comment,
    End,
}

const KEYWORDS: &str = "abstract as assert async at athome ateach atomic break case catch class \
    clocked continue def default do else extends false final finally finish for goto haszero here \
    if implements import in instanceof interface isref native new null offer offers operator \
    package private property protected public return self static struct super switch this throw \
    throws transient true try type val var void when while";

fn comment(lexer: &mut logos::Lexer<Class>) -> bool {
    let end = lexer.remainder().windows(2).position(|pair| pair == b"*/");
    end.inspect(|end| lexer.bump(end + 2)).is_some()
}

/// Takes the rest of a number. Its dot is not that of `1..n` or of `1.max(2)`.
fn number(lexer: &mut logos::Lexer<Class>) {
    let rest = lexer.remainder();
    let at = |index: usize| rest.get(index).copied().unwrap_or(b' ');
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let (mut length, is_hex) = (0, matches!(at(0), b'x' | b'X'));
    let mut may_have_dot = lexer.slice()[0] != b'.';
    loop {
        let (byte, next, after) = (at(length), at(length + 1), at(length + 2));
        let goes_on = match byte {
            b'.' if may_have_dot => match next {
                b'e' | b'E' => after.is_ascii_digit() || b"+-".contains(&after),
                b'f' | b'F' | b'd' | b'D' => !is_word(after),
                _ => next.is_ascii_digit() || !(is_word(next) || b".`".contains(&next)),
            },
            b'+' | b'-' => !is_hex && length > 0 && b"eE".contains(&at(length - 1)),
            _ => is_word(byte),
        };
        if !goes_on {
            return lexer.bump(length);
        }
        may_have_dot &= byte.is_ascii_digit() || byte == b'_';
        length += 1;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    /// Empty for a literal, whose bytes may be in any encoding.
    pub text: &'a str,
    pub start: usize,
    pub end: usize,
    pub line: u32,
    /// For an opening bracket, the index of its partner.
    pub partner: usize,
}

/// The last is a [`Class::End`]. Brackets are balanced.
pub fn tokens(source: &[u8]) -> Result<Vec<Token<'_>>, SyntaxError> {
    let keywords: rustc_hash::FxHashSet<_> = KEYWORDS.split(' ').collect();
    let mut lexer = Class::lexer(source);
    lexer.bump(source.len() - weftline_model::without_bom(source).len());
    let (mut tokens, mut open) = (Vec::<Token>::new(), Vec::new());
    let (mut line, mut counted) = (1, 0);
    loop {
        let (class, span) = match lexer.next() {
            Some(Ok(Class::Comment)) => continue,
            Some(Ok(class)) => (class, lexer.span()),
            Some(Err(())) => return Err(stray(source, lexer.span().start)),
            None => (Class::End, source.len()..source.len()),
        };
        line += (counted..span.start).filter(|&it| ends_line(source, it)).count() as u32;
        counted = span.start;
        let text = match class {
            Class::Literal => "",
            _ => str::from_utf8(&source[span.clone()]).map_err(|_| stray(source, span.start))?,
        };
        let class = if keywords.contains(text) { Class::Keyword } else { class };
        match text {
            "(" | "[" | "{" => open.push(tokens.len()),
            ")" | "]" | "}" => match open.pop() {
                Some(opener) if closer(tokens[opener].text) == text => {
                    tokens[opener].partner = tokens.len();
                }
                Some(opener) => return Err(unclosed(&tokens[opener], &format!("line {line}"))),
                None => {
                    return Err(SyntaxError { span, message: format!("`{text}` closes nothing") });
                }
            },
            _ => {}
        }
        tokens.push(Token { class, text, start: span.start, end: span.end, line, partner: 0 });
        if class == Class::End {
            return open.pop().map(|it| unclosed(&tokens[it], "the end")).map_or(Ok(tokens), Err);
        }
    }
}

fn ends_line(source: &[u8], index: usize) -> bool {
    source[index] == b'\n' || (source[index] == b'\r' && source.get(index + 1) != Some(&b'\n'))
}

fn closer(opener: &str) -> &'static str {
    match opener {
        "(" => ")",
        "[" => "]",
        _ => "}",
    }
}

fn unclosed(opener: &Token, before: &str) -> SyntaxError {
    let message = format!("this `{}` has no `{}` by {before}", opener.text, closer(opener.text));
    SyntaxError { span: opener.start..opener.end, message }
}

fn stray(source: &[u8], start: usize) -> SyntaxError {
    let message = match source[start] {
        b'"' => "this string is not closed",
        b'\'' => "this is not one character between quotes",
        b'/' => "this comment is not closed",
        _ => "X10 has no such character, or the file is not UTF-8",
    };
    SyntaxError { span: start..start + 1, message: message.into() }
}
