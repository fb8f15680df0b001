//! The records of every version of CLOG, decoded into one form.
//!
//! ```text
//! CLOG           f64 time | type | length in doubles | rank | pad | body
//! CLOG2 to 2.20  f64 time | type | rank | body
//! CLOG2          f64 time | communicator | rank in it | thread | type | body
//! ```
//!
//! The other fields of a header have 32 bits. A CLOG2 body's length follows from its type.

use crate::fields::{Fields, text};
use crate::jumpshot::places::Member;

/// No record has more bytes.
pub const LONGEST: u64 = 160;

const SEND: i32 = -101;
const RECEIVE: i32 = -102;
const CONSTANT: i32 = -201;

/// The layouts of records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    First,
    /// CLOG2 before it knew communicators.
    Early,
    Late,
}

pub struct Record<'a> {
    /// In seconds.
    pub time: f64,
    pub member: Member,
    pub thread: i32,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    EndOfLog,
    EndOfBlock,
    /// Names an event, or the state that lasts from that event to `end`.
    Definition {
        event: i32,
        end: Option<i32>,
        colour: &'a [u8],
        name: &'a [u8],
        format: &'a [u8],
    },
    Event {
        event: i32,
        data: i32,
        cargo: &'a [u8],
    },
    Message {
        sends: bool,
        peer: Member,
        tag: i32,
        bytes: i32,
    },
    /// The logging process has a place in a new communicator.
    Joined {
        world: bool,
        member: Member,
        world_rank: i32,
    },
    /// Seconds to add to the process's times from here on.
    Shift(f64),
    /// Constants of MPI, places in MPE's own source, and the like.
    Bookkeeping,
    Skipped(&'static str),
}

/// What [`Body::kind`] counts from.
pub const KINDS: [&str; 6] = ["definition", "event", "send", "receive", "communicator", "other"];

impl Body<'_> {
    #[inline]
    pub fn kind(&self) -> usize {
        match self {
            Self::Definition { .. } => 0,
            Self::Event { .. } => 1,
            Self::Message { sends: true, .. } => 2,
            Self::Message { sends: false, .. } => 3,
            Self::Joined { .. } => 4,
            _ => 5,
        }
    }
}

/// The next record, or `None` if it is cut or is no record.
#[inline]
pub fn decode<'a>(version: Version, fields: &mut Fields<'a>) -> Option<Record<'a>> {
    let time = fields.f64()?;
    let (communicator, rank, thread, body) = match version {
        Version::First => {
            let [kind, doubles, rank, _] = fields.ints()?;
            (0, rank, 0, first_body(kind, doubles, fields)?)
        }
        Version::Early => {
            let [kind, rank] = fields.ints()?;
            (0, rank, 0, second_body(version, kind, fields)?)
        }
        Version::Late => {
            let [communicator, rank, thread, kind] = fields.ints()?;
            (communicator, rank, thread, second_body(version, kind, fields)?)
        }
    };
    Some(Record { time, member: Member { communicator, rank }, thread, body })
}

fn first_body<'a>(kind: i32, doubles: i32, fields: &mut Fields<'a>) -> Option<Body<'a>> {
    let length = match (kind, doubles) {
        (-2, _) => return Some(Body::EndOfLog),
        (-1, _) => return Some(Body::EndOfBlock),
        (1..=8, 4..=20) => (doubles as usize - 3) * 8,
        _ => return None,
    };
    let mut body = Fields { rest: fields.bytes(length)?, ..*fields };
    Some(match kind {
        1 => match body.ints::<4>()? {
            [event @ (SEND | RECEIVE), rank, ..] => {
                let words = text(body.rest);
                let mut numbers = words.split(' ').map(str::parse);
                match (numbers.next(), numbers.next()) {
                    (Some(Ok(tag)), Some(Ok(bytes))) => message(event, 0, rank, tag, bytes),
                    _ => Body::Skipped("message with no tag or size"),
                }
            }
            [CONSTANT, ..] => Body::Bookkeeping,
            [event, data, _, _] => {
                let cargo = body.rest.split(|&byte| byte == 0).next()?;
                Body::Event { event, data, cargo }
            }
        },
        2 => {
            let [event, tag, rank, _, bytes] = body.ints()?;
            message(event, 0, rank, tag, bytes)
        }
        3 => Body::Skipped("collective record"),
        5 => {
            let [event, _] = body.ints()?;
            Body::Definition { event, end: None, colour: &[], name: body.rest, format: &[] }
        }
        6 => {
            let ([_, event, end, _], colour) = (body.ints()?, body.bytes(24)?);
            Body::Definition { event, end: Some(end), colour, name: body.rest, format: &[] }
        }
        8 => Body::Shift(body.f64()?),
        _ => Body::Bookkeeping,
    })
}

#[inline]
fn second_body<'a>(version: Version, kind: i32, body: &mut Fields<'a>) -> Option<Body<'a>> {
    let definition = |event: i32, end: Option<i32>, body: &mut Fields<'a>| {
        let (colour, name, format) = (body.bytes(24)?, body.bytes(32)?, body.bytes(40)?);
        Some(Body::Definition { event, end, colour, name, format })
    };
    Some(match (kind, version) {
        (0, _) => Body::EndOfLog,
        (1, _) => Body::EndOfBlock,
        (2, _) => {
            let [_, event, end, _] = body.ints()?;
            definition(event, Some(end), body)?
        }
        (3, _) => definition(body.ints::<2>()?[0], None, body)?,
        (4, _) => body.bytes(40).map(|_| Body::Bookkeeping)?,
        (5, _) => Body::Event { event: body.ints::<2>()?[0], data: 0, cargo: &[] },
        (6, _) => Body::Event { event: body.ints::<2>()?[0], data: 0, cargo: body.bytes(32)? },
        (7, Version::Late) => {
            let [event, communicator, rank, tag, bytes, _] = body.ints()?;
            message(event, communicator, rank, tag, bytes)
        }
        (7, _) => {
            let [event, tag, rank, _, bytes, _] = body.ints()?;
            message(event, 0, rank, tag, bytes)
        }
        (8, _) => body.bytes(16).map(|_| Body::Skipped("collective record"))?,
        (9, Version::Late) => match (body.ints()?, body.bytes(32)?) {
            ([how, communicator @ (0..), rank @ (0..), world_rank], _) => {
                Body::Joined { world: how == 0, member: Member { communicator, rank }, world_rank }
            }
            _ => Body::Bookkeeping,
        },
        (9, _) => body.bytes(16).map(|_| Body::Bookkeeping)?,
        (10, _) => body.bytes(48).map(|_| Body::Bookkeeping)?,
        (11, _) => Body::Shift(body.f64()?),
        _ => return None,
    })
}

fn message(event: i32, communicator: i32, rank: i32, tag: i32, bytes: i32) -> Body<'static> {
    let peer = Member { communicator, rank };
    match event {
        SEND | RECEIVE => Body::Message { sends: event == SEND, peer, tag, bytes },
        _ => Body::Skipped("message that is neither sent nor received"),
    }
}
