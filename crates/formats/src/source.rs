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
    path: PathBuf,
    job: &'a Job<'a>,
    stream: Stream<'a>,
    buffer: Vec<u8>,
    /// How much of the buffer has been consumed.
    next: usize,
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
        let mut source =
            Self { path: path.to_owned(), job, stream, buffer: Vec::new(), next: 0, given: 0 };
        source.refill()?;
        source.next = source.buffer.len() - weftline_model::without_bom(&source.buffer).len();
        Ok(source)
    }

    /// The name that it was opened by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its first 64 KiB, until something is consumed.
    pub fn head(&self) -> &[u8] {
        &self.buffer[self.next..]
    }

    /// How many unpacked bytes have been consumed.
    pub fn position(&self) -> u64 {
        self.given - self.head().len() as u64
    }

    /// Appends the next `length` bytes, or as many as there are, and says whether there were all.
    /// It takes memory only as they arrive.
    pub fn append_to(&mut self, out: &mut Vec<u8>, length: u64) -> Result<bool> {
        Ok(self.take(length).read_to_end(out)? as u64 == length)
    }

    /// All the rest, up to [`limits::WHOLE_FILE`].
    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append_to(&mut bytes, limits::WHOLE_FILE + 1)?;
        limits::check(bytes.len() as u64, limits::WHOLE_FILE, "the file's size in bytes")?;
        Ok(bytes)
    }

    /// All of it, for reading in any order, if nothing has been consumed. A pipe or a gzipped
    /// file is copied to a temporary one.
    pub fn into_file(mut self) -> Result<File> {
        let mut file = match self.stream {
            Stream::Plain(raw) if raw.file.get_ref().1.metadata()?.is_file() => {
                raw.file.into_inner().1
            }
            _ => {
                let mut copy = tempfile::tempfile_in(self.job.folder)?;
                io::copy(&mut self, &mut copy)?;
                copy
            }
        };
        file.rewind()?;
        Ok(file)
    }

    fn refill(&mut self) -> io::Result<()> {
        let (mut buffer, mut filled) = (std::mem::take(&mut self.buffer), 0);
        buffer.resize(HEAD, 0);
        self.next = 0;
        while let count @ 1.. = self.pull(&mut buffer[filled..])? {
            filled += count;
        }
        buffer.truncate(filled);
        self.buffer = buffer;
        Ok(())
    }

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

impl Read for Source<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.head().is_empty() && out.len() >= HEAD {
            return self.pull(out);
        }
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Source<'_> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.head().is_empty() {
            self.refill()?;
        }
        Ok(self.head())
    }

    #[inline]
    fn consume(&mut self, amount: usize) {
        self.next += amount;
    }
}
