//! The records that become instants, and the fields that become their arguments.

use weftline_model::{Argument, Value};

use super::fields::Fields;
use super::reader::Reader;
use super::records::Step;
use crate::otf2::codes::event::{self, *};
use crate::otf2::codes::value::{COMM, INT64, IO_FILE, IO_HANDLE, RMA_WIN, UINT8, UINT32, UINT64};

/// The type of a field that is a time in full, and is shown as the nanoseconds until then.
const UNTIL: u8 = 0;

const WINDOW: (&str, u8) = ("window", RMA_WIN);
const REMOTE: (&str, u8) = ("remote", UINT32);
const HANDLE: (&str, u8) = ("handle", IO_HANDLE);
const LOCK: (&str, u8) = ("lock", UINT64);
const MODE: (&str, u8) = ("mode", UINT8);
const FLAGS: (&str, u8) = ("flags", UINT32);
const BYTES: (&str, u8) = ("bytes", UINT64);

/// The names and types of a record's first fields.
pub fn fields(kind: u8) -> Option<&'static [(&'static str, u8)]> {
    Some(match kind {
        BUFFER_FLUSH => &[("duration_ns", UNTIL)],
        MEASUREMENT_ON_OFF => &[MODE],
        MPI_REQUEST_TEST | MPI_REQUEST_CANCELLED | RMA_OP_TEST | RMA_GROUP_SYNC => &[],
        MPI_PROBE | OMP_FORK | OMP_JOIN => &[],
        OMP_ACQUIRE_LOCK | OMP_RELEASE_LOCK => &[LOCK, ("order", UINT32)],
        THREAD_ACQUIRE_LOCK | THREAD_RELEASE_LOCK => {
            &[("paradigm", UINT8), LOCK, ("order", UINT32)]
        }
        RMA_WIN_CREATE | RMA_WIN_DESTROY | RMA_WAIT_CHANGE => &[WINDOW],
        RMA_REQUEST_LOCK | RMA_ACQUIRE_LOCK | RMA_TRY_LOCK | RMA_RELEASE_LOCK => {
            &[WINDOW, REMOTE, LOCK]
        }
        RMA_SYNC => &[WINDOW, REMOTE],
        IO_CREATE_HANDLE => &[HANDLE, MODE, FLAGS],
        IO_SEEK => &[HANDLE, ("offset", INT64), ("whence", UINT8)],
        IO_CHANGE_STATUS_FLAGS => &[HANDLE, FLAGS],
        IO_DELETE_FILE => &[("paradigm", UINT8), ("file", IO_FILE)],
        IO_OPERATION_BEGIN => &[HANDLE, MODE, FLAGS, BYTES],
        IO_OPERATION_COMPLETE => &[HANDLE, BYTES],
        IO_DESTROY_HANDLE..=IO_TRY_LOCK => &[HANDLE],
        COMM_CREATE | COMM_DESTROY => &[("communicator", COMM)],
        _ => return None,
    })
}

impl Reader<'_> {
    pub(super) fn moment(&mut self, kind: u8, mut record: Fields) -> Step {
        let Some((names, (tag, keys))) = fields(kind).zip(self.shared.catalogue.moments.get(&kind))
        else {
            self.notes.skip(event::name(kind), 1);
            self.attributes.arguments.clear();
            return Ok(());
        };
        for (&(_, kind), &key) in names.iter().zip(keys) {
            let value = match kind {
                UNTIL => Value::Uint(self.time(record.full(8)?).saturating_sub(self.now)),
                _ => self.value(kind, record.value(kind)?)?,
            };
            self.attributes.add(Argument { key, value });
        }
        self.instant(*tag)
    }
}
