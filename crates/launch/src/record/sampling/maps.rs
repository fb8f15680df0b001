//! The code that another process has mapped, and the tables that unwind it.

use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use framehop::{ExplicitModuleSectionInfo, Module, Unwinder as _};
use object::elf::PF_X;
use object::{Object, ObjectSection, ObjectSegment, ReadCache, SegmentFlags};
use procfs::FromBufRead;
use procfs::process::{MMPermissions, MMapPath, MemoryMaps};
use rustc_hash::FxHashMap;
use weftline_preload::stacks::{Copied, Unwinder};

use super::Tools;

/// An address in no mapping has the list read again, but no more often than this.
const PATIENCE: Duration = Duration::from_millis(200);
/// With more binaries than this, those that no process maps are forgotten.
const MAX_BINARIES: usize = 256;

/// An executable or a library. Its tables are copies, since a mapped file that shrinks would end the drainer.
#[derive(Default)]
pub struct Binary {
    /// Tells it from all others.
    pub serial: u64,
    pub path: PathBuf,
    pub build_id: Vec<u8>,
    /// The places in the file that hold code, each with the address of its start.
    segments: Vec<(Range<u64>, u64)>,
    tables: ExplicitModuleSectionInfo<Rc<[u8]>>,
}

/// By path, inode and time of change.
#[derive(Default)]
pub struct Binaries {
    known: FxHashMap<(PathBuf, [i64; 3]), Rc<Binary>>,
    count: u64,
}

impl Binaries {
    /// The file that a thread knows by this path. One that cannot be read still has its name.
    fn open(&mut self, tid: u32, path: &Path) -> Rc<Binary> {
        let root = Some(PathBuf::from(format!("/proc/{tid}/root"))).filter(|it| it.exists());
        let reached = root.unwrap_or("/".into()).join(path.strip_prefix("/").unwrap_or(path));
        let status = fs::metadata(&reached).ok().filter(|it| it.is_file() && path.is_absolute());
        let version = status.as_ref().map(|it| [it.ino() as i64, it.mtime(), it.mtime_nsec()]);
        if self.known.len() > MAX_BINARIES {
            self.known.retain(|_, binary| Rc::strong_count(binary) > 1);
        }
        let read = || {
            self.count += 1;
            let contents = status.and_then(|_| Binary::read(&reached)).unwrap_or_default();
            Rc::new(Binary { serial: self.count, path: path.into(), ..contents })
        };
        Rc::clone(self.known.entry((path.into(), version.unwrap_or_default())).or_insert_with(read))
    }
}

impl Binary {
    fn read(path: &Path) -> Option<Self> {
        let cache = ReadCache::new(File::open(path).ok()?);
        let elf = object::File::parse(&cache).ok()?;
        let is_code = |flags| matches!(flags, SegmentFlags::Elf { p_flags } if p_flags & PF_X != 0);
        let segments = elf.segments().filter(|it| is_code(it.flags())).map(|segment| {
            let (start, length) = segment.file_range();
            (start..start.saturating_add(length), segment.address())
        });
        let [(eh_frame_svma, eh_frame), (eh_frame_hdr_svma, eh_frame_hdr)] =
            [".eh_frame", ".eh_frame_hdr"].map(|name| {
                let section = elf.section_by_name(name);
                section
                    .and_then(|it| {
                        Some((
                            it.address()..it.address().saturating_add(it.size()),
                            Rc::from(it.data().ok()?),
                        ))
                    })
                    .unzip()
            });
        let tables = ExplicitModuleSectionInfo {
            eh_frame_svma,
            eh_frame,
            eh_frame_hdr_svma,
            eh_frame_hdr,
            ..Default::default()
        };
        let build_id = elf.build_id().ok().flatten().unwrap_or_default().into();
        Some(Self { build_id, segments: segments.collect(), tables, ..Self::default() })
    }

    /// What its own addresses count from, where `place` maps its file from `offset` on.
    fn bias(&self, place: &Range<u64>, offset: u64) -> u64 {
        let end = offset.saturating_add(place.end - place.start);
        let segment =
            self.segments.iter().find(|(range, _)| range.start < end && offset < range.end);
        let shift = segment.map_or(0, |(range, address)| address.wrapping_sub(range.start));
        place.start.wrapping_sub(offset).wrapping_sub(shift)
    }
}

/// The address after the first byte of an instruction: in a binary, or else in the process.
pub struct Frame {
    pub binary: Option<Rc<Binary>>,
    pub address: u64,
}

struct Mapping {
    place: Range<u64>,
    offset: u64,
    /// `None` for code that was made at run time.
    path: Option<PathBuf>,
    /// With its bias, once a stack has led into it.
    binary: Option<(Rc<Binary>, u64)>,
}

#[derive(Default)]
pub struct Maps {
    /// In the order of their addresses.
    mappings: Vec<Mapping>,
    unwinder: Unwinder<Rc<[u8]>>,
    /// When the list was read, unless it has changed since.
    read_at: Option<Instant>,
    is_recorded: bool,
}

impl Maps {
    pub fn outdate(&mut self) {
        self.read_at = None;
    }

    /// Reads the list if it has changed. Returns whether the process is one of the run's, since a process in
    /// another namespace gives an id that means something else here.
    pub fn refresh(&mut self, tid: u32, tools: &Tools) -> bool {
        if self.read_at.is_some() {
            return self.is_recorded;
        }
        self.read_at = Some(Instant::now());
        let bytes = fs::read(format!("/proc/{tid}/maps")).unwrap_or_default();
        let all = MemoryMaps::from_buf_read(String::from_utf8_lossy(&bytes).as_bytes())
            .map_or(Vec::new(), |it| it.0);
        // The last samples of a process that has ended are read by the list that it had.
        if all.is_empty() {
            return self.is_recorded;
        }
        self.is_recorded = all
            .iter()
            .any(|it| matches!(&it.pathname, MMapPath::Path(path) if path.ends_with(&tools.mark)));
        let code = all.into_iter().filter(|it| it.perms.contains(MMPermissions::EXECUTE));
        let mappings = code.map(|map| {
            let path = match map.pathname {
                MMapPath::Path(path) if !path.to_string_lossy().starts_with("/memfd:") => {
                    Some(path)
                }
                MMapPath::Vdso => Some("linux-vdso.so.1".into()),
                _ => None,
            };
            Mapping { place: map.address.0..map.address.1, offset: map.offset, path, binary: None }
        });
        (self.mappings, self.unwinder) = (mappings.collect(), Unwinder::default());
        self.is_recorded
    }

    fn around(&self, address: u64) -> Option<usize> {
        let index = self.mappings.partition_point(|it| it.place.end <= address);
        self.mappings.get(index)?.place.contains(&address).then_some(index)
    }

    /// The frames of a sample, the innermost first, and whether its copy of the stack held them all.
    pub fn unwind(&mut self, tid: u32, copied: &Copied, tools: &mut Tools) -> (Vec<Frame>, bool) {
        if self.around(copied.start.pc()).is_none()
            && self.read_at.is_some_and(|it| it.elapsed() > PATIENCE)
        {
            self.outdate();
        }
        self.refresh(tid, tools);
        // A binary is read when a stack first leads into it, and the walk then begins again.
        'walk: loop {
            let (walked, is_whole) = tools.walker.walk_copy(Some(&self.unwinder), copied);
            let mut frames = Vec::with_capacity(walked.len() / 8);
            for word in walked.as_chunks().0 {
                let address = u64::from_le_bytes(*word).wrapping_add(frames.is_empty().into());
                let Some(index) = self.around(address.wrapping_sub(1)) else {
                    // What follows an address that is no code is a guess.
                    frames.extend(frames.is_empty().then_some(Frame { binary: None, address }));
                    break;
                };
                let Mapping { place, offset, path, binary } = &mut self.mappings[index];
                if let (Some(path), None) = (path, &binary) {
                    let opened = tools.binaries.open(tid, path);
                    let bias = opened.bias(place, *offset);
                    self.unwinder.add_module(Module::new(
                        String::new(),
                        place.clone(),
                        bias,
                        opened.tables.clone(),
                    ));
                    *binary = Some((opened, bias));
                    continue 'walk;
                }
                let (binary, bias) = binary.clone().unzip();
                frames.push(Frame { binary, address: address.wrapping_sub(bias.unwrap_or(0)) });
            }
            return (frames, is_whole);
        }
    }
}
