//! The tables at the end of an SLOG2. Each comes with whether it is whole.

use rustc_hash::FxHashMap;

use crate::fields::{Fields, text};
use crate::jumpshot::info::Format;

/// What the drawables of a category are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Event,
    State,
    Arrow,
}

#[derive(Default)]
pub struct Category {
    pub name: String,
    pub shape: Option<Shape>,
    pub colour: Option<u32>,
    pub format: Format,
}

/// One way to arrange the lines, as a tree whose levels are the columns.
pub struct View {
    pub columns: Vec<String>,
    /// Each is a line, and a number for each column.
    pub rows: Vec<(i32, Vec<i32>)>,
}

/// By index. Since 2.0.6 each has a summary.
pub fn categories(fields: Fields, summarised: bool) -> (FxHashMap<i32, Category>, bool) {
    table(fields, |fields| {
        let (index, name) = (fields.i32()?, string(fields)?);
        let shape = [Shape::Event, Shape::State, Shape::Arrow].get(fields.u32()? as usize).copied();
        let colour = Some(fields.u32()? & 0xff_ffff);
        let _modifiable_and_width = fields.bytes(2)?;
        let labels = fields.u16().and_then(|count| fields.list(count, string))?;
        let format = Format::new(labels, fields.counted()?);
        skip_methods(fields)?;
        fields.bytes(if summarised { 16 } else { 0 })?;
        Some((index, Category { name, shape, colour, format }))
    })
}

/// Jumpshot shows the first unless it is asked for another.
pub fn views(fields: Fields) -> (Vec<View>, bool) {
    table(fields, |fields| {
        let (_title, width) = (fields.counted()?, fields.u32()?);
        let (columns, count) = (fields.list(width, string)?, fields.u32()?);
        let rows = fields.list(count, |row| Some((row.i32()?, row.list(width, Fields::i32)?)))?;
        skip_methods(fields)?;
        Some(View { columns, rows })
    })
}

fn table<T, Table: FromIterator<T>>(
    mut fields: Fields,
    mut row: impl FnMut(&mut Fields) -> Option<T>,
) -> (Table, bool) {
    let mut missing = fields.u32().unwrap_or(1);
    let rows = (0..missing).map_while(|_| row(&mut fields)).inspect(|_| missing -= 1).collect();
    (rows, missing == 0)
}

fn string(fields: &mut Fields) -> Option<String> {
    Some(text(fields.counted()?).into_owned())
}

fn skip_methods(fields: &mut Fields) -> Option<()> {
    let count = fields.u16()?;
    fields.bytes(4 * usize::from(count)).map(drop)
}
