//! Reads a trace packet by packet.
//!
//! A descriptor or a snapshot of the clocks may come after events that need it. Few files are like
//! that, so only those are read a second time, with what the first reading found.

mod annotations;
mod atrace;
mod clocks;
mod counters;
mod descriptors;
mod events;
mod flows;
mod ftrace;
mod legacy;
mod names;
mod packet;
mod places;
mod sequence;

use std::io::{self, Read};

use flate2::bufread::{GzDecoder, ZlibDecoder};
use rustc_hash::FxHashMap;
use ruzstd::decoding::StreamingDecoder;
use tempfile::NamedTempFile;
use weftline_model::Time;

use self::clocks::Clocks;
use self::descriptors::Descriptors;
use self::ftrace::Kernel;
use self::names::Names;
pub use self::packet::{Packet, name_of};
use self::places::{Places, Target};
use self::sequence::Sequence;
use super::dialect::SUPPLEMENT;
use super::proto::packet::*;
use super::proto::{PACKET, TrackEvent};
use crate::protobuf::{Field, Stream, decode, fields, malformed};
use crate::{Builder, Error, Job, Notes, Result, Source, limits, supplement};
use weftline_build::{Arguments, signed};

/// Each writer of each traced thread has one.
const MAX_SEQUENCES: u64 = 1 << 20;

struct Reader<'a> {
    builder: Builder<'a>,
    names: Names,
    clocks: Clocks,
    descriptors: Descriptors,
    places: Places,
    kernel: Kernel,
    /// Those of the event in hand.
    arguments: Arguments,
    /// How many packets there were of each kind.
    packets: FxHashMap<u32, u64>,
    /// The bytes of the file so far, and those that compression and interning made of them.
    stored: u64,
    expanded: u64,
    typed_arguments: u64,
    losses: u64,
    /// Whether the file can be read again, and will be if anything comes late.
    may_repeat: bool,
    /// Whether this reading is only for the tracks and the clocks.
    is_survey: bool,
    /// Whether we wrote the file.
    is_own: bool,
    supplement: supplement::Reader,
}

/// What a [`Reader`] is lent a part of for each packet.
#[derive(Default)]
struct Sequences {
    states: FxHashMap<u32, Box<Sequence>>,
    event: TrackEvent,
}

pub fn read(source: Source, job: &Job) -> Result<NamedTempFile> {
    let path = source.path().to_owned();
    let mut reader = Reader { may_repeat: path.is_file(), ..Reader::new(Builder::new(job)?) };
    reader.read(source)?;
    if reader.will_repeat() {
        *job.flaws() = Notes::default();
        job.progress.begin("reading again", path.metadata()?.len());
        reader = reader.again(Builder::new(job)?);
        reader.read(Source::open(&path, job)?)?;
    }
    reader.finish()?.finish("Perfetto")
}

/// One of several files cannot be taken back out of the builder, so it is always surveyed first.
pub fn add<'a>(
    source: Source,
    builder: Builder<'a>,
    job: &'a Job<'a>,
) -> Result<(Builder<'a>, Option<u32>)> {
    let quiet = Job::new(job.folder, &());
    let mut survey = Reader { is_survey: true, ..Reader::new(Builder::new(&quiet)?) };
    survey.read(Source::open(source.path(), &quiet)?)?;
    let mut reader = survey.again(builder);
    reader.read(source)?;
    Ok((reader.finish()?, None))
}

/// Takes one compressed frame off `data`. It stops once `out` is past the limit.
fn unpack_frame(kind: u32, data: &mut &[u8], out: &mut Vec<u8>) -> io::Result<usize> {
    let decoder: Box<dyn Read> = match (kind, *data) {
        (ZSTD_PACKETS, _) => Box::new(StreamingDecoder::new(data).map_err(io::Error::other)?),
        (_, [0x1f, 0x8b, ..]) => Box::new(GzDecoder::new(data)),
        _ => Box::new(ZlibDecoder::new(data)),
    };
    decoder.take(limits::RECORD + 1 - out.len() as u64).read_to_end(out)
}

impl<'a> Reader<'a> {
    fn new(builder: Builder<'a>) -> Self {
        Self {
            builder,
            names: Names::new(),
            clocks: Clocks::default(),
            descriptors: Descriptors::default(),
            places: Places::default(),
            kernel: Kernel::default(),
            arguments: Arguments::default(),
            packets: FxHashMap::default(),
            stored: 0,
            expanded: 0,
            typed_arguments: 0,
            losses: 0,
            may_repeat: false,
            is_survey: false,
            is_own: false,
            supplement: supplement::Reader::default(),
        }
    }

    /// A reader that starts with the tracks and the clocks that this one has found.
    fn again(self, builder: Builder) -> Reader {
        let Reader { mut clocks, mut descriptors, names, .. } = self;
        (clocks.settled, clocks.came_late, descriptors.came_late) = (true, false, false);
        Reader { clocks, descriptors, names: names.texts_only(), ..Reader::new(builder) }
    }

    fn supplement(&mut self, record: &[u8]) -> Result<()> {
        let place =
            match supplement::key_of(record).map(|uuid| self.target(uuid, None)).transpose()? {
                Some(Target::Row(row)) => Some((self.builder.track(row).process, row)),
                _ => None,
            };
        // The trace's clock stands in for the boot clock.
        self.supplement.add(record, &mut self.builder, place)
    }

    fn came_late(&self) -> bool {
        self.clocks.came_late || self.descriptors.came_late
    }

    fn will_repeat(&self) -> bool {
        self.is_survey || (self.may_repeat && self.came_late())
    }

    fn read(&mut self, source: Source) -> Result<()> {
        let path = source.path().to_owned();
        self.is_own = super::is_own(source.head());
        let (mut stream, mut sequences) = (Stream::new(source), Sequences::default());
        let (mut damaged, mut first_damaged) = (0, 0);
        while let Some(field) = stream.next(&mut self.builder.notes)? {
            let (PACKET, Field::Bytes(bytes)) = field else {
                let place = format_args!("byte {}", stream.start);
                self.builder.notes.damaged(&path, place, "no packet begins there");
                break;
            };
            self.stored += bytes.len() as u64;
            match self.packet(bytes, &mut sequences, false) {
                Err(Error::Damaged(_)) if damaged > 0 => damaged += 1,
                Err(Error::Damaged(_)) => (damaged, first_damaged) = (1, stream.start),
                other => other?,
            }
        }
        if damaged > 0 {
            self.builder.notes.skip("damaged packet", damaged);
            self.builder.notes.lack(format_args!(
                "{} has a damaged packet at byte {first_damaged}; the whole ones are shown.",
                path.display()
            ));
        }
        Ok(())
    }

    fn packet(&mut self, bytes: &[u8], sequences: &mut Sequences, unpacked: bool) -> Result<()> {
        let packet = Packet::parse(bytes)?;
        let (kind, data) = packet.data.unwrap_or_default();
        *self.packets.entry(kind).or_default() += 1;
        if matches!(kind, DEFLATED_PACKETS | ZSTD_PACKETS) {
            return if unpacked { Err(malformed()) } else { self.unpack(kind, data, sequences) };
        }
        limits::check(sequences.states.len() as u64, MAX_SEQUENCES, "the number of sequences")?;
        let sequence = sequences.states.entry(packet.sequence).or_default();
        self.losses += u64::from(packet.follows_loss && sequence.has_begun);
        sequence.update(&packet, &mut self.names, &mut self.builder)?;
        if kind == CLOCK_SNAPSHOT {
            self.clocks.add(&decode(data)?, &mut sequence.clocks);
            return Ok(());
        }
        let has_state = sequence.has_state_for(&packet);
        let reading = sequence.read_clock(&packet);
        match kind {
            TRACK_DESCRIPTOR => self.track_descriptor(decode(data)?, sequence),
            PROCESS_DESCRIPTOR => self.describe_process(&decode(data)?),
            THREAD_DESCRIPTOR => self.describe_thread(&decode(data)?, sequence),
            PROCESS_TREE => self.process_tree(data),
            _ if self.will_repeat() => Ok(()),
            TRACK_EVENT if has_state => self.event(data, reading, sequence, &mut sequences.event),
            TRACK_EVENT => self.skip("event whose sequence's state was lost"),
            FTRACE_EVENTS => self.ftrace(data),
            SUPPLEMENT if self.is_own => self.supplement(data),
            _ => Ok(()),
        }
    }

    /// Reads the packets within a packet, as far as they are whole.
    fn unpack(&mut self, kind: u32, mut data: &[u8], sequences: &mut Sequences) -> Result<()> {
        let (mut bytes, mut whole) = (Vec::new(), true);
        while whole && !data.is_empty() && bytes.len() as u64 <= limits::RECORD {
            let left = data.len();
            whole = unpack_frame(kind, &mut data, &mut bytes).is_ok() && data.len() < left;
        }
        let what = "the unpacked size of a compressed packet";
        limits::check(bytes.len() as u64, limits::RECORD, what)?;
        self.expand(bytes.len())?;
        for field in fields(&bytes) {
            let Ok((PACKET, Field::Bytes(bytes))) = field else { return Err(malformed()) };
            match self.packet(bytes, sequences, true) {
                Err(Error::Damaged(_)) => whole = false,
                other => other?,
            }
        }
        if whole { Ok(()) } else { Err(malformed()) }
    }

    /// Counts bytes that the file does not hold as they are.
    #[inline]
    fn expand(&mut self, bytes: usize) -> Result<()> {
        self.expanded += bytes as u64;
        limits::check_expansion(self.stored, self.expanded, "its packets and interned strings")
    }

    /// The builder's time for a shared clock's nanoseconds.
    #[inline]
    fn time(&mut self, reading: (u32, i128)) -> Option<Time> {
        self.clocks.convert(reading).try_into().ok().map(signed)
    }

    fn skip(&mut self, kind: &str) -> Result<()> {
        self.builder.notes.skip(kind, 1);
        Ok(())
    }

    fn finish(mut self) -> Result<Builder<'a>> {
        self.finish_kernel()?;
        self.finish_places()?;
        let came_late = self.came_late();
        let notes = &mut self.builder.notes;
        for (&kind, &count) in
            self.packets.iter().filter(|(kind, _)| ![0, SUPPLEMENT].contains(kind))
        {
            let name = name_of(kind).map_or_else(|| format!("packet field {kind}"), String::from);
            notes.read(&name, count);
            let is_read = packet::READ.iter().any(|&(read, _)| read == kind);
            notes.skip(&name, if is_read { 0 } else { count });
        }
        notes.skip("typed argument", self.typed_arguments);
        if self.losses > 0 {
            notes.warn(format_args!(
                "Perfetto lost data while it recorded (gaps: {}); larger buffers would help.",
                self.losses
            ));
        }
        if came_late {
            notes.warn(
                "Some tracks or clocks are described after their events, which may be misplaced \
                 since a pipe is read only once; save the trace to a file and open that.",
            );
        }
        if let Some((time, unix)) = self.clocks.wall_clock()
            && let (Ok(time), Ok(unix)) = (time.try_into(), unix.try_into())
        {
            self.builder.set_wall_clock(signed(time), unix);
        }
        Ok(self.builder)
    }
}
