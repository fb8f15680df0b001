//! What threads do, as numbers that all tracks share.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use weftline_model::{Category, LabelId, Region, Role, Site, StackId};
use weftline_store::{Result, Trace};

use super::semaphores::may_be_lock;

/// With more call paths than this, a new one forgets its callers.
const MAX_NODES: usize = 1 << 20;

/// What can be blamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum CodeRegion {
    /// Being in a span, and in none within it.
    Span(LabelId),
    /// Running in no span, after one and before another.
    Gap(Option<LabelId>, Option<LabelId>),
    /// Having nothing to run.
    Idle,
}

/// A code region beneath the spans that hold it. Node 0 is no span.
#[derive(Clone, Copy)]
pub struct Node {
    pub parent: u32,
    pub code_region: u32,
}

/// A label's code region has the label's number.
pub struct Activities {
    pub code_regions: Vec<CodeRegion>,
    /// By code region: whether it is waiting, or being idle.
    pub waits: Vec<bool>,
    /// By label: whether it is waiting to be given work, or for those who were given it.
    pub parks: Vec<bool>,
    /// By label: whether it is the latter.
    pub joins: Vec<bool>,
    /// By label: whether it is a sleep.
    pub sleeps: Vec<bool>,
    /// By label: whether it is waiting for a lock.
    locks: Vec<bool>,
    /// By label: whether it is waiting for a semaphore that may turn out to be one.
    pub semaphores: Vec<bool>,
    pub nodes: Vec<Node>,
    code_region_numbers: FxHashMap<CodeRegion, u32>,
    node_numbers: FxHashMap<(u32, u32), u32>,
}

/// A place in the program.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Code {
    /// Its region, or the calls that it lies between.
    pub region: String,
    /// Its source file, or empty.
    pub file: String,
    /// The line in that file, or 0.
    pub line: u32,
}

impl Code {
    /// Such as `solve.c:12`, or empty.
    pub fn place(&self) -> String {
        let name = self.file.rsplit('/').next().unwrap_or_default();
        if self.line == 0 { name.to_owned() } else { format!("{name}:{}", self.line) }
    }

    /// The region, and its place unless the name has that.
    pub fn phrase(&self) -> String {
        let place = self.place();
        if self.region.contains(&place) {
            self.region.clone()
        } else {
            format!("{} ({place})", self.region)
        }
    }
}

pub fn region_of(trace: &Trace, label: LabelId) -> Result<&Region> {
    Ok(&trace.regions()?[trace.labels()?[label.index()].region.index()])
}

/// Whether it is a call such as `MPI_File_write_all`, in which ranks may wait for one another.
pub fn is_collective_io(region: &Region) -> bool {
    region.role == Role::Io
        && region.name.starts_with("MPI_File_")
        && region.name.ends_with("_all")
        && !region.name.starts_with("MPI_File_i")
}

pub fn path_of(trace: &Trace, label: LabelId) -> Result<Option<StackId>> {
    let sites = trace.sites()?;
    Ok(trace.labels()?[label.index()].site.and_then(|site| sites[site.index()].path))
}

/// A futex is a lock if one of Rust's locks waits on it, unless that lock is within a channel.
fn is_lock_wait(trace: &Trace, label: LabelId) -> Result<bool> {
    const LOCKS: [&str; 4] = ["lock_contended", "read_contended", "write_contended", "lock_slow"];
    const CHANNELS: [&str; 2] = ["std::sync::mpmc::", "crossbeam_channel::"];
    let Region { name, category, role, .. } = region_of(trace, label)?;
    Ok(match (*role, path_of(trace, label)?) {
        _ if *category == Category::System && name.starts_with("flock") => true,
        (Role::Blocked, Some(path)) => {
            let frames = crate::samples::frames(trace, path)?;
            let is_lock = |site: &&Site| {
                site.is_standard_library() && LOCKS.iter().any(|it| site.function.ends_with(it))
            };
            let is_channel = |site: &&Site| CHANNELS.iter().any(|it| site.function.contains(it));
            frames.iter().any(is_lock) && !frames.iter().any(is_channel)
        }
        (role, _) => role == Role::LockWait,
    })
}

/// At its call site, or else where it is declared.
pub fn code_of(trace: &Trace, label: LabelId) -> Result<Code> {
    let (region, sites) = (region_of(trace, label)?, trace.sites()?);
    let site = trace.labels()?[label.index()].site.map(|site| &sites[site.index()]);
    let (file, line) = site
        .filter(|it| !it.file.is_empty())
        .map_or((&region.file, region.line), |it| (&it.file, it.line));
    Ok(Code { region: region.name.clone(), file: file.clone(), line })
}

impl Activities {
    /// Threads come to the same code from different calls, so a gap counts by the call that ends it.
    pub fn place(&self, code_region: u32) -> CodeRegion {
        match self.code_regions[code_region as usize] {
            CodeRegion::Gap(_, before @ Some(_)) => CodeRegion::Gap(None, before),
            other => other,
        }
    }

    pub fn new(trace: &Trace) -> Result<Self> {
        let labels = (0..trace.labels()?.len() as u32).map(LabelId);
        let waits = labels
            .clone()
            .map(|label| region_of(trace, label).map(|it| it.waits || is_collective_io(it)));
        let locks = labels.clone().map(|it| is_lock_wait(trace, it)).collect::<Result<Vec<_>>>()?;
        let parks = labels.clone().map(|label| {
            let Region { category, role, .. } = *region_of(trace, label)?;
            let is_passive = matches!(role, Role::Blocked | Role::Join) && !locks[label.index()];
            Ok(category == Category::System && is_passive)
        });
        let mut all = Self {
            parks: parks.collect::<Result<_>>()?,
            joins: labels
                .clone()
                .map(|it| Ok(region_of(trace, it)?.role == Role::Join))
                .collect::<Result<_>>()?,
            sleeps: labels
                .clone()
                .map(|it| Ok(region_of(trace, it)?.role == Role::Sleep))
                .collect::<Result<_>>()?,
            locks,
            semaphores: labels.clone().map(|it| may_be_lock(trace, it)).collect::<Result<_>>()?,
            code_regions: labels.map(CodeRegion::Span).collect(),
            waits: waits.collect::<Result<_>>()?,
            nodes: Vec::new(),
            code_region_numbers: FxHashMap::default(),
            node_numbers: FxHashMap::default(),
        };
        all.node(0, CodeRegion::Idle);
        Ok(all)
    }

    /// For each label, the one that stands for its call on all paths. One call of `futex` serves both
    /// locks and channels, and those stay apart. So do all paths to a semaphore.
    pub fn firsts(&self, trace: &Trace) -> Result<Vec<LabelId>> {
        let (mut firsts, labels) = (FxHashMap::default(), (0..).map(LabelId));
        let calls = crate::first_of_site(trace)?.into_iter().zip(&self.locks);
        let first = |(call, label): (_, LabelId)| match self.semaphores[label.index()] {
            true => label,
            false => *firsts.entry(call).or_insert(label),
        };
        Ok(calls.zip(labels).map(first).collect())
    }

    pub fn take_for_lock(&mut self, label: u32) {
        (self.locks[label as usize], self.parks[label as usize]) = (true, false);
    }

    /// Node 0 is also being idle.
    pub fn node(&mut self, parent: u32, code_region: CodeRegion) -> u32 {
        let code_region = match code_region {
            CodeRegion::Span(label) => label.0,
            _ => *self.code_region_numbers.entry(code_region).or_insert_with(|| {
                self.code_regions.push(code_region);
                self.waits.push(code_region == CodeRegion::Idle);
                self.code_regions.len() as u32 - 1
            }),
        };
        let is_full =
            self.nodes.len() > MAX_NODES && !self.node_numbers.contains_key(&(parent, code_region));
        let parent = if is_full { 0 } else { parent };
        *self.node_numbers.entry((parent, code_region)).or_insert_with(|| {
            self.nodes.push(Node { parent, code_region });
            self.nodes.len() as u32 - 1
        })
    }

    /// Each node's parent and code region, for another rank to [`adopt`](Self::adopt).
    pub fn outline(&self) -> Vec<(u32, CodeRegion)> {
        self.nodes
            .iter()
            .map(|node| (node.parent, self.code_regions[node.code_region as usize]))
            .collect()
    }

    /// Returns what its nodes are numbered here.
    pub fn adopt(&mut self, outline: &[(u32, CodeRegion)]) -> Vec<u32> {
        let mut numbers = vec![0];
        for &(parent, code_region) in &outline[1..] {
            numbers.push(self.node(numbers[parent as usize], code_region));
        }
        numbers
    }

    #[inline]
    pub fn code_region(&self, node: u32) -> u32 {
        self.nodes[node as usize].code_region
    }

    #[inline]
    pub fn is_waiting(&self, node: u32) -> bool {
        self.waits[self.code_region(node) as usize]
    }

    #[inline]
    pub fn is_parked(&self, node: u32) -> bool {
        self.parks.get(self.code_region(node) as usize) == Some(&true)
    }

    #[inline]
    pub fn awaits_lock(&self, code_region: u32) -> bool {
        self.locks.get(code_region as usize) == Some(&true)
    }

    /// For each node, 1 if its code region is chosen, and otherwise 0.
    pub fn shares(&self, is_chosen: impl Fn(u32) -> bool) -> Vec<f32> {
        self.nodes.iter().map(|node| f32::from(is_chosen(node.code_region))).collect()
    }

    /// Code in no region is named by the calls around it, and has the line of the later.
    pub fn code(&self, trace: &Trace, code_region: u32) -> Result<Code> {
        let (after, before) = match self.code_regions[code_region as usize] {
            CodeRegion::Span(label) => return code_of(trace, label),
            CodeRegion::Idle => {
                let has_workers = trace
                    .tracks()?
                    .iter()
                    .any(|it| it.runs_tasks || it.kind == weftline_model::TrackKind::Worker);
                let region =
                    if has_workers { "the scheduler" } else { "time that the trace does not show" };
                return Ok(Code { region: region.into(), ..Code::default() });
            }
            CodeRegion::Gap(after, before) => (after, before),
        };
        let [after, before] =
            [after, before].map(|it| it.map(|label| code_of(trace, label)).transpose());
        let (after, before) = (after?, before?);
        let region = match (&after, &before) {
            (Some(a), Some(b)) => format!("the code between {} and {}", a.phrase(), b.phrase()),
            (Some(a), None) => format!("the code after {}", a.phrase()),
            (None, Some(b)) => format!("the code before {}", b.phrase()),
            (None, None) => "code in no region".into(),
        };
        Ok(Code { region, ..before.or(after).unwrap_or_default() })
    }
}
