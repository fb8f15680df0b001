//! Finds an instruction's line in a code object's table. CPython describes the formats in
//! `Objects/lnotab_notes.txt` and `InternalDocs/code_objects.md`.

/// An instruction that has no line takes that of the one before it. `offset` is in bytes.
pub fn line(minor: u64, table: &[u8], first_line: i32, offset: i64) -> u32 {
    let (mut line, mut end) = (i64::from(first_line), 0);
    let pairs = table.as_chunks().0.iter().map(|&[bytes, lines]| (i64::from(bytes), lines as i8));
    match minor {
        // Each pair leads to the start of a line.
        9 => {
            for (bytes, lines) in pairs {
                end += bytes;
                if end > offset {
                    break;
                }
                line += i64::from(lines);
            }
        }
        // Each pair is a range.
        10 => {
            for (bytes, lines) in pairs {
                if end > offset {
                    break;
                }
                end += bytes;
                line += if lines == i8::MIN { 0 } else { lines.into() };
            }
        }
        // Only the first byte of an entry has its highest bit set.
        _ => {
            for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
                if end > offset {
                    break;
                }
                end += 2 * i64::from((entry[0] & 7) + 1);
                line += match entry[0] >> 3 & 15 {
                    form @ 10..=12 => i64::from(form) - 10,
                    13 | 14 => signed(&entry[1..]),
                    _ => 0,
                };
            }
        }
    }
    line.try_into().unwrap_or(0)
}

/// Six bits a byte, the lowest first, with the sign in the very lowest.
fn signed(bytes: &[u8]) -> i64 {
    let more = bytes.iter().take_while(|&byte| byte & 64 != 0).count();
    let value = bytes
        .iter()
        .take(more.min(5) + 1)
        .rev()
        .fold(0, |high, &low| high << 6 | i64::from(low & 63));
    if value & 1 == 0 { value >> 1 } else { -(value >> 1) }
}
