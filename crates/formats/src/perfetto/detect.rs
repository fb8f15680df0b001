//! Knows a trace by its first packets. It has no signature, and begins with a newline.

use super::proto::{PACKET, packet};
use super::read::{Packet, name_of};
use crate::protobuf::{Head, fields, head};

/// Whole packets of this many bytes are not chance.
const ENOUGH: usize = 32;
/// A packet's other fields are small beside one that passes the head of the file.
const MAX_REST: u64 = 1 << 16;

pub fn recognises(start: &[u8]) -> bool {
    if start.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace()) {
        return false;
    }
    let (mut rest, mut known) = (start, false);
    while !rest.is_empty() && (!known || start.len() - rest.len() < ENOUGH) {
        let is_cut = matches!(rest, [b'\n'] | [b'\n', 0x80..=0xff]);
        let Some((PACKET, Head::Length(length))) = head(&mut rest) else { return known && is_cut };
        let Some(bytes) = usize::try_from(length).ok().and_then(|end| rest.split_off(..end)) else {
            return known || begins_packet(rest, length);
        };
        match Packet::parse(bytes) {
            Ok(Packet { data: Some((number, data)), .. }) if name_of(number).is_some() => {
                let whole = || fields(data).all(|field| field.is_ok());
                known |= is_compressed(number, data) || whole();
            }
            Ok(packet) => known |= packet.defaults.or(packet.interned).is_some(),
            Err(_) => return false,
        }
    }
    known
}

fn is_compressed(number: u32, data: &[u8]) -> bool {
    match (number, data) {
        (packet::DEFLATED_PACKETS, [0x78, ..] | [0x1f, 0x8b, ..]) => true,
        (packet::ZSTD_PACKETS, _) => data.starts_with(b"\x28\xb5\x2f\xfd"),
        _ => false,
    }
}

/// Whether these are the first bytes of a packet of this `length`.
fn begins_packet(mut rest: &[u8], length: u64) -> bool {
    let Some((number, size)) = cut_field(&mut rest) else { return false };
    let known = name_of(number).is_some() || number == packet::INTERNED_DATA;
    let fits = length.checked_sub(size).is_some_and(|others| others < MAX_REST);
    let holds_fields =
        |mut data| cut_field(&mut data).map_or(data.len() < 2, |(_, inner)| inner < size);
    known && fits && (is_compressed(number, rest) || rest.len() >= ENOUGH && holds_fields(rest))
}

/// Skips to the field that goes on past the end, and gives its number and its length.
fn cut_field(rest: &mut &[u8]) -> Option<(u32, u64)> {
    loop {
        if let (number, Head::Length(length)) = head(rest)? {
            if length > rest.len() as u64 {
                return Some((number, length));
            }
            *rest = &rest[length as usize..];
        }
    }
}
