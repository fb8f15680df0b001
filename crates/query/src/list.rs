//! Parameters that hold several values.

use std::fmt::Display;
use std::num::ParseIntError;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use crate::error::{Result, at_most, bad};

/// Values with a separator between them.
#[derive(Clone, Debug)]
pub struct Separated<T, const BY: char>(pub Vec<T>);

/// Some rows of a table, written such as `0-3,7`. It may be empty.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct List(Vec<[u32; 2]>);

impl<'de, T: FromStr<Err: Display>, const BY: char> Deserialize<'de> for Separated<T, BY> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let values = text.split(BY).map(|value| value.parse().map_err(de::Error::custom));
        values.collect::<Result<_, _>>().map(Self)
    }
}

impl FromStr for List {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        let runs = text.split(',').filter(|run| !run.is_empty()).map(|run| {
            let (first, last) = run.split_once('-').unwrap_or((run, run));
            Ok([first.parse()?, last.parse()?])
        });
        runs.collect::<Result<_, _>>().map(Self)
    }
}

impl TryFrom<String> for List {
    type Error = ParseIntError;

    fn try_from(text: String) -> Result<Self, ParseIntError> {
        text.parse()
    }
}

impl FromIterator<usize> for List {
    fn from_iter<I: IntoIterator<Item = usize>>(rows: I) -> Self {
        Self(rows.into_iter().map(|row| [row as u32; 2]).collect())
    }
}

/// Refuses a parameter that names no row of a table that has so many.
pub(crate) fn check_row(name: &str, row: u32, rows: usize) -> Result<u32> {
    if (row as usize) < rows {
        Ok(row)
    } else {
        Err(bad(format!("{name} names {row}, among {rows}")))
    }
}

impl List {
    /// For each of so many rows, whether it names that. `name` is the parameter's.
    pub(crate) fn members(&self, name: &str, rows: usize) -> Result<Vec<bool>> {
        let mut members = vec![false; rows];
        for &[one, other] in &self.0 {
            let last = check_row(name, one.max(other), rows)?;
            members[one.min(other) as usize..=last as usize].fill(true);
        }
        Ok(members)
    }

    /// The rows that it names, in order. There may be up to `limit`.
    pub(crate) fn rows(&self, name: &str, rows: usize, limit: usize) -> Result<Vec<u32>> {
        let named = (0..).zip(self.members(name, rows)?).filter(|(_, is_named)| *is_named);
        let named: Vec<_> = named.map(|(row, _)| row).collect();
        at_most(&format!("the number of {name}"), named.len() as u64, limit as u64)?;
        Ok(named)
    }
}
