//! The file that keeps sessions' results from run to run. `docs/reference/tuning.md` has its
//! format.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::search::distance;

const MAGIC: &str = "weftline-history";
const VERSION: u32 = 2;
/// How many machines and problem sizes of one session are kept.
const MAX_ALIKE: usize = 16;
const END: &str = "end";
const MAX_BYTES: u64 = 16 << 20;
/// How many milliseconds a writer waits for the others.
const PATIENCE: u32 = 10_000;

/// One session's result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub name: String,
    pub context: String,
    /// Whether its search had ended.
    pub settled: bool,
    pub objective: f64,
    /// That of the program's own values.
    pub baseline: Option<f64>,
    /// Each knob's name and value.
    pub knobs: Vec<(String, String)>,
    /// The processors that it ran on. Empty if they are not known.
    pub machine: String,
    /// That of its search.
    pub seed: Option<u64>,
    /// What it left for trials to lose, or owed.
    pub balance: Option<f64>,
    /// Each one's objective, and its knobs' values.
    pub trials: Vec<(f64, Vec<String>)>,
}

fn escape(text: &str) -> String {
    let escaped = |letter: char| match letter {
        '%' | '=' | '\0'..' ' => format!("%{:02X}", letter as u8),
        _ => letter.into(),
    };
    text.chars().map(escaped).collect()
}

fn unescape(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let first = parts.next()?.to_owned();
    parts.try_fold(first, |text, part| {
        let code = u8::from_str_radix(part.get(..2)?, 16).ok().filter(u8::is_ascii)?;
        Some(format!("{text}{}{}", code as char, &part[2..]))
    })
}

impl Row {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split('\t');
        let settled =
            ["searching", "settled"].iter().position(|it| Some(*it) == line.split('\t').next())?;
        let (name, context) = (unescape(fields.nth(1)?)?, unescape(fields.next()?)?);
        let number = |text: &str| text.parse().ok().filter(|value: &f64| value.is_finite());
        let objective = number(fields.next()?)?;
        let baseline = match fields.next()? {
            "-" => None,
            text => Some(number(text)?),
        };
        let knob = |field: &str| {
            let (name, value) = field.split_once('=')?;
            unescape(name).zip(unescape(value))
        };
        let knobs: Vec<_> = fields.map(knob).collect::<Option<_>>()?;
        let row = Self {
            name,
            context,
            settled: settled == 1,
            objective,
            baseline,
            knobs,
            ..Self::default()
        };
        (!row.knobs.is_empty()).then_some(row)
    }

    /// Takes in one of the lines that may follow its first.
    fn add_detail(&mut self, line: &str) -> Option<()> {
        let fields: Vec<String> = line.split('\t').map(unescape).collect::<Option<_>>()?;
        let number = |text: &str| text.parse().ok().filter(|value: &f64| !value.is_nan());
        match (fields[0].as_str(), &fields[1..]) {
            ("machine", [machine]) => self.machine.clone_from(machine),
            ("seed", [seed]) => self.seed = Some(seed.parse().ok()?),
            ("balance", [balance]) => {
                self.balance = Some(number(balance).filter(|it| it.is_finite())?)
            }
            ("trial", [objective, values @ ..]) if values.len() == self.knobs.len() => {
                self.trials.push((number(objective)?, values.to_vec()))
            }
            _ => return None,
        }
        Some(())
    }

    fn lines(&self) -> String {
        let state = if self.settled { "settled" } else { "searching" };
        let baseline = self.baseline.map_or("-".into(), |baseline| baseline.to_string());
        let (name, context) = (escape(&self.name), escape(&self.context));
        let knob =
            |(name, value): &(String, String)| format!("\t{}={}", escape(name), escape(value));
        let knobs: String = self.knobs.iter().map(knob).collect();
        let mut text =
            format!("{state}\t{name}\t{context}\t{}\t{baseline}{knobs}\n", self.objective);
        text.extend(
            (!self.machine.is_empty()).then(|| format!("machine\t{}\n", escape(&self.machine))),
        );
        text.extend(self.seed.map(|seed| format!("seed\t{seed}\n")));
        text.extend(self.balance.map(|balance| format!("balance\t{balance}\n")));
        text.extend(self.trials.iter().map(|(objective, values)| {
            let values: String = values.iter().map(|it| format!("\t{}", escape(it))).collect();
            format!("trial\t{objective}{values}\n")
        }));
        text
    }

    /// Whether both are of one session.
    pub fn is_like(&self, other: &Self) -> bool {
        let [own, theirs] = [self, other].map(|row| row.knobs.iter().map(|knob| &knob.0));
        self.name == other.name && self.context == other.context && own.eq(theirs)
    }

    /// Whether it is for the session and the machine of another. One with no machine is for any.
    pub fn serves(&self, other: &Self) -> bool {
        self.is_like(other) && (self.machine.is_empty() || self.machine == other.machine)
    }
}

/// A whole file.
pub fn text(rows: &[Row]) -> String {
    format!("{MAGIC} {VERSION}\n{}{END}\n", rows.iter().map(Row::lines).collect::<String>())
}

pub fn parse(bytes: &[u8]) -> Result<Vec<Row>, String> {
    const REMEDY: &str = "mend it or remove it";
    let text = str::from_utf8(weftline_model::without_bom(bytes))
        .map_err(|_| format!("is not UTF-8 text; {REMEDY}"))?;
    let lines = (1..).zip(text.split('\n'));
    let mut lines = lines
        .flat_map(|(number, line)| {
            line.split('\r').map(move |line| (number, line.trim_end_matches(' ')))
        })
        .filter(|(_, line)| !line.trim().is_empty());
    let Some((_, first)) = lines.next() else { return Ok(Vec::new()) };
    match first.strip_prefix(MAGIC).and_then(|version| version.trim().parse::<u32>().ok()) {
        Some(1..=VERSION) => {}
        Some(version) => return Err(format!("has version {version}; use a newer Weftline")),
        None => return Err(format!("does not begin with \"{MAGIC}\"; name another file")),
    }
    let mut rows = Vec::<Row>::new();
    while let Some((number, line)) = lines.next() {
        match Row::parse(line) {
            Some(row) => rows.push(row),
            None if line.trim() == END && lines.next().is_none() => return Ok(rows),
            None if rows.last_mut().and_then(|row| row.add_detail(line)).is_some() => {}
            None => return Err(format!("is damaged in line {number}; {REMEDY}")),
        }
    }
    Err(format!("is cut short; {REMEDY}"))
}

/// A file that is not there is empty. The error ends a sentence that begins with the file.
pub fn read(path: &Path) -> Result<Vec<Row>, String> {
    let mut bytes = Vec::new();
    // Opening a pipe would wait for its writer.
    let read = fs::metadata(path).and_then(|found| match found.is_file() {
        true => File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes),
        false => Err(io::Error::other("it is no plain file")),
    });
    match read {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(format!("cannot be read: {error}; name another file")),
        Ok(length) if length as u64 > MAX_BYTES => Err("is longer than 16 MiB; split it".into()),
        Ok(_) => parse(&bytes),
    }
}

fn beside(path: &Path, ending: &str) -> PathBuf {
    [path.as_os_str(), ending.as_ref()].into_iter().collect::<std::ffi::OsString>().into()
}

/// Adds a row, or replaces the one for its session, machine and problem size. A search that has not ended
/// replaces a settled one only if that has the knobs that it `began` with.
///
/// Readers see the old file or the new, and writers take turns.
pub fn save(path: &Path, row: Row, began: &[(String, String)]) -> Result<(), String> {
    let failed = |error: io::Error| format!("cannot be written: {error}; name another file");
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.into());
    // Renaming over it would work all the same.
    if fs::metadata(path).is_ok_and(|it| it.permissions().readonly()) {
        return Err("is read-only, so what this run found is not kept".into());
    }
    let turn =
        File::options().create(true).append(true).open(beside(path, ".lock")).map_err(failed)?;
    // Where the file system has no locks, the last writer's rows stand.
    for waited in 0.. {
        match turn.try_lock() {
            Err(fs::TryLockError::WouldBlock) if waited == PATIENCE => {
                return Err("stayed locked for 10 s; let fewer ranks share it".into());
            }
            Err(fs::TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            _ => break,
        }
    }
    let mut rows = read(path)?;
    let is_same = |old: &Row| old.serves(&row) && distance(old.baseline, row.baseline).is_some();
    if rows.iter().any(|old| is_same(old) && old.settled && !row.settled && old.knobs != began) {
        return Ok(());
    }
    rows.retain(|old| !is_same(old));
    let alike = Vec::from_iter((0..rows.len()).filter(|&it| rows[it].is_like(&row)));
    if alike.len() >= MAX_ALIKE {
        rows.remove(alike[0]);
    }
    rows.push(row);
    let text = text(&rows);
    if text.len() as u64 > MAX_BYTES {
        return Err("would be longer than 16 MiB; split it".into());
    }
    let part = beside(path, &format!(".{}-{}.part", std::process::id(), crate::now()));
    let write = || {
        if !weftline_recorder::may_grow_file_to(text.len() as u64) {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let mut file = File::create_new(&part)?;
        if let Ok(old) = fs::metadata(path) {
            // Some file systems have no modes.
            let _ = file.set_permissions(old.permissions());
        }
        file.write_all(text.as_bytes())?;
        file.sync_data()?;
        fs::rename(&part, path)
    };
    write().inspect_err(|_| drop(fs::remove_file(&part))).map_err(failed)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST_VERSION: &str = include_str!("../../tests/fixtures/history-1.txt");

    fn row(name: &str) -> Row {
        let knobs = vec![("a=b".into(), "tab\tand\nline %41 é".into())];
        Row { name: name.into(), settled: true, objective: 0.1, knobs, ..Row::default() }
    }

    #[test]
    fn reads_the_first_version_however_an_editor_saved_it() {
        let rows = parse(FIRST_VERSION.as_bytes()).unwrap();
        let knobs = vec![("block".into(), "48".into()), ("method".into(), "a=b".into())];
        let (name, context, baseline) = ("transpose".into(), "n=2048".into(), Some(9e6));
        assert_eq!(
            rows[0],
            Row {
                name,
                context,
                settled: true,
                objective: 2.5e6,
                baseline,
                knobs,
                ..Row::default()
            }
        );
        assert_eq!((rows.len(), rows[1].settled, rows[1].baseline), (2, false, None));
        let marked = format!("\u{feff}{FIRST_VERSION}");
        let ends = ["\r\n", "\r", " \n\n"].map(|end| FIRST_VERSION.replace('\n', end));
        for text in ends.iter().map(String::as_str).chain([&marked, FIRST_VERSION.trim_end()]) {
            assert_eq!(parse(text.as_bytes()).unwrap(), rows);
        }
    }

    #[test]
    fn reads_and_writes_the_second_version() {
        let second = include_str!("../../tests/fixtures/history-2.txt");
        let rows = parse(second.as_bytes()).unwrap();
        let Row { machine, seed, balance, trials, .. } = rows[0].clone();
        assert_eq!((&*machine, seed, balance), ("8 of Example CPU", Some(7), Some(-1500.5)));
        assert_eq!(trials[1], (f64::INFINITY, vec!["48".into(), "a=b".into()]));
        assert_eq!(text(&rows), second);
    }

    #[test]
    fn each_machine_and_problem_size_has_its_row() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("history");
        for (machine, baseline) in [("", 10.0), ("a", 11.0), ("a", 100.0), ("b", 10.0), ("a", 90.0)]
        {
            save(path, Row { machine: machine.into(), baseline: Some(baseline), ..row("x") }, &[])
                .unwrap();
        }
        let kept = Vec::from_iter(
            read(path).unwrap().into_iter().map(|it| (it.machine, it.baseline.unwrap())),
        );
        assert_eq!(kept, [("a".into(), 11.0), ("b".into(), 10.0), ("a".into(), 90.0)]);
    }

    #[test]
    fn refuses_a_file_that_is_cut_anywhere() {
        for length in 1..FIRST_VERSION.trim_end().len() {
            assert!(parse(&FIRST_VERSION.as_bytes()[..length]).is_err(), "{length}");
        }
    }

    #[test]
    fn writers_lose_none_of_each_others_rows_and_readers_see_whole_files() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("history");
        std::thread::scope(|scope| {
            for writer in 0..8 {
                scope.spawn(move || {
                    for turn in 0..5 {
                        let own = row(&format!("{writer} {turn}"));
                        save(path, own.clone(), &[]).unwrap();
                        assert!(read(path).unwrap().contains(&own));
                    }
                });
            }
        });
        assert_eq!(read(path).unwrap().len(), 40);
    }

    #[test]
    fn leaves_alone_a_file_that_it_cannot_read() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("history");
        for (text, words) in [
            ("int main;", "does not begin"),
            ("weftline-history 3\nend\n", "version 3"),
            ("weftline-history 1\nsettled\tx\t\tNaN\t-\ta=1\nend\n", "line 2"),
        ] {
            fs::write(path, text).unwrap();
            assert!(save(path, row("x"), &[]).unwrap_err().contains(words));
            assert_eq!(fs::read_to_string(path).unwrap(), text);
        }
    }
}
