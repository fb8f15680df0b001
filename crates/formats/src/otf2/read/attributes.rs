//! Attributes and parameters, which become arguments, tasks and call sites.

use weftline_model::{Argument, KeyId, Value};
use weftline_store::Tag;

use super::Shared;
use super::catalogue::Meaning;
use super::fields::{Fields, Malformed, Parsed};
use super::reader::Reader;
use super::records::Step;
use crate::otf2::codes::{UNDEFINED, event, mapping, value};
use crate::{GetOrMake, limits};

/// How many attributes one event may have, and how many arguments one span keeps.
const MAX_ATTRIBUTES: usize = 1 << 10;

/// What is said of the next event.
#[derive(Default)]
pub struct Attributes {
    pub are_pending: bool,
    pub arguments: Vec<Argument>,
    pub marks: Marks,
}

#[derive(Clone, Copy, Default)]
pub struct Marks {
    /// APEX's, where 0 is none.
    pub task: u64,
    pub parent: u64,
    pub resumed: bool,
    pub unfinished: bool,
    pub source: Option<u32>,
}

impl Attributes {
    pub fn add(&mut self, argument: Argument) {
        self.arguments.retain(|other| other.key != argument.key);
        self.arguments.push(argument);
    }
}

pub fn is_integer(kind: u8) -> bool {
    (value::UINT8..=value::INT64).contains(&kind)
}

/// Each attribute of a list, as its id, its type and its value's bits.
pub fn list(mut fields: Fields<'_>) -> Step<impl Iterator<Item = Parsed<(u32, u8, u64)>>> {
    let count = fields.id()?;
    limits::check(count.into(), MAX_ATTRIBUTES as u64, "the number of one event's attributes")?;
    Ok((0..count).map(move |_| {
        let (id, kind) = (fields.id()?, fields.byte()?);
        Ok((id, kind, fields.value(kind)?))
    }))
}

impl<'a> Reader<'a> {
    pub(super) fn attribute_list(&mut self, fields: Fields) -> Step {
        if std::mem::replace(&mut self.attributes.are_pending, true) {
            return Err(Malformed.into());
        }
        for attribute in list(fields)? {
            let (id, kind, bits) = attribute?;
            let (id, catalogue) = (self.local.map(mapping::ATTRIBUTE, id), &self.shared.catalogue);
            let (key, meaning) = catalogue.key(&catalogue.attributes, "attribute", id)?;
            let marks = &mut self.attributes.marks;
            match meaning {
                Meaning::Task if is_integer(kind) => marks.task = bits,
                Meaning::Parent if is_integer(kind) => marks.parent = bits,
                Meaning::Resumed => marks.resumed = true,
                Meaning::Unfinished => marks.unfinished = true,
                _ if kind == value::SOURCE_CODE_LOCATION => {
                    marks.source = Some(self.local.map(kind - value::STRING, bits as u32));
                }
                _ => {
                    let value = self.value(kind, bits)?;
                    self.attributes.add(Argument { key, value });
                }
            }
        }
        Ok(())
    }

    /// A string by the location's own id.
    pub(super) fn text(&mut self, id: u32) -> Step<String> {
        let global = self.shared.global.strings.get(&self.local.map(mapping::STRING, id));
        let text = global.or_else(|| self.local.own.strings.get(&id)).cloned();
        self.spend(text.unwrap_or_default())
    }

    /// A few bytes of an event can name a long string, which is copied each time.
    fn spend(&mut self, text: String) -> Step<String> {
        self.text_bytes += text.len() as u64;
        let what = "the text that a location's events refer to";
        limits::check_expansion(self.stored_bytes, self.text_bytes, what)?;
        Ok(text)
    }

    /// A reference to a definition becomes its name.
    pub(super) fn value(&mut self, kind: u8, bits: u64) -> Step<Value> {
        let global = self.shared.global;
        let id = || self.local.map(kind - value::STRING, bits as u32);
        let name = match kind {
            value::INT8..=value::INT64 => return Ok(Value::Int(bits as i64)),
            value::FLOAT | value::DOUBLE => return Ok(Value::Float(f64::from_bits(bits))),
            value::STRING => return Ok(Value::Text(self.text(bits as u32)?)),
            value::REGION => global.regions.get(&id()).map(|region| region.name),
            value::COMM => global.comms.get(&id()).map(|comm| comm.name),
            value::RMA_WIN => global.windows.get(&id()).map(|&[name, _]| name),
            value::IO_FILE => global.files.get(&id()).copied(),
            value::IO_HANDLE => global
                .handles
                .get(&id())
                .map(|&[name, file]| *global.files.get(&file).unwrap_or(&name)),
            _ => None,
        };
        Ok(match name.filter(|&name| name != UNDEFINED) {
            Some(name) => Value::Text(self.spend(global.text(name).to_owned())?),
            None => Value::Uint(bits),
        })
    }

    /// Whether the open span has a value for this key, or no room for one.
    fn has_argument(&self, key: KeyId) -> bool {
        let arguments = self.timeline.arguments();
        arguments.len() >= MAX_ATTRIBUTES || arguments.iter().any(|other| other.key == key)
    }

    /// A parameter is an argument of the open span. Where it cannot be, it is an instant.
    pub(super) fn parameter(&mut self, kind: u8, mut fields: Fields) -> Step {
        let (id, catalogue) =
            (self.local.map(mapping::PARAMETER, fields.id()?), &self.shared.catalogue);
        let (key, meaning) = catalogue.key(&catalogue.parameters, "parameter", id)?;
        let kind = match kind {
            event::PARAMETER_STRING => value::STRING,
            event::PARAMETER_INT64 => value::INT64,
            _ => value::UINT64,
        };
        match self.value(kind, fields.number()?)? {
            Value::Text(name) if meaning == Meaning::Instant => {
                self.instant(catalogue.named(&name)?)
            }
            value if self.frames.is_empty() || self.has_argument(key) => {
                self.attributes.add(Argument { key, value });
                let global = self.shared.global;
                let name =
                    global.parameters.get(&id).map_or("parameter", |&name| global.text(name));
                let name = self.spend(name.to_owned())?;
                self.instant(catalogue.named(&name)?)
            }
            value => {
                self.report.arguments += 1;
                self.attributes.add(Argument { key, value });
                Ok(())
            }
        }
    }

    /// Marks this moment, with the pending arguments.
    pub(super) fn instant(&mut self, tag: Tag) -> Step {
        let tag = self.with_site(tag)?;
        self.timeline.instant(tag, self.now, &self.attributes.arguments)?;
        self.attributes.arguments.clear();
        Ok(())
    }

    /// A region as entered from where the attributes say.
    pub(super) fn with_site(&mut self, tag: Tag) -> Step<Tag> {
        let Some(source) = self.attributes.marks.source else { return Ok(tag) };
        let Shared { catalogue, global, .. } = self.shared;
        let define = || catalogue.called_from(tag, source, global);
        Ok(self.called_from.get_or_make((tag.region, source), define)?)
    }

    /// Takes from the pending arguments the ids that Score-P gives what begins.
    pub(super) fn identify(&mut self) {
        let ids = [&mut self.report.pid, &mut self.report.tid];
        for (id, key) in ids.into_iter().zip(self.shared.catalogue.system_ids) {
            self.attributes.arguments.retain(|argument| match argument.value {
                Value::Uint(value) if argument.key == key => {
                    *id = value as u32;
                    false
                }
                _ => true,
            });
        }
    }

    /// Gives the pending arguments to the open span.
    pub(super) fn attach(&mut self) {
        for argument in self.attributes.arguments.drain(..) {
            let attached = self.timeline.arguments();
            match attached.iter().find(|other| other.key == argument.key) {
                Some(other) if *other == argument => continue,
                Some(_) => self.notes.skip("attribute that a later one replaces", 1),
                None if attached.len() < MAX_ATTRIBUTES => {}
                None => {
                    self.notes.skip("attribute of a span that has too many", 1);
                    continue;
                }
            }
            if !self.timeline.argument(argument) {
                self.notes.skip("attribute outside any region", 1);
            }
        }
    }
}
