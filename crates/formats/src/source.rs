//! A file's bytes from first to last, with gzip undone and no byte-order mark.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Chain, Cursor, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use crate::{Job, Progress, Result, limits};

/// How much of a file says what it is.
const HEAD: usize = 64 << 10;
const GZIP: &[u8] = b"\x1f\x8b";

/// A file that is being read. It may be a pipe.
///
/// Where its gzip stream is cut short or damaged, it ends there, and the trace gets a warning.
pub struct Source<'a> {
    pub reader: BufReader<Unpacked<'a>>,
}

/// The bytes with gzip undone. Only the last read is short.
pub struct Unpacked<'a> {
    path: PathBuf,
    job: &'a Job<'a>,
    stream: Stream<'a>,
    /// How much the stream has given.
    given: u64,
}

enum Stream<'a> {
    Plain(Raw<'a>),
    Gzip(Box<MultiGzDecoder<BufReader<Raw<'a>>>>),
    Ended,
}

/// The bytes as they are stored.
struct Raw<'a> {
    file: Chain<Cursor<Vec<u8>>, File>,
    progress: &'a dyn Progress,
    count: u64,
}

impl Read for Raw<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.count += count as u64;
        self.progress.advance(count as u64);
        Ok(count)
    }
}

impl<'a> Source<'a> {
    /// The job's progress advances by the stored bytes as they are read.
    pub fn open(path: &Path, job: &'a Job<'a>) -> Result<Self> {
        let (mut file, mut magic) = (job.open(path)?, Vec::new());
        file.by_ref().take(GZIP.len() as u64).read_to_end(&mut magic)?;
        let is_gzip = magic == GZIP;
        let raw = Raw { file: Cursor::new(magic).chain(file), progress: job.progress, count: 0 };
        let stream = match is_gzip {
            true => Stream::Gzip(MultiGzDecoder::new(BufReader::with_capacity(HEAD, raw)).into()),
            false => Stream::Plain(raw),
        };
        let unpacked = Unpacked { path: path.to_owned(), job, stream, given: 0 };
        let mut reader = BufReader::with_capacity(HEAD, unpacked);
        let head = reader.fill_buf()?;
        let mark = head.len() - weftline_model::without_bom(head).len();
        reader.consume(mark);
        Ok(Self { reader })
    }

    /// A file's [`head`](Self::head). What is wrong with the file is told when it is read in earnest.
    pub fn peek(path: &Path) -> Result<Vec<u8>> {
        Ok(Source::open(path, &Job::new(Path::new(""), &()))?.head().to_vec())
    }

    /// The name that it was opened by.
    pub fn path(&self) -> &Path {
        &self.reader.get_ref().path
    }

    /// Its first 64 KiB, until something is consumed.
    pub fn head(&self) -> &[u8] {
        self.reader.buffer()
    }

    /// How many unpacked bytes have been consumed.
    pub fn position(&self) -> u64 {
        self.reader.get_ref().given - self.head().len() as u64
    }

    /// Appends the next `length` bytes, or as many as there are, and says whether there were all.
    /// It takes memory only as they arrive.
    pub fn append_to(&mut self, out: &mut Vec<u8>, length: u64) -> Result<bool> {
        Ok(self.reader.by_ref().take(length).read_to_end(out)? as u64 == length)
    }

    /// All of it, for reading in any order, if nothing has been consumed. A pipe or a gzipped
    /// file is copied to a temporary one.
    pub fn into_file(mut self) -> Result<File> {
        let Unpacked { stream, job, .. } = self.reader.get_ref();
        let mut file = match stream {
            Stream::Plain(Raw { file, .. }) if file.get_ref().1.metadata()?.is_file() => {
                file.get_ref().1.try_clone()?
            }
            _ => {
                let mut copy = tempfile::tempfile_in(job.folder)?;
                io::copy(&mut self.reader, &mut copy)?;
                copy
            }
        };
        file.rewind()?;
        Ok(file)
    }
}

impl Unpacked<'_> {
    fn pull(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.stream {
            _ if out.is_empty() => 0,
            Stream::Ended => 0,
            Stream::Plain(raw) => raw.read(out)?,
            Stream::Gzip(gzip) => match gzip.read(out) {
                Ok(count) => {
                    let packed = gzip.get_ref().get_ref().count;
                    limits::check_expansion(packed, self.given, self.path.display())?;
                    count
                }
                Err(error) if error.raw_os_error().is_some() => return Err(error),
                Err(error) => {
                    let packed = gzip.get_ref().get_ref().count;
                    let place = packed - gzip.get_ref().buffer().len() as u64;
                    let place = format_args!("byte {place} of its gzip stream");
                    match error.kind() {
                        ErrorKind::UnexpectedEof => self.job.flaws().cut(&self.path, place),
                        _ => self.job.flaws().damaged(&self.path, place, error),
                    }
                    self.stream = Stream::Ended;
                    0
                }
            },
        };
        self.given += count as u64;
        Ok(count)
    }
}

impl Read for Unpacked<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while let count @ 1.. = self.pull(&mut out[filled..])? {
            filled += count;
        }
        Ok(filled)
    }
}
