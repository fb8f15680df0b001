//! Writes a trace as track events, on one sequence and with times that stand alone.

mod ids;
mod packets;
mod samples;

use std::io::Write;

use weftline_model::{Argument, LabelId, Link, Point, TrackId};
use weftline_store::{Datum, Moment};

use self::ids::Ids;
use self::packets::Packets;
use super::dialect;
use super::proto::{
    ClockSnapshot, CounterDescriptor, ProcessDescriptor, SourceLocation, ThreadDescriptor,
    TrackDescriptor, TrackEvent, UNITS, interned, kind,
};
use crate::protobuf::{Field, decode, field};
use crate::{Export, Result, categories, supplement};

/// What an event says of its label, by interned ids.
#[derive(Clone, Copy)]
struct Title {
    name: u64,
    category: u64,
    location: u64,
}

struct Writer<'a> {
    export: &'a Export<'a>,
    ids: Ids,
    packets: Packets<'a>,
    /// By label.
    titles: Vec<Option<Title>>,
    /// For each label, the one whose title it shares.
    firsts: Vec<LabelId>,
}

/// Writes the part's processes, threads, spans, instants, links, counters and samples.
pub fn write(export: &Export, out: &mut dyn Write) -> Result<()> {
    export.need_timeline("perfetto")?;
    let trace = export.trace;
    let mut writer = Writer {
        export,
        ids: Ids::of(trace)?,
        packets: Packets::new(out, trace.run().started_unix_ns)?,
        titles: vec![None; trace.labels()?.len()],
        firsts: weftline_analysis::first_of_site(trace)?,
    };
    writer.places()?;
    let mut flows = 1..;
    export.links(|link| writer.link(&link, flows.next().unwrap_or_default()))?;
    export.selection.tracks().try_for_each(|track| writer.track(track))?;
    writer.counters()?;
    let native =
        supplement::Native { sync: |_| false, link: None, key: &|id| writer.ids.of_track(id) };
    supplement::write(export, native, |_, record| writer.packets.supplement(record))?;
    samples::write(export, &writer.ids, &mut writer.packets)?;
    writer.packets.flush()
}

/// Whether [`write`] wrote the file that begins with these bytes. Its first packet tells.
pub fn is_own(head: &[u8]) -> bool {
    let same_start = || {
        let (_, Field::Bytes(packet)) = field(&mut &*head)? else { return None };
        let (_, Field::Bytes(snapshot)) = field(&mut &*packet)? else { return None };
        let started = decode::<ClockSnapshot>(snapshot).ok()?.clocks.last()?.timestamp;
        let mut ours = Vec::new();
        Packets::new(&mut ours, started).ok()?.flush().ok()?;
        Some(head.starts_with(&ours))
    };
    same_start() == Some(true)
}

impl<'a> Writer<'a> {
    fn places(&mut self) -> Result<()> {
        for (id, process) in self.export.processes()? {
            let label = dialect::label(process);
            self.packets.descriptor(&TrackDescriptor {
                uuid: self.ids.of_process(id),
                process: Some(ProcessDescriptor {
                    pid: self.ids.pids[id.index()],
                    process_name: (process.name.clone() + &dialect::suffix(&label)).into(),
                    process_labels: vec![label.into()],
                    ..ProcessDescriptor::default()
                }),
                ..TrackDescriptor::default()
            })?;
        }
        for (id, track) in self.export.tracks()? {
            let mut descriptor = TrackDescriptor {
                uuid: self.ids.of_track(id),
                parent_uuid: self.ids.of_process(track.process),
                ..TrackDescriptor::default()
            };
            if !track.kind.is_thread() {
                descriptor.name = track.name.clone().into();
            } else {
                descriptor.thread = Some(ThreadDescriptor {
                    pid: self.ids.pids[track.process.index()],
                    tid: self.ids.tids[id.index()],
                    thread_name: track.name.clone().into(),
                    ..ThreadDescriptor::default()
                });
            }
            self.packets.descriptor(&descriptor)?;
        }
        Ok(())
    }

    fn title(&mut self, id: LabelId) -> Result<Title> {
        let id = self.firsts[id.index()];
        if let Some(title) = self.titles[id.index()] {
            return Ok(title);
        }
        let (trace, packets) = (self.export.trace, &mut self.packets);
        let label = trace.labels()?[id.index()];
        let (region, sites) = (&trace.regions()?[label.region.index()], trace.sites()?);
        let site = label.site.map(|site| &sites[site.index()]);
        let (file, line) = match site {
            Some(site) if !site.file.is_empty() => (&site.file, site.line),
            _ => (&region.file, region.line),
        };
        let location = SourceLocation {
            iid: u64::from(id.0) + 1,
            file_name: file.clone().into(),
            function_name: site.map(|site| site.function.clone().into()).unwrap_or_default(),
            line_number: line,
        };

        let title = Title {
            name: packets.intern(interned::EVENT_NAMES, &region.name),
            category: packets.intern(interned::CATEGORIES, categories::of(region)),
            location: packets.location(&location),
        };
        self.titles[id.index()] = Some(title);
        Ok(title)
    }

    /// Fills in the next event.
    fn describe(&mut self, label: LabelId, arguments: &[Argument]) -> Result<()> {
        let (title, keys) = (self.title(label)?, self.export.trace.keys()?);
        let event = &mut self.packets.event;
        (event.name_iid, event.source_location_iid) = (title.name, title.location);
        event.category_iids.push(title.category);
        for Argument { key, value } in arguments {
            self.packets.annotate(&keys[key.index()], value.into());
        }
        Ok(())
    }

    fn track(&mut self, track: TrackId) -> Result<()> {
        let mut strands = vec![self.ids.of_track(track)];
        self.export.replay(track, |moment| match moment {
            Moment::Enter(span, strand) => {
                while strands.len() <= strand as usize {
                    strands.push(self.ids.fresh());
                    self.packets.descriptor(&TrackDescriptor {
                        uuid: strands[strands.len() - 1],
                        parent_uuid: strands[0],
                        name: dialect::OVERLAPS.into(),
                        ..TrackDescriptor::default()
                    })?;
                }
                if let flags @ 1.. = supplement::flags(span) {
                    self.packets.annotate(supplement::FLAGS, Datum::Uint(flags));
                }
                if let Some(task) = span.task {
                    self.packets.annotate("task", Datum::Uint(task.0));
                }
                if !span.finished {
                    self.packets.annotate("unfinished", Datum::Uint(1));
                }
                self.describe(span.label, &span.arguments)?;
                self.packets.emit(kind::BEGIN, strands[strand as usize], span.start)
            }
            Moment::Leave(span, strand) => {
                self.packets.emit(kind::END, strands[strand as usize], span.end)
            }
            Moment::Instant(instant) => {
                self.describe(instant.label, &instant.arguments)?;
                self.packets.emit(kind::INSTANT, strands[0], instant.time)
            }
        })
    }

    /// Perfetto draws a flow from the slice that begins first, which for a late sender is the
    /// receive. So each end is an instant of its own, and the later one ends the flow.
    fn link(&mut self, link: &Link, flow: u64) -> Result<()> {
        let (name, packets) = (self.export.name_of(link)?, &mut self.packets);
        let mut ends = [(link.from, dialect::LINK_ENDS[0]), (link.to, dialect::LINK_ENDS[1])];
        ends.sort_by_key(|(end, _)| end.map(|end| end.time));
        for (index, (end, category)) in ends.into_iter().enumerate() {
            let Some(Point { track, time }) = end else { continue };
            packets.event.name_iid = packets.intern(interned::EVENT_NAMES, name);
            let interned = packets.intern(interned::CATEGORIES, category);
            packets.event.category_iids.push(interned);
            packets.annotate(dialect::KIND, Datum::Text(link.kind.name().as_bytes()));
            let bytes = Some(link.bytes).filter(|&bytes| bytes > 0);
            // A reader would make an empty process of a peer that is not written.
            let peer = link.peer.filter(|&peer| self.export.selection.has_process(peer));
            let peer = peer.map(|peer| self.ids.pids[peer.index()] as u64);
            let numbers =
                [(dialect::BYTES, bytes), (dialect::TAG, link.tag), (dialect::PEER, peer)];
            for (key, value) in numbers {
                value.into_iter().for_each(|value| packets.annotate(key, Datum::Uint(value)));
            }
            for (key, value) in supplement::link_fields(link, category == dialect::LINK_ENDS[0]) {
                packets.annotate(key, Datum::Uint(value));
            }
            let TrackEvent { flow_ids, terminating_flow_ids, .. } = &mut packets.event;
            if link.from.and(link.to).is_some() {
                [flow_ids, terminating_flow_ids][index].push(flow);
            }
            packets.emit(kind::INSTANT, self.ids.of_track(track), time)?;
        }
        Ok(())
    }

    fn counters(&mut self) -> Result<()> {
        for (id, counter) in self.export.counters()? {
            let (uuid, unit) = (self.ids.fresh(), UNITS.iter().position(|it| *it == counter.unit));
            self.packets.descriptor(&TrackDescriptor {
                uuid,
                parent_uuid: self.ids.of_process(counter.process),
                name: counter.name.clone().into(),
                counter: Some(CounterDescriptor {
                    unit: unit.unwrap_or(0) as i32,
                    unit_name: unit.map_or(counter.unit.clone().into(), |_| Vec::new()),
                    ..CounterDescriptor::default()
                }),
                ..TrackDescriptor::default()
            })?;
            self.export.values(id, |reading| {
                self.packets.event.double_counter_value = Some(reading.value);
                self.packets.emit(kind::COUNTER, uuid, reading.time)
            })?;
        }
        Ok(())
    }
}
