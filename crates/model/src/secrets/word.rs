//! A word of a command line, or of a script within one.

use std::mem::take;
use std::ops::Range;

/// They end a command.
const OPERATORS: [char; 7] = [';', '&', '|', '(', ')', '`', '\n'];

#[derive(Default)]
pub struct Word {
    /// Without the quotes that a shell would remove.
    pub text: String,
    /// Where in the command line each of its bytes is.
    places: Vec<usize>,
}

impl Word {
    pub fn new(text: &str, start: usize) -> Self {
        Self { text: text.into(), places: (start..start + text.len()).collect() }
    }

    /// Where a part of it is in the command line.
    pub fn place_of(&self, part: Range<usize>) -> Range<usize> {
        let places = &self.places[part];
        places.first().zip(places.last()).map_or(0..0, |(&first, &last)| first..last + 1)
    }

    /// Leaves off the commas and braces that follow a closing quote, as in JSON or Python.
    pub fn without_punctuation(&self, part: Range<usize>) -> Range<usize> {
        let end = part.start + self.text[part.clone()].trim_end_matches([',', '}']).len();
        let follows_quote = (part.start + 1..part.end).contains(&end)
            && self.places[end] != self.places[end - 1] + 1;
        if follows_quote { part.start..end } else { part }
    }

    /// Whether it looks like a script, such as the `cd /tmp; ./app` that is given to `ssh`.
    pub fn begins_with_command(&self) -> bool {
        let is_of_path = |it: char| it.is_alphanumeric() || "/._-~".contains(it);
        let first = self.text.split_once(' ').map_or("", |(first, _)| first);
        !first.is_empty() && !first.starts_with('-') && first.chars().all(is_of_path)
    }

    /// The words of each command, as a shell splits them. A quote that is left open runs to the end.
    pub fn commands(&self) -> Vec<Vec<Self>> {
        let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), Self::default());
        let (mut quote, mut is_escaped) = (None, false);
        let mut letters = self.text.char_indices().peekable();
        while let Some((at, letter)) = letters.next() {
            let next = letters.peek().map(|&(_, next)| next);
            match letter {
                '\n' if is_escaped => is_escaped = false,
                _ if take(&mut is_escaped) => word.push(letter, &self.places[at..]),
                '\\' if quote.is_none() => is_escaped = true,
                '\\' if quote == Some('"') && matches!(next, Some('"' | '\\' | '$' | '`')) => {
                    is_escaped = true;
                }
                _ if quote == Some(letter) => quote = None,
                '\'' | '"' if quote.is_none() => quote = Some(letter),
                _ if quote.is_none() && (letter.is_whitespace() || OPERATORS.contains(&letter)) => {
                    words.extend((!word.text.is_empty()).then(|| take(&mut word)));
                    commands.extend(OPERATORS.contains(&letter).then(|| take(&mut words)));
                }
                _ => word.push(letter, &self.places[at..]),
            }
        }
        words.push(word);
        commands.push(words);
        commands
    }

    fn push(&mut self, letter: char, places: &[usize]) {
        self.text.push(letter);
        self.places.extend(&places[..letter.len_utf8()]);
    }
}
