//! Masks what looks like a password, a token or a key in a command line.
//!
//! A secret is known by the name that it is given to (`names`), or by its own shape (`shapes`). A
//! word that holds a script is split as a shell would split it (`word`), and searched again.

mod names;
mod shapes;
mod word;

use std::ops::Range;

use self::word::Word;
use crate::{Process, settings};

/// Stands for a secret of any length.
const MASK: &str = "***";
/// How many scripts within scripts are searched.
const MAX_DEPTH: usize = 6;
/// The schemes of an `Authorization` header. They stay readable.
const SCHEMES: [&str; 5] = ["bearer", "basic", "token", "digest", "negotiate"];
/// Each is followed by a variable's name, and then by its value.
const SETTERS: [&str; 6] = ["set", "setenv", "--setenv", "-env", "-genv", "--genv"];
/// Options that take a password under a name that does not say so, with a word of their command.
/// MySQL's `-p` takes it only in the same word.
const PASSWORD_OPTIONS: [(&str, &str); 10] = [
    ("sshpass", "-p"),
    ("login", "-p"),
    ("mongo", "-p"),
    ("mongosh", "-p"),
    ("redis-cli", "-a"),
    ("redis-benchmark", "-a"),
    ("sqlcmd", "-P"),
    ("zip", "-P"),
    ("unzip", "-P"),
    ("enc", "-k"),
];

/// The same words, with `***` for each secret.
pub fn mask_command(command: &[impl AsRef<str>]) -> Vec<String> {
    let mut search = Search::default();
    let words: Vec<_> = command.iter().map(|text| search.add(text.as_ref())).collect();
    search.command(&words, 0);
    words.iter().map(|word| search.masked(word)).collect()
}

/// Drops the unknown variables of a process, and masks its name and its own metadata, which are the
/// settings with no runtime's prefix. Returns whether that changed anything.
pub fn mask_process(process: &mut Process) -> bool {
    let count = process.settings.len();
    process.settings.retain(|name, _| settings::is_known(name) || !settings::has_prefix(name));
    let mut has_changed = process.settings.len() < count;
    let mut mask = |text: &mut String, is_secret: bool| {
        let masked = if is_secret { MASK.into() } else { mask_command(&[&text]).remove(0) };
        has_changed |= *text != masked;
        *text = masked;
    };
    // Chrome gives its whole command line as its name.
    if process.name.contains(' ') {
        mask(&mut process.name, false);
    }
    for (name, value) in process.settings.iter_mut().filter(|it| !settings::has_prefix(it.0)) {
        mask(value, !value.is_empty() && names::takes_secret(name, value));
    }
    has_changed
}

#[derive(Default)]
struct Search {
    /// For each byte of the command line.
    is_secret: Vec<bool>,
}

impl Search {
    fn add(&mut self, text: &str) -> Word {
        let start = self.is_secret.len();
        self.is_secret.resize(start + text.len(), false);
        Word::new(text, start)
    }

    fn hide(&mut self, word: &Word, part: Range<usize>) {
        self.is_secret[word.place_of(word.without_punctuation(part))].fill(true);
    }

    fn masked(&self, word: &Word) -> String {
        let is_secret = &self.is_secret[word.place_of(0..word.text.len())];
        let mut masked = String::new();
        for (at, letter) in word.text.char_indices() {
            if !is_secret[at] {
                masked.push(letter);
            } else if at == 0 || !is_secret[at - 1] {
                masked += MASK;
            }
        }
        masked
    }

    fn command(&mut self, words: &[Word], depth: usize) {
        let mut context = Context::default();
        for word in words {
            let text = word.text.as_str();
            if let Some(start) = context.secret_in(text) {
                self.hide(word, start..text.len());
            }
            // In a script, a value ends where its word does. In an argument it may hold spaces.
            let is_script = context.expects_script() || word.begins_with_command();
            if !is_script || depth == MAX_DEPTH {
                let found = names::assigned_secrets(text).chain(shapes::secrets(text));
                found.for_each(|part| self.hide(word, part));
            }
            if depth < MAX_DEPTH && (is_script || text.contains(char::is_whitespace)) {
                word.commands().iter().for_each(|words| self.command(words, depth + 1));
            }
            context.pass(text);
        }
    }
}

/// What the earlier words of a command say about the next.
#[derive(Default)]
struct Context<'a> {
    /// The latest first.
    previous: [&'a str; 2],
    in_shell: bool,
    in_mysql: bool,
    password_option: Option<&'static str>,
}

impl<'a> Context<'a> {
    fn pass(&mut self, word: &'a str) {
        let program = word.rsplit('/').next().unwrap_or(word);
        self.in_shell |= matches!(program, "sh" | "bash" | "dash" | "zsh" | "ksh");
        self.in_mysql |= program.starts_with("mysql") || program.starts_with("mariadb");
        // It comes once. A later `-p` is the port of the `ssh` that `sshpass` runs.
        self.password_option.take_if(|option| self.previous[0] == *option);
        let known = PASSWORD_OPTIONS.iter().find(|(command, _)| *command == program);
        self.password_option = known.map(|(_, option)| *option).or(self.password_option);
        self.previous = [word, self.previous[0]];
    }

    fn expects_script(&self) -> bool {
        let flags = self.previous[0].strip_prefix('-').filter(|flags| !flags.starts_with('-'));
        self.in_shell && flags.is_some_and(|flags| flags.ends_with('c'))
    }

    /// Where the secret begins, if the word ends in one.
    fn secret_in(&self, word: &str) -> Option<usize> {
        let attached = self.password_option.or(self.in_mysql.then_some("-p"));
        if let Some(option) = attached.filter(|option| word.starts_with(option)) {
            return Some(option.len());
        }
        let login = ["--user=", "--proxy-user=", "-u"].iter().find_map(|it| word.strip_prefix(it));
        // Short options may stand together, as in `curl -su`.
        let short = self.previous[0].strip_prefix('-').filter(|it| !it.starts_with('-'));
        let is_login = short.is_some_and(|flags| flags.ends_with(['u', 'U']) && flags.len() <= 5)
            || matches!(self.previous[0], "--user" | "--proxy-user");
        if let Some((_, password)) = login.or(is_login.then_some(word)).and_then(split_login) {
            return Some(word.len() - password.len());
        }
        self.is_secret(word).then_some(0)
    }

    fn is_secret(&self, word: &str) -> bool {
        let [previous, before] = self.previous;
        let is_header = |word: &str, value: &str| {
            let name = word.strip_suffix(':').and_then(|name| name.rsplit('=').next());
            name.is_some_and(|name| names::takes_secret(name, value))
        };
        let is_option = word.starts_with("--") || (word.starts_with('-') && word.len() <= 2);
        let ends_in_scheme = previous.rsplit([':', '=']).next().is_some_and(is_scheme);
        match previous {
            _ if self.password_option == Some(previous) => true,
            _ if is_option => false,
            _ if previous.starts_with('-') && !previous.contains(['=', ':']) => {
                !names::is_switch(previous) && names::takes_secret(previous, word)
            }
            "Bearer" => true,
            _ if ends_in_scheme => previous.contains(':') || is_header(before, word),
            _ if SETTERS.contains(&before) => names::takes_secret(previous, word),
            "PASSWORD" => true,
            "BY" => before == "IDENTIFIED",
            "=" => names::takes_secret(before, word),
            _ => is_header(previous, word) && !is_scheme(word),
        }
    }
}

fn is_scheme(word: &str) -> bool {
    SCHEMES.iter().any(|scheme| word.eq_ignore_ascii_case(scheme))
}

/// `USER:PASSWORD` or Samba's `USER%PASSWORD`, but not Docker's `UID:GID`.
fn split_login(word: &str) -> Option<(&str, &str)> {
    word.split_once([':', '%'])
        .filter(|(user, _)| !user.starts_with('+'))
        .filter(|(user, _)| user.parse::<u32>().is_err())
}

#[cfg(test)]
mod tests;
