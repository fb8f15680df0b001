//! What a trace holds, by names and not by rows, so that two traces can be compared.

use std::collections::BTreeMap;

use weftline_model::{Argument, CounterId, Point, Time, TrackId, Value};
use weftline_store::{ALL_TIME, Activity, Trace};

/// A process's number and a thread's name.
pub type Place = (u32, String);
/// Each value as text. Integers are alike, signed or not.
pub type Values = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub place: Place,
    pub start: Time,
    pub end: Time,
    pub name: String,
    pub arguments: Values,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub from: Option<(Place, Time)>,
    pub to: Option<(Place, Time)>,
    pub kind: &'static str,
    pub bytes: u64,
    pub tag: Option<u64>,
}

/// Every list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub spans: Vec<Span>,
    pub instants: Vec<Span>,
    pub links: Vec<Link>,
    /// Each is a process, a name, a time and a value.
    pub values: Vec<(u32, String, Time, String)>,
}

pub fn text(value: &Value) -> String {
    match value {
        Value::Int(value) => value.to_string(),
        Value::Uint(value) => value.to_string(),
        Value::Float(value) => format!("{value:?}"),
        Value::Text(value) => format!("{value:?}"),
    }
}

impl Contents {
    pub fn of(trace: &Trace) -> Self {
        Self::read(trace).unwrap()
    }

    pub fn read(trace: &Trace) -> weftline_store::Result<Self> {
        let (processes, tracks, keys) = (trace.processes()?, trace.tracks()?, trace.keys()?);
        let (labels, regions) = (trace.labels()?, trace.regions()?);
        let place = |id: TrackId| {
            (processes[tracks[id.index()].process.index()].number, tracks[id.index()].name.clone())
        };
        let mut contents = Self::default();
        for track in (0..tracks.len() as u32).map(TrackId) {
            trace.scan_track(track, ALL_TIME, |activity| {
                let (list, label, start, end, arguments) = match activity {
                    Activity::Span(it) => {
                        (&mut contents.spans, it.label, it.start, it.end, it.arguments)
                    }
                    Activity::Instant(it) => {
                        (&mut contents.instants, it.label, it.time, it.time, it.arguments)
                    }
                };
                let name = regions[labels[label.index()].region.index()].name.clone();
                let named = |it: &Argument| (keys[it.key.index()].clone(), text(&it.value));
                let arguments = arguments.iter().map(named).collect();
                list.push(Span { place: place(track), start, end, name, arguments });
                Ok(())
            })?;
        }
        trace.scan_links(ALL_TIME, |link| {
            let [from, to] =
                [link.from, link.to].map(|end| end.map(|it: Point| (place(it.track), it.time)));
            contents.links.push(Link {
                from,
                to,
                kind: link.kind.name(),
                bytes: link.bytes,
                tag: link.tag,
            });
            Ok(())
        })?;
        for (id, counter) in (0..).map(CounterId).zip(trace.counters()?) {
            trace.scan_counter(id, ALL_TIME, |it| {
                let process = processes[counter.process.index()].number;
                contents.values.push((
                    process,
                    counter.name.clone(),
                    it.time,
                    format!("{:?}", it.value),
                ));
                Ok(())
            })?;
        }
        Ok(contents.sorted())
    }

    pub fn sorted(mut self) -> Self {
        self.spans.sort();
        self.instants.sort();
        self.links.sort();
        self.values.sort();
        self
    }
}
