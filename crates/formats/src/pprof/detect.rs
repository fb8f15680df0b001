//! Knows a profile by its first fields. It has no signature, and they come in any order.

use super::proto::field::*;
use crate::protobuf::{Field, field, fields};

/// Whether a message has only numbers in fields up to `last`, and bytes in the fields `lists`.
fn is_shaped(message: &[u8], lists: &[u32], last: u32) -> bool {
    fields(message).all(|field| match field {
        Ok((number, Field::Number(_))) => number <= last,
        Ok((number, Field::Bytes(_))) => lists.contains(&number),
        Err(_) => false,
    })
}

/// Whether it is in one of the formats that pprof read before it had its own.
pub fn is_legacy(start: &[u8]) -> bool {
    let words = [0u64, 3, 0].map(u64::to_le_bytes);
    let texts = ["heap profile: ", "goroutine profile: ", "--- contention", "--- mutex:"];
    start.starts_with(words.as_flattened())
        || texts.iter().any(|it| start.starts_with(it.as_bytes()))
}

pub fn recognises(start: &[u8]) -> bool {
    is_legacy(start) || is_protobuf(start)
}

fn is_protobuf(mut rest: &[u8]) -> bool {
    let (mut count, mut signs, mut strings) = (0, 0, 0);
    while let Some((number, value)) = field(&mut rest) {
        let (fits, is_sign) = match (number, value) {
            (STRING, Field::Bytes(text)) => {
                strings += 1;
                (strings > 1 || text.is_empty(), strings == 1)
            }
            (COMMENT, _) => (true, false),
            (DROP_FRAMES..=DOC_URL, Field::Number(_)) => (number != PERIOD_TYPE, false),
            (_, Field::Bytes(message)) => {
                let fits = match number {
                    SAMPLE_TYPE | PERIOD_TYPE => is_shaped(message, &[], 3),
                    SAMPLE => is_shaped(message, &[1, 2, 3], 2),
                    LOCATION => is_shaped(message, &[4], 15),
                    MAPPING | FUNCTION => is_shaped(message, &[], 15),
                    _ => false,
                };
                (fits, !message.is_empty())
            }
            _ => (false, false),
        };
        if !fits {
            break;
        }
        (count, signs) = (count + 1, signs + u32::from(is_sign));
    }
    signs >= 2 && count >= 4 || signs >= 1 && count >= 16
}
