//! Reads where a call instruction leads.

use object::Architecture;

/// The most bytes of a call that are needed.
pub const LENGTH: usize = 5;

/// The target of the direct call that ends with these bytes, and returns to `address`.
pub fn target(architecture: Architecture, bytes: [u8; LENGTH], address: u64) -> Option<u64> {
    let [first, rest @ ..] = bytes;
    let word = i32::from_le_bytes(rest);
    match architecture {
        // `call rel32` counts from the next instruction.
        Architecture::X86_64 if first == 0xe8 => address.checked_add_signed(word.into()),
        // `bl` has 26 bits of words, and counts from itself.
        Architecture::Aarch64 if word as u32 >> 26 == 0b10_0101 => {
            address.checked_sub(4)?.checked_add_signed((word << 6 >> 4).into())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use object::Architecture::{Aarch64, X86_64};

    use super::target;

    #[test]
    fn only_direct_calls_have_a_target() {
        assert_eq!(target(X86_64, [0xe8, 0xf0, 0xff, 0xff, 0xff], 0x1000), Some(0xff0));
        assert_eq!(target(X86_64, [0x48, 0x89, 0xc7, 0xff, 0xd0], 0x1000), None);
        // `bl .-8` and `blr x0`.
        assert_eq!(target(Aarch64, [0, 0xfe, 0xff, 0xff, 0x97], 0x1004), Some(0xff8));
        assert_eq!(target(Aarch64, [0, 0x00, 0x00, 0x3f, 0xd6], 0x1004), None);
    }
}
