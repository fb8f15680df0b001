//! Perfetto's protobuf. Traces are written here as text, and encoded by Perfetto's own schema.

mod damage;
mod kernel;
mod reading;
mod samples;
#[path = "../support/mod.rs"]
mod support;
mod writing;

use weftline_model::{Origin, Time};
use weftline_store::Trace;

use crate::support::contents::{Contents, Span};

/// Each line of `text` that is not indented further than the first begins a packet.
fn encode(text: &str) -> Option<Vec<u8>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let packets = lines.chunk_by(|_, next| indent(next) > indent(lines[0]));
    let text: String =
        packets.map(|lines| format!("packet {{ {} }}\n", lines.join("\n"))).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), text).unwrap();
    support::stdout(support::python("perfetto/encode.py")?.arg(file.path()));
    Some(std::fs::read(file.path()).unwrap())
}

/// In `text`, `#` stands for `trusted_packet_sequence_id:`, and `@` for `timestamp:`.
fn bytes(text: &str) -> Option<Vec<u8>> {
    encode(&text.replace('#', "trusted_packet_sequence_id: ").replace('@', "timestamp: "))
}

fn read(text: &str) -> Option<(Trace, Contents)> {
    let trace = support::open_bytes(bytes(text)?).unwrap();
    let contents = Contents::of(&trace);
    Some((trace, contents))
}

/// Each is a row's name, a name, a start and an end.
fn rows(spans: &[Span]) -> Vec<(&str, &str, Time, Time)> {
    spans.iter().map(|span| (&*span.place.1, &*span.name, span.start, span.end)).collect()
}

/// Each is a counter's name, a time and a value.
fn values(contents: &Contents) -> Vec<(&str, Time, f64)> {
    let values = contents.values.iter();
    values.map(|(_, name, time, value)| (&**name, *time, value.parse().unwrap())).collect()
}

fn origin(trace: &Trace) -> &Origin {
    trace.run().source.as_ref().unwrap()
}

/// A field that holds bytes.
fn field(number: u32, value: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    prost::encoding::bytes::encode(number, &value.to_vec(), &mut out);
    out
}
