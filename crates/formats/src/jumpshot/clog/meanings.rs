//! What each number of an event stands for.

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::{Category, KeyId, Region};
use weftline_store::Tag;

use super::record::{Body, Version};
use crate::fields::text;
use crate::jumpshot::info::{Format, Keys};
use crate::jumpshot::{self, calls, colours};
use crate::{Builder, Result, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Begin,
    /// Of the state that this event begins.
    End(i32),
    Alone,
}

pub struct Meaning {
    pub role: Role,
    pub tag: Tag,
    pub keys: Keys,
    /// For the first CLOG's number on an event. In MPI's calls it only counts them.
    pub data: Option<KeyId>,
}

#[derive(Clone)]
struct Definition {
    role: Role,
    region: Region,
    format: Format,
}

pub struct Meanings {
    /// Whether the end of the log is missing, where MPE defines its own states.
    pub lost: bool,
    version: Version,
    definitions: FxHashMap<i32, Definition>,
    /// The events that carry something.
    laden: FxHashSet<i32>,
    known: FxHashMap<i32, Meaning>,
}

impl Meanings {
    pub fn new(version: Version) -> Self {
        let (definitions, laden, known) = Default::default();
        Self { lost: false, version, definitions, laden, known }
    }

    /// Takes each record, before any event is looked up. The last definition counts.
    #[inline]
    pub fn learn(&mut self, body: &Body) -> Result<()> {
        match *body {
            Body::Event { event, data, cargo } if data != 0 || !cargo.is_empty() => {
                self.laden.insert(event);
            }
            Body::Definition { event, end, colour, name, format } => {
                let (mut name, colour) = (text(name), colours::parse(&text(colour)));
                if name.is_empty() {
                    name =
                        format!("{} {event}", if end.is_some() { "state" } else { "event" }).into();
                }
                let region = jumpshot::region(&name, self.call(event).0, colour);
                let format = Format::parse(&text(format));
                let mut define = |event: i32, role: Role| {
                    // The first MPE lets a program name the events of a state as well.
                    let of_state = |old: &Definition| old.role != Role::Alone;
                    if end.is_some() || !self.definitions.get(&event).is_some_and(of_state) {
                        let (region, format) = (region.clone(), format.clone());
                        self.definitions.insert(event, Definition { role, region, format });
                    }
                };
                match end.filter(|&end| end != event) {
                    Some(end) => {
                        define(event, Role::Begin);
                        define(end, Role::End(event));
                    }
                    None => define(event, Role::Alone),
                }
            }
            _ => return Ok(()),
        }
        let count = self.definitions.len().max(self.laden.len()) as u64;
        limits::check(count, limits::DEFINITIONS, "the number of kinds of event")
    }

    #[inline]
    pub fn get(&mut self, event: i32, builder: &mut Builder) -> Result<&Meaning> {
        if !self.known.contains_key(&event) {
            let meaning = self.define(event, builder)?;
            self.known.insert(event, meaning);
        }
        Ok(&self.known[&event])
    }

    #[cold]
    fn define(&mut self, event: i32, builder: &mut Builder) -> Result<Meaning> {
        let definition = self.definitions.get(&event).cloned();
        let Definition { role, region, format } = definition.unwrap_or_else(|| {
            let (role, region) = self.guess(event);
            builder.notes.repair("kind of event with no definition", 1);
            Definition { role, region, format: Format::default() }
        });
        let prefix = match role {
            Role::End(begin) if self.laden.contains(&begin) => "end ",
            _ => "",
        };
        let has_data = self.version == Version::First && region.category == Category::User;
        let data = has_data.then(|| builder.key(&format!("{prefix}data"))).transpose()?;
        let (tag, keys) = (builder.tag(region, None)?, format.keys(prefix, builder)?);
        Ok(Meaning { role, tag, keys, data })
    }

    /// MPE's number for the call that an event would be of, and whether it would be its end.
    fn call(&self, event: i32) -> (i32, bool) {
        let event = event.saturating_sub((self.version == Version::First).into());
        (event.div_euclid(2), event.rem_euclid(2) == 1)
    }

    /// Where definitions are lost, events are taken to be numbered as MPE hands them out.
    fn guess(&self, event: i32) -> (Role, Region) {
        let users = if self.version == Version::First { 500..5000 } else { 600..5000 };
        let (number, ends) = self.call(event);
        let (name, ends) = match calls::name(number) {
            _ if !self.lost => (None, false),
            _ if users.contains(&event) => (Some(format!("state {}", event & !1)), event & 1 == 1),
            call => (call, ends),
        };
        match name {
            Some(name) if ends => (Role::End(event - 1), Region::named(&name)),
            Some(name) => (Role::Begin, Region::named(&name)),
            None => (Role::Alone, Region::named(&format!("event {event}"))),
        }
    }
}
