//! A location's own definitions.

use rustc_hash::FxHashMap;

use super::anchor::Archive;
use super::clock::Offsets;
use super::fields::{Fields, Parsed};
use super::global::Global;
use super::records::{Ending, walk};
use crate::otf2::codes::{definition, mapping};
use crate::{Job, Result};

#[derive(Default)]
pub struct Local {
    tables: [Table; mapping::KINDS],
    pub offsets: Offsets,
    /// Strings and regions, which count where the global definitions lack them.
    pub own: Global,
    pub records: u64,
    /// Clock offsets that were not later than the one before.
    pub disordered: u64,
}

#[derive(Default)]
enum Table {
    #[default]
    None,
    Dense(Vec<u32>),
    Sparse(FxHashMap<u32, u32>),
}

impl Local {
    pub fn read(archive: &Archive, location: u64, job: &Job) -> Result<(Self, Ending)> {
        let (mut local, path) = (Self::default(), archive.definitions(location));
        let add = |kind, _, fields: Fields| Ok(local.add(kind, fields)?);
        let ending = walk::<false>(&path, archive.definition_chunk, job, add)?;
        Ok((local, ending))
    }

    fn add(&mut self, kind: u8, mut fields: Fields) -> Parsed {
        self.records += 1;
        match kind {
            definition::MAPPING_TABLE => {
                let (kind, count, is_dense) =
                    (fields.byte()?, fields.number()?, fields.byte()? == 0);
                let table = if is_dense {
                    Table::Dense((0..count).map(|_| fields.id()).collect::<Parsed<_>>()?)
                } else {
                    let pairs =
                        (0..count).map(|_| fields.ids().map(|[local, global]| (local, global)));
                    Table::Sparse(pairs.collect::<Parsed<_>>()?)
                };
                // As in libotf2, the first table of a kind counts.
                if let Some(slot @ Table::None) = self.tables.get_mut(usize::from(kind)) {
                    *slot = table;
                }
            }
            definition::CLOCK_OFFSET => {
                let (ticks, offset) = (fields.full(8)?, fields.number()? as i64);
                self.disordered += u64::from(!self.offsets.add(ticks, offset));
            }
            definition::STRING | definition::REGION => self.own.add(kind, fields)?,
            _ => {}
        }
        Ok(())
    }

    /// The global id for one that an event gives.
    #[inline]
    pub fn map(&self, kind: u8, id: u32) -> u32 {
        let global = match self.tables.get(usize::from(kind)) {
            Some(Table::Dense(ids)) => ids.get(id as usize),
            Some(Table::Sparse(ids)) => ids.get(&id),
            _ => None,
        };
        global.copied().unwrap_or(id)
    }
}
