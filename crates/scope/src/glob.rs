//! Patterns for names: `*` is any text, `?` any character, and `\` quotes the next.

#[derive(Clone, Copy, Debug, PartialEq)]
enum Piece {
    Any,
    One,
    Exactly(char),
}

#[derive(Clone, Debug)]
pub struct Glob(Vec<Piece>);

impl Glob {
    pub fn new(pattern: &str) -> Self {
        let mut characters = pattern.chars();
        let pieces = std::iter::from_fn(|| {
            Some(match characters.next()? {
                '*' => Piece::Any,
                '?' => Piece::One,
                '\\' => Piece::Exactly(match characters.next().unwrap_or('\\') {
                    'n' => '\n',
                    other => other,
                }),
                other => Piece::Exactly(other),
            })
        });
        Self(pieces.collect())
    }

    pub fn matches(&self, mut text: &str) -> bool {
        // Only the latest `*` ever needs to take more.
        let (mut next, mut retry) = (0, None);
        loop {
            let mut rest = text.chars();
            match (self.0.get(next), rest.next()) {
                (None, None) => return true,
                (Some(Piece::Any), _) => retry = Some((next, text)),
                (Some(Piece::One), Some(_)) => text = rest.as_str(),
                (Some(&Piece::Exactly(wanted)), Some(found)) if wanted == found => {
                    text = rest.as_str();
                }
                _ => {
                    let Some((star, from)) = retry else { return false };
                    let mut rest = from.chars();
                    if rest.next().is_none() {
                        return false;
                    }
                    (next, text, retry) = (star, rest.as_str(), Some((star, rest.as_str())));
                }
            }
            next += 1;
        }
    }

    /// Whether it matches the text, or what follows one of the `separators` in it.
    pub fn matches_end(&self, text: &str, separators: &[char]) -> bool {
        self.matches(text)
            || text.match_indices(separators).any(|(index, _)| self.matches(&text[index + 1..]))
    }
}

/// A pattern, in quotes, for just this name. Other control characters than a newline become `?`.
pub fn quote(name: &str) -> String {
    let mut pattern = String::from('"');
    for character in name.chars() {
        match character {
            '*' | '?' | '\\' | '"' => pattern.extend(['\\', character]),
            '\n' => pattern.push_str("\\n"),
            _ if character.is_control() => pattern.push('?'),
            _ => pattern.push(character),
        }
    }
    pattern + "\""
}
