//! Remembers what the file's names stand for, by their bytes as they are written.

use rustc_hash::FxHashMap;
use weftline_model::{Counter, CounterId, KeyId, ProcessId, Site};
use weftline_store::{Name, Tag};

use super::dialects::{self, Sign};
use super::event::{Batch, Event};
use super::json::Token;
use crate::{Builder, Result};

/// Values by lists of byte strings.
pub struct Memo<T> {
    known: FxHashMap<Box<[u8]>, T>,
    key: Vec<u8>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { known: FxHashMap::default(), key: Vec::new() }
    }
}

impl<T: Copy> Memo<T> {
    #[inline(always)]
    pub fn get<const N: usize>(
        &mut self,
        parts: [&[u8]; N],
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let key = if parts[1..].iter().all(|part| part.is_empty()) {
            parts[0]
        } else {
            self.key.clear();
            for part in parts {
                self.key.extend_from_slice(part);
                // It is in no UTF-8 text.
                self.key.push(0xff);
            }
            &self.key
        };
        if let Some(&value) = self.known.get(key) {
            return Ok(value);
        }
        let value = make()?;
        self.known.insert(key.into(), value);
        Ok(value)
    }
}

#[derive(Default)]
pub struct Names {
    tags: Memo<(Tag, Sign)>,
    names: Memo<Name>,
    keys: Memo<KeyId>,
    counters: Memo<CounterId>,
}

impl Names {
    /// `source` is the call site as we write it, such as `a.c:7`, or is absent.
    #[inline]
    pub fn tag(
        &mut self,
        event: &Event,
        source: Token,
        bytes: &[u8],
        builder: &mut Builder,
    ) -> Result<(Tag, Sign)> {
        self.tags.get([event.name, event.category, source].map(|it| it.raw(bytes)), || {
            let (region, sign) =
                dialects::region(&event.name.string(bytes), event.category.string(bytes));
            let source = source.string(bytes);
            let place =
                source.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
            let site =
                place.map(|(file, line)| Site { file: file.into(), line, ..Site::default() });
            let site = site.map(|site| builder.definitions().sites.intern(site));
            Ok((builder.tag(region, site)?, sign))
        })
    }

    /// The name that an end asks for, if any.
    #[inline]
    pub fn name(
        &mut self,
        event: &Event,
        bytes: &[u8],
        builder: &mut Builder,
    ) -> Result<Option<Name>> {
        let define = || Ok(builder.definitions().name(&event.name.string(bytes)));
        match event.name.raw(bytes) {
            [] => Ok(None),
            name => self.names.get([name], define).map(Some),
        }
    }

    #[inline]
    pub fn key(&mut self, key: Token, bytes: &[u8], builder: &mut Builder) -> Result<KeyId> {
        self.keys.get([key.raw(bytes)], || builder.key(&key.string(bytes)))
    }

    /// The counter for one argument of an event. It is named by the event, its id and the key.
    pub fn counter(
        &mut self,
        (event, batch): (&Event, &Batch),
        key: Token,
        process: ProcessId,
        builder: &mut Builder,
    ) -> Result<CounterId> {
        let (bytes, extras) = (&batch.bytes[..], batch.extras_of(event));
        let key = if key.raw(bytes) == b"value" { Token::default() } else { key };
        let parts = [event.name, extras.id, key];
        let [name, id, key] = parts.map(|part| part.raw(bytes));
        self.counters.get([&process.0.to_le_bytes(), name, id, key, extras.unit.raw(bytes)], || {
            let parts = parts.iter().map(|part| part.string(bytes)).filter(|part| !part.is_empty());
            let name = parts.collect::<Vec<_>>().join(" ");
            builder.add_counter(Counter { name, unit: extras.unit.string(bytes), process })
        })
    }
}
