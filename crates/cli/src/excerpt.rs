//! Shows a mistake in one of the user's files.

use std::fmt;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::terminal::{printable, say};

#[derive(Debug)]
pub struct Excerpt {
    /// `path:line:column: message`.
    headline: String,
    /// That line, with the place marked.
    picture: String,
}

impl fmt::Display for Excerpt {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.headline)
    }
}

impl std::error::Error for Excerpt {}

impl Excerpt {
    pub fn show(&self) {
        say!("error: {self}");
        for line in self.picture.lines() {
            let _ = writeln!(io::stderr(), "{}", printable(line));
        }
    }
}

pub fn point_at(
    path: &Path,
    text: &[u8],
    span: Range<usize>,
    message: &str,
    help: &str,
) -> Excerpt {
    let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let before = &text[..span.start];
    let start = before.iter().rposition(is_break).map_or(0, |index| index + 1);
    let end = text[span.start..].iter().position(is_break).map_or(text.len(), |it| span.start + it);
    let returns = before.windows(2).filter(|pair| *pair == b"\r\n").count();
    let line = before.iter().filter(|byte| is_break(byte)).count() - returns + 1;
    let (head, rest) = (weftline_model::without_bom(&before[start..]), span.end.min(end));
    let parts = [head, &text[span.start..rest], &text[rest..end]];
    let [head, marked, tail] = parts.map(String::from_utf8_lossy);
    let snippet = Snippet::source(format!("{head}{marked}{tail}"))
        .line_start(line)
        .annotation(AnnotationKind::Primary.span(head.len()..head.len() + marked.len()));
    let mut group = annotate_snippets::Group::with_level(Level::ERROR).element(snippet);
    if !help.is_empty() {
        group = group.element(Level::HELP.message(help));
    }
    let (path, column) = (path.display(), head.chars().count() + 1);
    let headline = format!("{path}:{line}:{column}: {message}");
    Excerpt { headline, picture: Renderer::plain().render(&[group]) }
}
