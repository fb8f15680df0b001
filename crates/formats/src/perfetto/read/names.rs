//! Gives each text a number, so that an event's region and keys are found without comparing text.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use weftline_model::{KeyId, SiteId};
use weftline_store::Tag;

use crate::perfetto::dialect;
use crate::{Builder, GetOrMake, Result, categories, limits};

/// A name's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text(pub u32);

impl Text {
    pub const EMPTY: Self = Self(0);
    pub const UNNAMED: Self = Self(1);
    pub const OVERLAPS: Self = Self(2);
    pub const LINK_FROM: Self = Self(3);
    pub const LINK_TO: Self = Self(4);
}

const PREDEFINED: [&str; 5] =
    ["", "(unnamed)", dialect::OVERLAPS, dialect::LINK_ENDS[0], dialect::LINK_ENDS[1]];

/// What makes an event's label.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Title {
    pub name: Text,
    /// With commas between them.
    pub category: Text,
    pub site: Option<SiteId>,
}

#[derive(Default)]
pub struct Names {
    numbers: FxHashMap<Rc<[u8]>, Text>,
    texts: Vec<Rc<[u8]>>,
    tags: FxHashMap<Title, Tag>,
    keys: FxHashMap<Text, KeyId>,
}

pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Names {
    pub fn new() -> Self {
        let texts: Vec<Rc<[u8]>> = PREDEFINED.iter().map(|text| text.as_bytes().into()).collect();
        let numbers = texts.iter().cloned().zip((0..).map(Text)).collect();
        Self { numbers, texts, ..Self::default() }
    }

    /// Forgets what holds only within one builder.
    pub fn texts_only(self) -> Self {
        Self { numbers: self.numbers, texts: self.texts, ..Self::default() }
    }

    #[inline]
    pub fn intern(&mut self, bytes: &[u8]) -> Result<Text> {
        if let Some(&text) = self.numbers.get(bytes) {
            return Ok(text);
        }
        limits::check(bytes.len() as u64, limits::STRING, "the length of a name")?;
        limits::check(self.texts.len() as u64, limits::DEFINITIONS, "the number of names")?;
        let (text, bytes) = (Text(self.texts.len() as u32), Rc::<[u8]>::from(bytes));
        self.numbers.insert(bytes.clone(), text);
        self.texts.push(bytes);
        Ok(text)
    }

    pub fn bytes(&self, text: Text) -> &[u8] {
        &self.texts[text.0 as usize]
    }

    pub fn string(&self, text: Text) -> String {
        lossy(self.bytes(text))
    }

    #[inline]
    pub fn tag(&mut self, title: Title, builder: &mut Builder) -> Result<Tag> {
        self.tags.get_or_make(title, || {
            let [name, category] =
                [title.name, title.category].map(|it| lossy(&self.texts[it.0 as usize]));
            builder.tag(categories::region(&name, category), title.site)
        })
    }

    /// The tag of a name that has nothing else to it.
    pub fn plain_tag(&mut self, name: &[u8], builder: &mut Builder) -> Result<Tag> {
        let name = self.intern(name)?;
        self.tag(Title { name, ..Title::default() }, builder)
    }

    #[inline]
    pub fn key(&mut self, name: Text, builder: &mut Builder) -> Result<KeyId> {
        self.keys.get_or_make(name, || builder.key(&lossy(&self.texts[name.0 as usize])))
    }
}
