//! What a name means where it stands.

use crate::classes::{Class, Classes, Member};

#[derive(Clone, Copy)]
pub struct Local<'a> {
    pub name: &'a str,
    pub is_var: bool,
    pub is_function: bool,
}

#[derive(Clone, Copy)]
pub enum Meaning<'a> {
    /// With its index among the locals.
    Local(usize, Local<'a>),
    /// With its class's index among those that are open.
    Member(usize, Member),
    /// A type, a package, or a member of a class that is not among the sources.
    Unknown,
}

/// How much is declared at some point.
#[derive(Clone, Copy)]
pub struct Level {
    pub locals: usize,
    pub classes: usize,
    /// The first of the locals that is not reached through `this`.
    pub own_locals: usize,
}

pub struct Names<'a, 't> {
    pub known: &'t Classes<'a>,
    pub locals: Vec<Local<'a>>,
    /// The outermost first, each with how many locals are declared outside it.
    pub classes: Vec<(Class<'a>, usize)>,
}

impl<'a> Names<'a, '_> {
    pub fn level(&self) -> Level {
        let own_locals = self.classes.last().map_or(0, |class| class.1);
        Level { locals: self.locals.len(), classes: self.classes.len(), own_locals }
    }

    pub fn meaning(&self, name: &str) -> Meaning<'a> {
        let local = self.locals.iter().rposition(|local| local.name == name);
        for (index, (class, outside)) in self.classes.iter().enumerate().rev() {
            if local.is_some_and(|local| local >= *outside) {
                break;
            } else if let Some(member) = self.known.member(class, name) {
                return Meaning::Member(index, member);
            }
        }
        local.map_or(Meaning::Unknown, |index| Meaning::Local(index, self.locals[index]))
    }

    /// Whether calling a name might mean a method, whatever locals there are.
    pub fn has_method(&self, name: &str) -> bool {
        let mut members = self.classes.iter().filter_map(|it| self.known.member(&it.0, name));
        members.any(|member| member.is_method)
    }

    /// Such as `heat.Grid.Row`.
    pub fn class_name(&self, package: &str) -> String {
        let names = self.classes.iter().map(|class| class.0.name);
        std::iter::once(package)
            .chain(names)
            .filter(|it| !it.is_empty())
            .collect::<Vec<_>>()
            .join(".")
    }
}
