//! Puts an SLOG2's states, arrows and events into a builder.
//!
//! ```text
//! list       u32 count | each: 0 and a primitive, or 1 and a composite
//! primitive  i32 category | u16 length, info | u16 count | each: f64 time, i32 line
//! composite  i32 category | u16 length, info | u16 count | primitives
//! ```

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use weftline_model::{Link, Point};
use weftline_store::{Datum, Tag};

use super::lines::Lines;
use super::tables::{Category, Shape};
use crate::fields::Fields;
use crate::jumpshot::info::{self, Format, Keys};
use crate::jumpshot::{self, NO_TIME};
use crate::{Builder, Notes, Result};
use weftline_build::Arguments;

const KINDS: [&str; 4] = ["event", "state", "arrow", "composite"];
/// What an arrow carries if its category is lost, as with all known converters.
const ARROW: &str = "msg_tag=%d, msg_size=%d";

/// Each member of a composite gets a copy of its name and info, if they have no more bytes.
const MAX_INHERITED: usize = 1024;

struct Kind {
    category: Category,
    tag: Tag,
    keys: Keys,
    /// For each value on an arrow, its letter, and whether it is the tag or the size.
    fields: Vec<(u8, [bool; 2])>,
}

struct Head<'a> {
    category: i32,
    info: &'a [u8],
    count: u16,
}

pub struct Drawables {
    categories: FxHashMap<i32, Category>,
    kinds: FxHashMap<i32, Kind>,
    lines: Lines,
    /// Those of the composite that is being read.
    inherited: Arguments,
    arguments: Arguments,
    counts: [u64; KINDS.len()],
}

fn head<'a>(fields: &mut Fields<'a>) -> Option<Head<'a>> {
    Some(Head { category: fields.i32()?, info: fields.counted()?, count: fields.u16()? })
}

impl Drawables {
    pub fn new(categories: FxHashMap<i32, Category>, lines: Lines) -> Self {
        let (kinds, inherited, arguments, counts) = Default::default();
        Self { categories, kinds, lines, inherited, arguments, counts }
    }

    pub fn report(&self, notes: &mut Notes) {
        KINDS.iter().zip(self.counts).for_each(|(kind, count)| notes.read(kind, count));
    }

    /// Reads a node's two lists, and says whether they were whole.
    pub fn node(&mut self, fields: &mut Fields, builder: &mut Builder) -> Result<bool> {
        for states in [false, true] {
            let Some(count) = fields.u32() else { return Ok(false) };
            for _ in 0..count {
                let whole = match fields.u8() {
                    Some(0) => self.primitive(fields, Some(states), builder)?,
                    Some(1) => self.composite(fields, builder)?,
                    _ => false,
                };
                if !whole {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// A composite lies on no line. Its members get its name and its values.
    fn composite(&mut self, fields: &mut Fields, builder: &mut Builder) -> Result<bool> {
        let Some(head) = head(fields) else { return Ok(false) };
        let kind = kind(&mut self.kinds, &mut self.categories, head.category, builder)?;
        let name = kind.category.name.as_bytes();
        if name.len() + head.info.len() <= MAX_INHERITED {
            self.inherited.push(builder.key("composite")?, Datum::Text(name));
            kind.keys.unpack(head.info, &mut self.inherited, &mut builder.notes);
        } else {
            builder.notes.skip("composite's info of more than 1 KiB", 1);
        }
        self.counts[3] += 1;
        for _ in 0..head.count {
            if !self.primitive(fields, None, builder)? {
                return Ok(false);
            }
        }
        self.inherited.clear();
        Ok(true)
    }

    /// `is_state` is what the list that it is in says.
    #[inline]
    fn primitive(
        &mut self,
        fields: &mut Fields,
        is_state: Option<bool>,
        builder: &mut Builder,
    ) -> Result<bool> {
        let Some(head) = head(fields) else { return Ok(false) };
        let vertices = fields.bytes(12 * usize::from(head.count)).unwrap_or_default();
        let vertex = |bytes: Option<&[u8]>| {
            let mut fields = Fields::new(bytes?);
            Some((jumpshot::time(fields.f64()?), fields.i32()?))
        };
        let ends = vertex(vertices.chunks(12).next()).zip(vertex(vertices.rchunks(12).next()));
        let Some(((start, from), (end, to))) = ends else { return Ok(false) };

        let kind = kind(&mut self.kinds, &mut self.categories, head.category, builder)?;
        let shape = kind.category.shape.unwrap_or(match is_state.unwrap_or(from == to) {
            _ if head.count == 1 => Shape::Event,
            true => Shape::State,
            false => Shape::Arrow,
        });
        self.counts[shape as usize] += 1;
        let Some((start, end)) = start.zip(end) else {
            builder.notes.skip(NO_TIME, 1);
            return Ok(true);
        };
        let track = self.lines.track(from, builder)?;
        if shape == Shape::Arrow {
            let link = Link {
                from: Some(Point { track, time: start }),
                to: Some(Point { track: self.lines.track(to, builder)?, time: end }),
                communicator: self.lines.communicator(from, to, builder),
                region: Some(kind.tag.region),
                ..message(kind, head.info, &mut builder.notes)
            };
            return builder.link(&link).map(|()| true);
        }
        let with = &mut self.arguments;
        with.clone_from(&self.inherited);
        kind.keys.unpack(head.info, with, &mut builder.notes);
        if shape == Shape::Event {
            return builder.instant(track, kind.tag, start, with).map(|()| true);
        }
        if from != to {
            builder.notes.repair("state that ends on another line", 1);
        }
        builder.span(track, kind.tag, (start, end), with).map(|()| true)
    }
}

#[inline]
fn kind<'a>(
    kinds: &'a mut FxHashMap<i32, Kind>,
    categories: &mut FxHashMap<i32, Category>,
    index: i32,
    builder: &mut Builder,
) -> Result<&'a Kind> {
    let place = match kinds.entry(index) {
        Entry::Occupied(known) => return Ok(known.into_mut()),
        Entry::Vacant(place) => place,
    };
    let (category, lost) = (categories.remove(&index), Format::parse(ARROW));
    let fields = category.as_ref().map_or(&lost, |it| &it.format).0.iter().map(|(name, letter)| {
        let is = |words: &[&str]| words.iter().any(|word| name.to_lowercase().contains(word));
        (*letter, [is(&["tag"]), is(&["size", "bytes", "len"])])
    });
    let fields = fields.collect();
    builder.notes.repair("category with no definition", category.is_none().into());
    let mut category = category.unwrap_or_default();
    if category.name.is_empty() {
        category.name = format!("category {index}");
    }
    let region = jumpshot::region(&category.name, index.saturating_sub(1), category.colour);
    let (tag, keys) = (builder.tag(region, None)?, category.format.keys("", builder)?);
    Ok(place.insert(Kind { category, tag, keys, fields }))
}

/// A link with an arrow's tag and size.
#[inline]
fn message(kind: &Kind, info: &[u8], notes: &mut Notes) -> Link {
    let (mut link, mut info) = (Link::default(), Fields::new(info));
    for &(letter, role) in &kind.fields {
        let number = match info::value(letter, &mut info) {
            Some(Datum::Int(number)) if letter == b'd' => Some((number as u32).into()),
            Some(Datum::Int(number)) => number.try_into().ok(),
            Some(Datum::Uint(number)) => Some(number),
            Some(_) => None,
            None => break,
        };
        match (number, role) {
            (Some(tag), [true, _]) => link.tag = Some(tag),
            (Some(bytes), [_, true]) => link.bytes = bytes,
            _ => notes.skip("arrow's value besides tag and size", 1),
        }
    }
    link
}
