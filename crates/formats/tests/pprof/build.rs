//! Encodes small profiles, by the field numbers of `profile.proto`.

use prost::encoding::{bytes, int64, uint64};

pub struct Profile {
    fields: Vec<u8>,
    strings: Vec<String>,
    locations: Vec<String>,
}

/// A message whose fields, from 1 on, are these numbers.
fn numbers(values: &[u64]) -> Vec<u8> {
    let mut out = Vec::new();
    (1..).zip(values).for_each(|(field, value)| uint64::encode(field, value, &mut out));
    out
}

impl Profile {
    /// Each type is such as `cpu/nanoseconds`. The program is mapped at 0x1000 from offset 0x200.
    pub fn new(types: &[&str]) -> Self {
        let mut profile =
            Self { fields: Vec::new(), strings: vec![String::new()], locations: Vec::new() };
        types.iter().for_each(|text| profile.value_type(1, text));
        let mapping = numbers(&[1, 0x1000, 0x9000, 0x200, profile.string("/bin/app")]);
        bytes::encode(3, &mapping, &mut profile.fields);
        profile
    }

    fn string(&mut self, text: &str) -> u64 {
        self.strings.push(text.to_owned());
        self.strings.len() as u64 - 1
    }

    fn value_type(&mut self, field: u32, text: &str) {
        let (name, unit) = text.split_once('/').unwrap();
        let message = numbers(&[self.string(name), self.string(unit)]);
        bytes::encode(field, &message, &mut self.fields);
    }

    pub fn period(mut self, period: u64, kind: &str) -> Self {
        self.value_type(11, kind);
        uint64::encode(12, &period, &mut self.fields);
        self
    }

    /// Sets a field that is a row of the string table.
    pub fn text(mut self, field: u32, text: &str) -> Self {
        uint64::encode(field, &self.string(text), &mut self.fields);
        self
    }

    /// `a+b` is `b` inlined into `a`, and a number is an address with no symbol.
    fn location(&mut self, text: &str) -> u64 {
        if let Some(row) = self.locations.iter().position(|known| known == text) {
            return row as u64 + 1;
        }
        self.locations.push(text.to_owned());
        let (id, address) = (self.locations.len() as u64, u64::from_str_radix(text, 16).ok());
        let mut location = numbers(&[id, 1, address.unwrap_or(0x1000)]);
        for name in text.rsplit('+').filter(|_| address.is_none()) {
            let name = self.string(name);
            bytes::encode(5, &numbers(&[name, name]), &mut self.fields);
            bytes::encode(4, &numbers(&[name, 10]), &mut location);
        }
        bytes::encode(4, &location, &mut self.fields);
        id
    }

    /// `stack` has the outermost location first.
    pub fn sample(mut self, stack: &str, values: &[i64]) -> Self {
        let ids: Vec<u64> = stack.split_whitespace().rev().map(|it| self.location(it)).collect();
        let mut sample = Vec::new();
        uint64::encode_packed(1, &ids, &mut sample);
        int64::encode_repeated(2, values, &mut sample);
        bytes::encode(2, &sample, &mut self.fields);
        self
    }

    pub fn bytes(mut self) -> Vec<u8> {
        self.strings
            .into_iter()
            .for_each(|text| bytes::encode(6, &text.into_bytes(), &mut self.fields));
        self.fields
    }
}
