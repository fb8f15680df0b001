//! Writes the object form, an event a line.
//!
//! Viewers drop a span that overlaps another without nesting, so such a span goes on a thread of
//! its own, whose metadata says where it belongs.

use std::io::Write;

use rustc_hash::FxHashSet;
use serde_json::json;
use weftline_analysis::samples::name_of;
use weftline_model::{
    Argument, LabelId, Link, LinkKind, Process, ProcessId, Sample, StackId, TaskId, TrackId, Value,
};
use weftline_store::Moment;

use super::{LINK_PREFIX, SUPPLEMENT};
use crate::export::Microseconds;
use crate::{Export, Result, categories, supplement};

struct Writer<'a> {
    out: &'a mut dyn Write,
    /// For each label, its `name`, `cat` and `sf` fields, and its source line, as JSON.
    labels: Vec<(String, Option<String>)>,
    /// For each label, its call path.
    paths: Vec<Option<StackId>>,
    /// The stacks that were referred to.
    used: Vec<bool>,
    keys: Vec<String>,
    /// For each process.
    pids: Vec<u32>,
    /// For each track.
    threads: Vec<(u32, u64)>,
    /// No track has this tid or a higher one.
    spare_tid: u64,
    separator: &'static str,
}

/// How a file begins, around the time of the start.
const OPENING: [&str; 2] =
    [r#"{"displayTimeUnit":"ns","baseTimeNanoseconds":"#, r#","traceEvents":["#];

/// Whether [`write`] wrote the file that begins with these bytes.
pub fn is_own(head: &[u8]) -> bool {
    head.strip_prefix(OPENING[0].as_bytes()).is_some_and(|rest| {
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        rest[digits..].starts_with(OPENING[1].as_bytes())
    })
}

/// Writes the part of a trace.
pub fn write(export: &Export, out: &mut dyn Write) -> Result<()> {
    export.need_timeline("Chrome JSON")?;
    let started = export.trace.run().started_unix_ns;
    write!(out, "{}{started}{}", OPENING[0], OPENING[1])?;
    let mut writer = Writer::new(export, out)?;
    writer.metadata(export)?;
    export.selection.tracks().try_for_each(|track| writer.track(export, track))?;
    writer.counters(export)?;
    let mut ids = 1..;
    export
        .links(|link| writer.flow(&link, export.name_of(&link)?, ids.next().unwrap_or_default()))?;
    let native = supplement::Native { sync: |_| false, link: None, key: &|_| 0 };
    let anywhere = export.selection.tracks().next();
    supplement::write(export, native, |track, record| {
        let Some(track) = track.or(anywhere) else { return Ok(()) };
        writer.begin('M', writer.threads[track.index()])?;
        Ok(write!(writer.out, r#","name":"{SUPPLEMENT}","args":{{"record":{record}}}}}"#)?)
    })?;
    writer.out.write_all(b"\n]")?;
    writer.stacks(export)?;
    Ok(writer.out.write_all(b"}\n")?)
}

/// The ids themselves where they tell everything apart, and else places in the list.
fn distinct(ids: Vec<u32>) -> Vec<u32> {
    let are_distinct = ids.iter().collect::<FxHashSet<_>>().len() == ids.len();
    if are_distinct { ids } else { (1..).take(ids.len()).collect() }
}

fn title(process: &Process) -> String {
    match process.world {
        Some(_) => format!("rank {} {}", process.number, process.name).trim_end().to_owned(),
        None => process.name.clone(),
    }
}

impl<'a> Writer<'a> {
    fn new(export: &Export, out: &'a mut dyn Write) -> Result<Self> {
        let trace = export.trace;
        let (regions, sites, tracks) = (trace.regions()?, trace.sites()?, trace.tracks()?);
        let path_of = |label: &weftline_model::Label| sites[label.site?.index()].path;
        let labels = trace.labels()?.iter().map(|label| {
            let region = &regions[label.region.index()];
            let category = categories::of(region);
            let site = label.site.map(|site| &sites[site.index()]).filter(|site| site.line > 0);
            let (file, line) =
                site.map_or((&region.file, region.line), |site| (&site.file, site.line));
            let source = (line > 0).then(|| json!(format!("{file}:{line}")).to_string());
            let path = path_of(label).map(|it| format!(r#","sf":{}"#, it.0)).unwrap_or_default();
            (format!(r#""name":{},"cat":{}{path}"#, json!(region.name), json!(category)), source)
        });
        let pids = distinct(trace.processes()?.iter().map(|process| process.number).collect());
        let tids = distinct(tracks.iter().map(|track| track.tid).collect());
        let threads =
            tracks.iter().zip(&tids).map(|(track, &tid)| (pids[track.process.index()], tid.into()));
        Ok(Self {
            out,
            labels: labels.collect(),
            paths: trace.labels()?.iter().map(path_of).collect(),
            used: vec![false; trace.stacks()?.len()],
            keys: trace.keys()?.iter().map(|key| json!(key).to_string()).collect(),
            threads: threads.collect(),
            spare_tid: tids.iter().max().map_or(0, |&tid| u64::from(tid) + 1),
            pids,
            separator: "\n",
        })
    }

    /// Writes an event's first fields.
    fn begin(&mut self, phase: char, (pid, tid): (u32, u64)) -> Result<()> {
        let separator = std::mem::replace(&mut self.separator, ",\n");
        Ok(write!(self.out, r#"{separator}{{"ph":"{phase}","pid":{pid},"tid":{tid}"#)?)
    }

    fn describe(
        &mut self,
        name: &str,
        thread: (u32, u64),
        arguments: serde_json::Value,
    ) -> Result<()> {
        self.begin('M', thread)?;
        Ok(write!(self.out, r#","name":"{name}","args":{arguments}}}"#)?)
    }

    fn metadata(&mut self, export: &Export) -> Result<()> {
        for (ProcessId(row), process) in export.processes()? {
            let host = &export.trace.hosts()?[process.host.index()].name;
            let mut arguments =
                json!({"name": title(process), "program": process.name, "host": host});
            if let Some(world) = process.world {
                (arguments["world"], arguments["rank"]) = (world.into(), process.number.into());
            }
            let place = (self.pids[row as usize], 0);
            self.describe("process_name", place, arguments)?;
            self.describe("process_sort_index", place, json!({"sort_index": row}))?;
        }
        for (id, track) in export.tracks()? {
            let arguments = json!({"name": track.name, "kind": track.kind.name()});
            self.describe("thread_name", self.threads[id.index()], arguments)?;
        }
        Ok(())
    }

    fn track(&mut self, export: &Export, id: TrackId) -> Result<()> {
        let (thread, name) = (self.threads[id.index()], &export.trace.tracks()?[id.index()].name);
        let mut strands = vec![thread];
        export.replay(id, |moment| match moment {
            Moment::Enter(span, strand) => {
                if strand as usize == strands.len() {
                    let more = (thread.0, self.spare_tid);
                    self.spare_tid += 1;
                    strands.push(more);
                    let name = format!("{name} (overlapping {strand})");
                    let arguments = json!({"name": name, "overflow_of": thread.1});
                    self.describe("thread_name", more, arguments)?;
                }
                self.begin('X', strands[strand as usize])?;
                let [start, length] =
                    [span.start, span.end.saturating_sub(span.start)].map(Microseconds);
                write!(self.out, r#","ts":{start},"dur":{length}"#)?;
                self.end(span.label, &span.arguments, span.task, supplement::flags(span))
            }
            Moment::Instant(instant) => {
                self.begin('i', thread)?;
                write!(self.out, r#","ts":{},"s":"t""#, Microseconds(instant.time))?;
                self.end(instant.label, &instant.arguments, None, 0)
            }
            Moment::Leave(..) => Ok(()),
        })
    }

    /// Writes an event's name and arguments.
    fn end(
        &mut self,
        label: LabelId,
        arguments: &[Argument],
        task: Option<TaskId>,
        flags: u64,
    ) -> Result<()> {
        if let Some(path) = self.paths[label.index()] {
            self.used[path.index()] = true;
        }
        let (names, source) = &self.labels[label.index()];
        write!(self.out, r#",{names},"args":{{"#)?;
        let mut separator = "";
        let mut member = |key: &str, value: &dyn std::fmt::Display| {
            write!(self.out, "{}{key}:{value}", std::mem::replace(&mut separator, ","))
        };
        if flags != 0 {
            member(&format!("\"{}\"", supplement::FLAGS), &flags)?;
        }
        source.iter().try_for_each(|source| member("\"source\"", source))?;
        task.iter().try_for_each(|task| member("\"task\"", &task.0))?;
        for Argument { key, value } in arguments {
            let value = match value {
                Value::Float(number) if !number.is_finite() => json!(number.to_string()),
                value => json!(value),
            };
            member(&self.keys[key.index()], &value)?;
        }
        Ok(self.out.write_all(b"}}")?)
    }

    fn counters(&mut self, export: &Export) -> Result<()> {
        for (id, counter) in export.counters()? {
            let (name, unit) = (json!(counter.name).to_string(), json!(counter.unit).to_string());
            export.values(id, |reading| {
                if !reading.value.is_finite() {
                    export.leave_out("counter values that are not finite", 1);
                    return Ok(());
                }
                self.begin('C', (self.pids[counter.process.index()], 0))?;
                let (time, value) = (Microseconds(reading.time), json!(reading.value));
                Ok(write!(
                    self.out,
                    r#","ts":{time},"name":{name},"unit":{unit},"args":{{"value":{value}}}}}"#
                )?)
            })?;
        }
        Ok(())
    }

    /// Writes the samples, and then the frames that they and the events refer to, if there are any.
    fn stacks(&mut self, export: &Export) -> Result<()> {
        let (stacks, sites) = (export.trace.stacks()?, export.trace.sites()?);
        let mut opening = Some(r#","samples":["#);
        export.samples(|Sample { track, time, stack, weight, .. }| {
            self.used[stack.index()] = true;
            let ((pid, tid), before) = (self.threads[track.index()], opening.take().unwrap_or(","));
            let (time, weight, stack) = (Microseconds(time), Microseconds(weight), stack.0);
            writeln!(self.out, "{before}")?;
            Ok(write!(
                self.out,
                r#"{{"name":"cpu","pid":{pid},"tid":{tid},"ts":{time},"sf":{stack},"weight":{weight}}}"#
            )?)
        })?;
        self.out.write_all(if opening.is_none() { b"\n]" } else { b"" })?;
        // A caller is an earlier row.
        for (row, stack) in stacks.iter().enumerate().rev() {
            if let Some(caller) = stack.caller.filter(|_| self.used[row]) {
                self.used[caller.index()] = true;
            }
        }
        let mut opening = Some(r#","stackFrames":{"#);
        for (row, stack) in stacks.iter().enumerate().filter(|(row, _)| self.used[*row]) {
            let site = &sites[stack.site.index()];
            let mut frame = json!({"name": name_of(site), "category": site.module});
            if let Some(caller) = stack.caller {
                frame["parent"] = caller.0.to_string().into();
            }
            write!(self.out, "{}\n\"{row}\":{frame}", opening.take().unwrap_or(","))?;
        }
        Ok(self.out.write_all(if opening.is_none() { b"\n}" } else { b"" })?)
    }

    fn flow(&mut self, link: &Link, name: &str, id: u64) -> Result<()> {
        let (name, kind) = (json!(name), link.kind.name());
        let prefix = if link.kind == LinkKind::Message { "" } else { LINK_PREFIX };
        let tag = link.tag.map(|tag| format!(r#","tag":{tag}"#)).unwrap_or_default();
        for (phase, end, binding) in [('s', link.from, ""), ('f', link.to, r#","bp":"e""#)] {
            let Some(end) = end else { continue };
            self.begin(phase, self.threads[end.track.index()])?;
            let more = supplement::link_fields(link, phase == 's');
            let more = String::from_iter(more.map(|(name, value)| format!(r#","{name}":{value}"#)));
            write!(
                self.out,
                r#","ts":{},"id":{id}{binding},"name":{name},"cat":"{prefix}{kind}","args":{{"bytes":{}{tag}{more}}}}}"#,
                Microseconds(end.time),
                link.bytes
            )?;
        }
        Ok(())
    }
}
