//! An event's debug annotations, as arguments. A dictionary or a list becomes JSON text.

use std::io::Write;

use weftline_store::Datum;

use super::Reader;
use super::events::Event;
use super::names::{Names, Text};
use super::sequence::State;
use crate::perfetto::proto::annotation::*;
use crate::perfetto::proto::{ANNOTATION, interned, nested};
use crate::protobuf::{Field, fields};
use crate::supplement;
use crate::{Result, limits};

#[derive(Default)]
pub struct Annotation<'a> {
    bytes: &'a [u8],
    name_iid: u64,
    name: &'a [u8],
    /// `None` unless it is a number or a text.
    pub value: Option<Datum<'a>>,
    /// The field that has its value, or 0.
    form: u32,
}

/// The bytes of each field of one number.
fn repeated(message: &[u8], wanted: u32) -> impl Iterator<Item = &[u8]> {
    fields(message).filter_map(move |field| match field {
        Ok((number, Field::Bytes(bytes))) if number == wanted => Some(bytes),
        _ => None,
    })
}

#[inline]
pub fn annotations<'a>(event: &Event<'a>) -> impl Iterator<Item = Result<Annotation<'a>>> {
    let state = &event.sequence.state;
    repeated(event.annotated, ANNOTATION).map(|bytes| Annotation::parse(bytes, state))
}

fn truth(value: u64) -> Datum<'static> {
    Datum::Text(if value == 0 { b"false" } else { b"true" })
}

impl<'a> Annotation<'a> {
    #[inline]
    fn parse(bytes: &'a [u8], state: &'a State) -> Result<Self> {
        let mut annotation = Self { bytes, ..Self::default() };
        for field in fields(bytes) {
            let (number, field) = field?;
            let value = match (number, field) {
                (NAME_IID, Field::Number(iid)) => {
                    annotation.name_iid = iid;
                    continue;
                }
                (NAME, Field::Bytes(name)) => {
                    annotation.name = name;
                    continue;
                }
                (BOOL, Field::Number(value)) => Some(truth(value)),
                (UINT | POINTER, Field::Number(value)) => Some(Datum::Uint(value)),
                (INT, Field::Number(value)) => Some(Datum::Int(value as i64)),
                (DOUBLE, Field::Number(bits)) => Some(Datum::Float(f64::from_bits(bits))),
                (STRING | JSON, Field::Bytes(text)) => Some(Datum::Text(text)),
                (STRING_IID, Field::Number(iid)) => {
                    state.string(interned::ANNOTATION_STRINGS, iid).map(Datum::Text)
                }
                (NESTED | DICT_ENTRY | ARRAY_VALUE, Field::Bytes(_)) => None,
                _ => continue,
            };
            (annotation.value, annotation.form) = (value, number);
        }
        Ok(annotation)
    }

    #[inline]
    pub fn name(&self, state: &State, names: &mut Names) -> Result<Text> {
        match self.name_iid {
            0 => names.intern(self.name),
            iid => Ok(state.name(interned::ANNOTATION_NAMES, iid).unwrap_or(Text::UNNAMED)),
        }
    }
}

struct Json<'a> {
    out: Vec<u8>,
    state: &'a State,
    names: &'a mut Names,
    depth: u64,
}

fn put_scalar(value: Option<Datum>, is_json: bool, out: &mut Vec<u8>) -> std::io::Result<()> {
    match value {
        Some(Datum::Text(text)) if is_json => out.write_all(text),
        Some(Datum::Text(text)) => Ok(serde_json::to_writer(out, &String::from_utf8_lossy(text))?),
        Some(Datum::Int(value)) => write!(out, "{value}"),
        Some(Datum::Uint(value)) => write!(out, "{value}"),
        Some(Datum::Float(value)) => Ok(serde_json::to_writer(out, &value)?),
        None => out.write_all(b"null"),
    }
}

impl Json<'_> {
    fn list<T>(
        &mut self,
        brackets: &[u8; 2],
        items: impl Iterator<Item = T>,
        mut put: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        self.depth += 1;
        limits::check(self.depth, limits::NESTING, "the nesting of an annotation")?;
        self.out.push(brackets[0]);
        for (index, item) in items.enumerate() {
            self.out.extend((index > 0).then_some(b','));
            put(self, item)?;
            limits::check(self.out.len() as u64, limits::STRING, "the size of an annotation")?;
        }
        self.out.push(brackets[1]);
        self.depth -= 1;
        Ok(())
    }

    fn annotation(&mut self, annotation: &Annotation) -> Result<()> {
        let (mut inner, state) = (repeated(annotation.bytes, annotation.form), self.state);
        match annotation.form {
            DICT_ENTRY => self.list(b"{}", inner, |json, bytes| {
                let entry = Annotation::parse(bytes, state)?;
                let name = entry.name(state, json.names)?;
                put_scalar(Some(Datum::Text(json.names.bytes(name))), false, &mut json.out)?;
                json.out.push(b':');
                json.annotation(&entry)
            }),
            ARRAY_VALUE => self
                .list(b"[]", inner, |json, item| json.annotation(&Annotation::parse(item, state)?)),
            NESTED => self.nested(inner.next().unwrap_or_default()),
            form => Ok(put_scalar(annotation.value, matches!(form, BOOL | JSON), &mut self.out)?),
        }
    }

    /// The older form of a dictionary or a list.
    fn nested(&mut self, bytes: &[u8]) -> Result<()> {
        for field in fields(bytes) {
            let (number, field) = field?;
            let value = match (number, field) {
                (nested::DICT_KEY, _) => {
                    let entries = repeated(bytes, number).zip(repeated(bytes, nested::DICT_VALUE));
                    return self.list(b"{}", entries, |json, (key, value)| {
                        put_scalar(Some(Datum::Text(key)), false, &mut json.out)?;
                        json.out.push(b':');
                        json.nested(value)
                    });
                }
                (nested::ARRAY_VALUE, _) => {
                    return self.list(b"[]", repeated(bytes, number), Self::nested);
                }
                (nested::INT, Field::Number(value)) => Datum::Int(value as i64),
                (nested::DOUBLE, Field::Number(bits)) => Datum::Float(f64::from_bits(bits)),
                (nested::BOOL, Field::Number(value)) => truth(value),
                (nested::STRING, Field::Bytes(text)) => Datum::Text(text),
                _ => continue,
            };
            return Ok(put_scalar(Some(value), number == nested::BOOL, &mut self.out)?);
        }
        Ok(put_scalar(None, false, &mut self.out)?)
    }
}

impl Reader<'_> {
    /// Makes an event's arguments those in hand.
    #[inline]
    pub fn collect_arguments(&mut self, event: &Event) -> Result<()> {
        self.arguments.clear();
        let state = &event.sequence.state;
        let mut annotations = annotations(event);
        while let Some(annotation) = annotations.next() {
            let annotation = annotation?;
            let name = annotation.name(state, &mut self.names)?;
            if let (true, Some(Datum::Uint(flags))) = (self.is_own, annotation.value)
                && self.names.bytes(name) == supplement::FLAGS.as_bytes()
            {
                supplement::mark(&mut self.arguments, flags, || {
                    match annotations.next()?.ok()?.value? {
                        Datum::Uint(task) => Some(task),
                        _ => None,
                    }
                });
                // Another annotation tells Perfetto's own viewer of a missing end.
                if flags & supplement::UNFINISHED != 0 {
                    annotations.next();
                }
                continue;
            }
            if let Some(value) = annotation.value {
                self.argument(name, value)?;
            } else if matches!(annotation.form, NESTED | DICT_ENTRY | ARRAY_VALUE) {
                let mut json = Json { out: Vec::new(), state, names: &mut self.names, depth: 0 };
                json.annotation(&annotation)?;
                let text = json.out;
                self.argument(name, Datum::Text(&text))?;
            } else {
                self.skip("annotation with no plain value")?;
            }
        }
        let log = event.fields.log_message.as_ref();
        if let Some(body) = log.and_then(|log| state.string(interned::LOG_BODIES, log.body_iid)) {
            let name = self.names.intern(b"message")?;
            self.argument(name, Datum::Text(body))?;
        }
        Ok(())
    }

    #[inline]
    pub fn argument(&mut self, name: Text, value: Datum) -> Result<()> {
        if let Datum::Text(text) = value {
            self.expand(text.len())?;
        }
        let key = self.names.key(name, &mut self.builder)?;
        self.arguments.push(key, value);
        Ok(())
    }
}
