//! Messages for the user.

use std::io::{self, Write};

/// Tells the user something, on stderr, and does not mind if nobody listens.
#[macro_export]
macro_rules! say {
    ($($argument:tt)*) => { $crate::terminal::say_line(&format!($($argument)*)) };
}
pub use say;

/// What [`say`] calls.
pub fn say_line(text: &str) {
    // One write, so that the lines of several ranks do not mix.
    let _ = io::stderr().write_all(format!("weftline: {}\n", printable(text)).as_bytes());
}

/// Text from a trace, with its control characters spelt out so that a terminal does not obey them.
pub fn printable(text: &str) -> String {
    let mut plain = String::new();
    for character in text.chars() {
        if character.is_control() {
            plain.extend(character.escape_default());
        } else {
            plain.push(character);
        }
    }
    plain
}
