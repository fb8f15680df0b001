//! The MPI library that the program uses, and what we can ask of it.

mod group;
mod queries;
mod status;
mod topology;

pub use group::{Members, Ranks, Stride, WorldModel};
use queries::Queries;
pub use status::{RawStatus, Status};
pub use weftline_mpi::{Abi, Family, Handle};

use super::intercept::Provider;

/// `MPI_SUCCESS`.
pub const SUCCESS: i32 = 0;

/// An MPI library of a known family.
pub struct Library {
    pub abi: Abi,
    pub provider: Provider,
    queries: Queries,
}

impl Library {
    /// `None` for an unknown family. MPI need not be initialised.
    pub fn recognise(provider: Provider) -> Option<Self> {
        Some(Self { abi: Abi::of(provider.scope)?, provider, queries: Queries::of(provider) })
    }

    /// The size of `count` items. `None` if the library is going to refuse them.
    #[inline]
    pub fn bytes(&self, count: i64, datatype: Handle) -> Option<u64> {
        let count = u64::try_from(count).ok()?;
        if count == 0 {
            return Some(0);
        }
        if !self.abi.is_plausible(datatype, self.abi.datatype_null) {
            return None;
        }
        let size = answer(|size| self.queries.type_size(datatype, size))?;
        Some(count.saturating_mul(size.max(0) as u64))
    }

    /// Whether a result means that a message was taken, if only in part.
    #[inline]
    pub fn delivered(&self, code: i32) -> bool {
        code == SUCCESS || self.is_error(code, self.abi.err_truncate)
    }

    /// Whether a result is an error of this class.
    #[cold]
    pub fn is_error(&self, code: i32, class: i32) -> bool {
        code != SUCCESS && answer(|found| self.queries.error_class(code, found)) == Some(class)
    }
}

/// What a query puts in its output argument.
#[inline]
fn answer<T: Default>(query: impl FnOnce(&mut T) -> Option<()>) -> Option<T> {
    let mut value = T::default();
    query(&mut value).map(|()| value)
}
