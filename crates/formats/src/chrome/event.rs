//! An event's fields, as places in a batch of the file's bytes.

use std::ops::Range;

use super::json::{Cursor, Step, Token};

#[derive(Clone, Default)]
pub struct Event {
    pub phase: Token,
    pub name: Token,
    pub category: Token,
    pub pid: Token,
    pub tid: Token,
    pub time: Token,
    pub length: Token,
    /// Its places in [`Batch::arguments`].
    pub arguments: Range<u32>,
    /// Its place in [`Batch::extras`], if it has any of those fields.
    pub extras: Option<u32>,
    pub is_empty: bool,
}

/// The fields that most events lack.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub id: Token,
    /// Whether the id holds only within its process.
    pub is_local: bool,
    pub scope: Token,
    pub thread_length: Token,
    pub bind_id: Token,
    pub flow_in: Token,
    pub flow_out: Token,
    pub unit: Token,
}

#[derive(Default)]
pub struct Batch {
    pub bytes: Vec<u8>,
    pub events: Vec<Event>,
    /// Keys and values.
    pub arguments: Vec<(Token, Token)>,
    pub extras: Vec<Extras>,
}

impl Event {
    /// Takes the object whose brace the cursor is at. With `LOOSE`, its values may break JSON's rules.
    #[inline]
    pub fn parse<const LOOSE: bool>(
        cursor: &mut Cursor,
        arguments: &mut Vec<(Token, Token)>,
        extras: &mut Vec<Extras>,
    ) -> Step<Self> {
        let (mut event, mut rare) = (Self { is_empty: true, ..Self::default() }, None::<Extras>);
        let (bytes, first) = (cursor.bytes, arguments.len() as u32);
        cursor.at += 1;
        while let Some(key) = cursor.key()? {
            event.is_empty = false;
            let field = match key.raw(bytes) {
                b"ph" => &mut event.phase,
                b"name" => &mut event.name,
                b"cat" => &mut event.category,
                b"pid" => &mut event.pid,
                b"tid" => &mut event.tid,
                b"ts" => &mut event.time,
                b"dur" => &mut event.length,
                b"args" if cursor.peek()? == b'{' => {
                    cursor.at += 1;
                    while let Some(key) = cursor.key()? {
                        arguments.push((
                            key,
                            if LOOSE { cursor.loose_value(true) } else { cursor.value() }?,
                        ));
                    }
                    continue;
                }
                b"id2" if cursor.peek()? == b'{' => {
                    cursor.at += 1;
                    while let Some(key) = cursor.key()? {
                        let rare = rare.get_or_insert_default();
                        (rare.id, rare.is_local) = (cursor.value()?, key.raw(bytes) == b"local");
                    }
                    continue;
                }
                b"id" => &mut rare.get_or_insert_default().id,
                b"scope" => &mut rare.get_or_insert_default().scope,
                b"tdur" => &mut rare.get_or_insert_default().thread_length,
                b"bind_id" => &mut rare.get_or_insert_default().bind_id,
                b"flow_in" => &mut rare.get_or_insert_default().flow_in,
                b"flow_out" => &mut rare.get_or_insert_default().flow_out,
                b"unit" => &mut rare.get_or_insert_default().unit,
                _ => &mut Token::default(),
            };
            *field = if LOOSE { cursor.loose_value(false) } else { cursor.value() }?;
        }
        event.arguments = first..arguments.len() as u32;
        event.extras = rare.map(|rare| {
            extras.push(rare);
            extras.len() as u32 - 1
        });
        Ok(event)
    }
}

impl Batch {
    /// Adds a copy of another batch's event.
    pub fn adopt(&mut self, event: &Event, from: &Self) {
        let mut copy = |token: Token| token.copy(&from.bytes, &mut self.bytes);
        let (mut event, mut extras, first) =
            (event.clone(), from.extras_of(event), self.arguments.len());
        self.arguments
            .extend(from.arguments_of(&event).map(|(key, value)| (copy(key), copy(value))));
        let Event { phase, name, category, pid, tid, time, length, .. } = &mut event;
        let Extras { id, scope, thread_length, bind_id, flow_in, flow_out, unit, .. } = &mut extras;
        let rare = [id, scope, thread_length, bind_id, flow_in, flow_out, unit];
        [phase, name, category, pid, tid, time, length]
            .into_iter()
            .chain(rare)
            .for_each(|it| *it = copy(*it));
        event.arguments = first as u32..self.arguments.len() as u32;
        event.extras = event.extras.map(|_| self.extras.len() as u32);
        self.extras.push(extras);
        self.events.push(event);
    }

    /// An event's arguments, but for those that are null.
    #[inline]
    pub fn arguments_of(&self, event: &Event) -> impl Iterator<Item = (Token, Token)> {
        let all = &self.arguments[event.arguments.start as usize..event.arguments.end as usize];
        all.iter().copied().filter(|(_, value)| value.is_there())
    }

    /// The value of one of them, which may be absent.
    pub fn argument(&self, event: &Event, name: &str) -> Token {
        let mut all = self.arguments_of(event);
        all.find(|(key, _)| key.raw(&self.bytes) == name.as_bytes()).unwrap_or_default().1
    }

    #[inline]
    pub fn extras_of(&self, event: &Event) -> Extras {
        event.extras.map(|place| self.extras[place as usize]).unwrap_or_default()
    }
}
