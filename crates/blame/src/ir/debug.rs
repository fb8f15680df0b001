//! Debug information: the nodes of a module's metadata.

use std::path::{Component, Path, PathBuf};

use super::Module;
use super::tokens::{self, enclosed, parts, reference, unquoted};
use crate::{contains_any, starts_with_any};

/// No chain of scopes, inlinings or type qualifiers is followed further.
pub const MAX_CHAIN: usize = 64;

pub struct Node<'a, 'b> {
    module: &'b Module<'a>,
    pub id: u32,
    /// Such as `!DILocation`.
    pub kind: &'a str,
    fields: Vec<&'a str>,
}

/// Whether a source file belongs to the system or to a downloaded library.
pub fn is_library(file: &str) -> bool {
    let system = ["/usr/include/", "/usr/lib/", "/usr/local/include/", "/rustc/", "/rust/deps/"];
    let anywhere =
        ["/include/c++/", "/lib/clang/", "/lib/rustlib/", "/registry/src/", "/git/checkouts/"];
    starts_with_any(file, &system) || contains_any(file, &anywhere)
}

/// Without `.` and `..`.
pub fn tidy(path: &Path) -> String {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if !(part == Component::ParentDir && tidy.pop()) {
            tidy.push(part);
        }
    }
    tidy.to_string_lossy().into_owned()
}

impl<'a> Module<'a> {
    pub fn node(&self, id: u32) -> Option<Node<'a, '_>> {
        let text = self.metadata.get(&id)?;
        let tokens = tokens::of(text.strip_prefix("distinct ").unwrap_or(text));
        let (&kind, rest) = tokens.split_first()?;
        Some(Node { module: self, id, kind, fields: enclosed(rest)?.0.to_vec() })
    }

    /// The records that it defines.
    pub fn records(&self) -> impl Iterator<Item = Node<'a, '_>> {
        let is_record =
            |text: &str| text.contains("DICompositeType(") && !text.contains("DIFlagFwdDecl");
        self.metadata.iter().filter(move |it| is_record(it.1)).filter_map(|it| self.node(*it.0))
    }
}

impl<'a, 'b> Node<'a, 'b> {
    fn field(&self, name: &str) -> Option<&[&'a str]> {
        parts(&self.fields).find_map(|part| part.get(2..).filter(|_| part[0] == name))
    }

    pub fn word(&self, name: &str) -> &'a str {
        self.field(name).and_then(|it| it.first().copied()).unwrap_or_default()
    }

    pub fn text(&self, name: &str) -> String {
        unquoted(self.word(name))
    }

    pub fn number(&self, name: &str) -> u64 {
        self.word(name).parse().unwrap_or(0)
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.field("flags").is_some_and(|flags| flags.contains(&flag))
    }

    pub fn get(&self, name: &str) -> Option<Self> {
        self.module.node(reference(self.word(name))?)
    }

    /// The members of the list that a field refers to.
    pub fn list(&self, name: &str) -> Vec<Self> {
        let members = self.get(name).map(|list| list.fields).unwrap_or_default();
        members.into_iter().filter_map(|it| self.module.node(reference(it)?)).collect()
    }

    /// Itself, and what a field leads to again and again.
    pub fn chain(self, name: &str) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), move |it| it.get(name)).take(MAX_CHAIN)
    }

    /// The whole path of its file, or nothing.
    pub fn file(&self) -> String {
        let path =
            |file: Self| tidy(&Path::new(&file.text("directory")).join(file.text("filename")));
        self.get("file").map(path).unwrap_or_default()
    }

    /// For a `DISubprogram`, its name with its class. A closure has that of the function around it.
    pub fn function_name(self) -> String {
        let scopes: Vec<_> = self.chain("scope").map(|it| (it.kind, it.text("name"))).collect();
        let is_closure = |place: usize| {
            let name = &scopes[place].1;
            name.is_empty()
                || name.starts_with('{')
                || (name.starts_with("operator()")
                    && scopes.get(place + 1).is_some_and(|it| it.1.is_empty()))
        };
        let place = (0..scopes.len()).find(|place| !is_closure(*place)).unwrap_or(0);
        let short = |name: &str| match name.split_once('<') {
            Some((bare, _)) if !name.starts_with("operator") => bare.to_owned(),
            _ => name.to_owned(),
        };
        match (scopes[place].1.as_str(), scopes.get(place + 1)) {
            ("_QQmain", _) => "main".into(),
            (name, Some(("!DICompositeType", class))) => {
                format!("{}::{}", short(class), short(name))
            }
            (name, _) => short(name),
        }
    }
}
