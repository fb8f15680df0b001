//! What a Chapel file declares, and which variables each of its lines uses. This reads words, and
//! is no parser.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    line: u32,
}

/// One file of the program.
#[derive(Default)]
pub struct Source {
    /// Without its folder.
    pub name: String,
    /// Its variables, formals, fields and loop indices, each with its first line.
    pub(super) declared: BTreeMap<String, u32>,
    /// The names of its records and classes.
    pub(super) types: BTreeSet<String>,
    /// By line.
    pub(super) uses: BTreeMap<u32, Uses>,
}

#[derive(Default)]
pub(super) struct Uses {
    pub assigned: Vec<String>,
    /// Those that are indexed, or whose members are used.
    reached: Vec<String>,
    plain: Vec<String>,
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

/// Without comments and strings.
fn words(text: &str) -> Vec<Word<'_>> {
    let (mut words, mut rest, mut line) = (Vec::new(), text, 1);
    while let Some(first) = rest.chars().next() {
        let until = |end: &str, from: usize| {
            rest[from..].find(end).map_or(rest.len(), |it| from + it + end.len())
        };
        let run = |within: fn(char) -> bool| rest.find(|it| !within(it)).unwrap_or(rest.len());
        let (length, is_word) = match first {
            '/' if rest.starts_with("//") => (until("\n", 2), false),
            '/' if rest.starts_with("/*") => (nested_comment(rest), false),
            '"' if rest.starts_with("\"\"\"") => (until("\"\"\"", 3), false),
            '"' | '\'' => (string(rest), false),
            _ if first.is_alphanumeric() || first == '_' => {
                (run(|it| it.is_alphanumeric() || it == '_' || it == '$'), true)
            }
            _ if "=<>!+-*%&|^".contains(first) => (run(|it| "=<>!+-*%&|^".contains(it)), true),
            '/' if rest.starts_with("/=") => (2, true),
            '.' => (run(|it| it == '.'), true),
            _ => (first.len_utf8(), !first.is_whitespace()),
        };
        let (text, after) = rest.split_at(length);
        words.extend(is_word.then_some(Word { text, line }));
        (rest, line) = (after, line + text.matches('\n').count() as u32);
    }
    words
}

fn nested_comment(text: &str) -> usize {
    let (bytes, mut depth, mut index) = (text.as_bytes(), 0, 0);
    while let Some(pair) = bytes.get(index..index + 2) {
        let step = i32::from(pair == b"/*") - i32::from(pair == b"*/");
        (depth, index) = (depth + step, index + 1 + step.unsigned_abs() as usize);
        if depth == 0 {
            return index;
        }
    }
    text.len()
}

fn string(text: &str) -> usize {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((index, byte)) = bytes.next() {
        if byte == b'\\' {
            bytes.next();
        } else if byte == text.as_bytes()[0] || byte == b'\n' {
            return index + 1;
        }
    }
    text.len()
}

/// The words after the indices and members that follow a name.
fn after_access<'a, 'w>(mut words: &'w [Word<'a>]) -> &'w [Word<'a>] {
    let mut depth = 0;
    while let [first, rest @ ..] = words {
        match first.text {
            "[" | "(" => depth += 1,
            "]" | ")" if depth > 0 => depth -= 1,
            "." if depth == 0 && !rest.is_empty() => words = rest,
            text if depth == 0 || text == ";" => break,
            _ => {}
        }
        words = &words[1..];
    }
    words
}

impl Source {
    /// Any text is taken.
    pub fn read(name: &str, text: &str) -> Self {
        let (mut source, words) = (Self { name: name.into(), ..Self::default() }, words(text));
        // The depth of brackets at which a comma begins another name.
        let (mut depth, mut listing, mut is_header) = (0, None, false);
        for (index, pair) in words.windows(2).enumerate() {
            let (before, Word { text, line }) = (pair[0].text, pair[1]);
            let next = words.get(index + 2).map_or("", |it| it.text);
            match before {
                "(" | "[" => depth += 1,
                ")" | "]" => depth -= 1,
                "var" | "const" | "ref" | "for" | "forall" | "coforall" if listing.is_none() => {
                    listing = Some(depth + i32::from(text == "("));
                }
                "proc" | "iter" => (listing, is_header) = (Some(depth + 1), true),
                "in" if is_header => {}
                ";" | "{" | "in" | "do" => (listing, is_header) = (None, false),
                "record" | "class" => drop(source.types.insert(text.into())),
                _ => {}
            }
            let begins = ["var", "const", "ref", "for", "forall", "coforall", ",", "("]
                .contains(&before)
                || (is_header && ["in", "out", "inout"].contains(&before));
            let is_declared = (begins && listing == Some(depth)) || (before == "[" && next == "in");
            if is_declared && is_name(text) && !is_name(next.trim_start_matches("in")) {
                source.declared.entry(text.into()).or_insert(line);
            }
        }
        for (index, word) in words.iter().enumerate().filter(|it| is_name(it.1.text)) {
            let (before, rest) =
                (index.checked_sub(1).map(|it| words[it].text), &words[index + 1..]);
            let after = after_access(rest);
            let operator = after.first().map_or("", |it| it.text);
            let assigns = operator == "<=>"
                || (operator.ends_with('=') && !["==", "!=", "<=", ">="].contains(&operator));
            let uses = source.uses.entry(word.line).or_default();
            let list = match before {
                Some(".") => continue,
                _ if assigns => &mut uses.assigned,
                _ if after.len() < rest.len() => &mut uses.reached,
                _ => &mut uses.plain,
            };
            if !list.iter().any(|known| known == word.text) {
                list.push(word.text.into());
            }
        }
        source
    }

    /// A row for each line that uses a variable: its file, its number, what it may put, and what it
    /// may get, with tabs between.
    pub fn table(sources: &[Self]) -> String {
        let is_known = |name: &&String| sources.iter().any(|it| it.declared.contains_key(*name));
        let first = |lists: [&Vec<String>; 3]| {
            let names =
                lists.map(|list| Vec::from_iter(list.iter().filter(is_known).map(String::as_str)));
            names.into_iter().find(|names| !names.is_empty()).unwrap_or_default().join(" or ")
        };
        let mut table = String::new();
        for source in sources {
            for (line, Uses { assigned, reached, plain }) in &source.uses {
                let [put, get] =
                    [[assigned, reached, plain], [reached, assigned, plain]].map(first);
                if !put.is_empty() {
                    let _ = writeln!(table, "{}\t{line}\t{put}\t{get}", source.name);
                }
            }
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::Source;

    #[test]
    fn lines_name_what_they_put_and_get() {
        let text = "var A, B: [1..n] real, total = f(x, y); /* A = /* 1 */ 2 */\n\
            proc step(in k: int, ref C) { // B = 1\n\
            forall (i, j) in D do A[i, j].x += B[i] * k;\n\
            writeln(\"A = \", total);\n\
            total = A[1] + C.size; }";
        let source = Source::read("a.chpl", text);
        assert!(source.declared.keys().eq(["A", "B", "C", "i", "j", "k", "total"]));
        let table = Source::table(&[source]);
        let rows = ["a.chpl\t3\tA\tB", "a.chpl\t4\ttotal\ttotal", "a.chpl\t5\ttotal\tA or C"];
        assert_eq!(Vec::from_iter(table.lines().skip(2)), rows);
    }
}
