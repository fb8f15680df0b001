//! One line of a locale's file. Times are microseconds since 1970.

/// A line and the number of its file.
pub type SourceLine = (u32, u32);

#[derive(Clone, Default)]
pub struct Header {
    pub count: u32,
    pub number: u32,
    pub task: u64,
    /// The same in all files of one run.
    pub run: String,
    pub time: u64,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub time: u64,
    pub word: &'static str,
    pub peer: u32,
    pub task: u64,
    pub bytes: u64,
    pub place: SourceLine,
    /// For an `on` that starts a task, its function.
    pub function: Option<i64>,
}

pub enum Line<'a> {
    Header(Header),
    Directory(&'a str),
    File(u32, &'a str),
    Function(i64, SourceLine),
    TagName(u32, &'a str),
    Tag(u64, u32),
    /// `function` is that of an `on` from another locale.
    Task {
        time: u64,
        id: u64,
        parent: u64,
        place: SourceLine,
        function: Option<i64>,
    },
    Begin(u64, u64),
    End(u64, u64),
    /// The task is one of VisualDebug's own.
    Mark(u64),
    Access(Access),
    Stop(u64),
    /// It says nothing that is needed.
    Other,
    Unknown,
}

/// Such as `1577836800.000123`.
fn time(text: &str) -> Option<u64> {
    let (seconds, fraction) = text.split_once('.').filter(|it| it.1.len() == 6)?;
    Some(u64::from(seconds.parse::<u32>().ok()?) * 1_000_000 + fraction.parse::<u64>().ok()?)
}

/// Its kind, and what it says. `None` if it is damaged.
pub fn parse(text: &str) -> Option<(&str, Line<'_>)> {
    let (kind, rest) = text.split_once(':')?;
    let (kind, rest) = (kind.trim(), rest.trim());
    let fields: Vec<&str> = rest.split_ascii_whitespace().take(16).collect();
    let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
    let small = |index: usize| fields.get(index)?.parse::<u32>().ok();
    let signed = |index: usize| fields.get(index)?.parse::<i64>().ok();
    // A place that is not known may be negative.
    let place = |index: usize| {
        let [line, file] =
            [signed(index)?, signed(index + 1)?].map(|it| it.try_into().unwrap_or(0));
        Some((line, file))
    };
    let (when, name) = (|| time(fields.first()?), || rest.split_once(' ').map_or("", |it| it.1));
    let line = match kind {
        "ChplVdebug" => Line::Header(Header {
            count: small(3)?,
            number: small(5).filter(|number| Some(*number) < small(3))?,
            task: number(7)?,
            run: (*fields.get(9)?).into(),
            time: time(fields.get(10)?)?,
        }),
        "DIR" => Line::Directory(rest),
        "fname" => Line::File(small(0)?, name()),
        "FIDname" => Line::Function(signed(0)?, place(1)?),
        "tname" => Line::TagName(small(0)?, name()),
        "Tag" => Line::Tag(when()?, small(5)?),
        "task" => {
            let (place, is_on) = (place(5)?, *fields.get(4)? == "O");
            let function = signed(7).filter(|_| is_on && place.0 == 0);
            Line::Task { time: when()?, id: number(2)?, parent: number(3)?, place, function }
        }
        "Btask" => Line::Begin(when()?, number(2)?),
        "Etask" => Line::End(when()?, number(2)?),
        "VdbMark" => Line::Mark(number(2)?),
        "put" | "get" | "nb_put" | "nb_get" | "st_put" | "st_get" => Line::Access(Access {
            time: when()?,
            word: if kind.ends_with("put") { "put" } else { "get" },
            peer: small(2)?,
            task: number(3)?,
            bytes: number(6)?.saturating_mul(number(7)?),
            place: place(fields.len().checked_sub(2).filter(|last| *last >= 9)?)?,
            function: None,
        }),
        "fork" | "fork_nb" | "f_fork" => Line::Access(Access {
            time: when()?,
            word: "on",
            peer: small(2)?,
            task: number(7)?,
            bytes: number(6)?,
            place: place(8).unwrap_or_default(),
            function: signed(4).filter(|_| kind != "f_fork"),
        }),
        "End" => Line::Stop(when()?),
        "CHPL_HOME" | "SAVEC" | "Tablesize" | "FIDNsize" | "Pause" => Line::Other,
        _ => Line::Unknown,
    };
    Some((kind, line))
}
