//! Writes samples as `PerfSample` packets, with their interned stacks.

use rustc_hash::FxHashSet;
use weftline_analysis::samples::name_of;
use weftline_model::{SiteId, StackId};

use super::ids::Ids;
use super::packets::Packets;
use crate::perfetto::proto::{Callstack, Frame, Mapping, PerfSample, interned};
use crate::{Export, Result};

/// `Profiling.CpuMode.MODE_USER`.
const USER_MODE: i32 = 2;

/// What has been interned. A row's id there is one more than ours, and a mapping's is its path's.
#[derive(Default)]
struct Known {
    stacks: FxHashSet<StackId>,
    sites: FxHashSet<SiteId>,
    mappings: FxHashSet<u64>,
}

impl Known {
    fn stack<'a>(
        &mut self,
        id: StackId,
        export: &Export<'a>,
        out: &mut Packets<'a>,
    ) -> Result<u64> {
        let (stacks, sites, iid) =
            (export.trace.stacks()?, export.trace.sites()?, u64::from(id.0) + 1);
        if !self.stacks.insert(id) {
            return Ok(iid);
        }
        let mut frame_ids = Vec::new();
        for stack in std::iter::successors(Some(id), |it| stacks[it.index()].caller) {
            let row = stacks[stack.index()].site;
            let (site, iid) = (&sites[row.index()], u64::from(row.0) + 1);
            frame_ids.push(iid);
            if self.sites.insert(row) {
                let path = out.intern(interned::MAPPING_PATHS, site.module.trim_start_matches('/'));
                if self.mappings.insert(path) {
                    out.define(
                        interned::MAPPINGS,
                        &Mapping { iid: path, path_string_ids: vec![path] },
                    );
                }
                let function_name_id = out.intern(interned::FUNCTION_NAMES, name_of(site));
                let frame = Frame { iid, function_name_id, mapping_id: path, rel_pc: site.address };
                out.define(interned::FRAMES, &frame);
            }
        }
        frame_ids.reverse();
        out.define(interned::CALLSTACKS, &Callstack { iid, frame_ids });
        Ok(iid)
    }
}

pub fn write<'a>(export: &Export<'a>, ids: &Ids, out: &mut Packets<'a>) -> Result<()> {
    let (tracks, mut known) = (export.trace.tracks()?, Known::default());
    export.samples(|sample| {
        let (pid, tid) = (
            ids.pids[tracks[sample.track.index()].process.index()],
            ids.tids[sample.track.index()],
        );
        let callstack_iid = known.stack(sample.stack, export, out)?;
        let packet =
            PerfSample { pid: pid as u32, tid: tid as u32, callstack_iid, cpu_mode: USER_MODE };
        out.sample(&packet, sample.time)
    })
}
