//! Reads `MPI_Status`.

use super::{Family, Library};

/// Room for a status of any family.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct RawStatus([i32; 8]);

/// What a status says.
#[derive(Clone, Copy)]
pub struct Status {
    /// A rank in the communicator. Negative for `MPI_PROC_NULL` and in an empty status.
    pub source: i32,
    pub tag: i32,
    /// Meaningful only after `MPI_ERR_IN_STATUS`.
    pub error: i32,
    pub bytes: u64,
    pub cancelled: bool,
}

impl Library {
    /// Reads one of an array of statuses.
    ///
    /// # Safety
    /// The array must have more than `index` of this library's statuses.
    #[inline(always)]
    pub unsafe fn status(&self, array: *const i32, index: usize) -> Status {
        let wide = |low: i32, high: u32| u64::from(low as u32) | u64::from(high) << 32;
        match self.abi.family {
            Family::Mpich => {
                // SAFETY: the caller vouches for the index, and this is MPICH's layout.
                let [low, high, source, tag, error] =
                    unsafe { *array.cast::<[i32; 5]>().add(index) };
                let bytes = wide(low, high as u32 >> 1);
                Status { source, tag, error, bytes, cancelled: high & 1 != 0 }
            }
            Family::OpenMpi => {
                // SAFETY: the caller vouches for the index, and this is Open MPI's layout.
                let words = unsafe { *array.cast::<[i32; 6]>().add(index) };
                let [source, tag, error, cancelled, low, high] = words;
                let bytes = wide(low, high as u32);
                Status { source, tag, error, bytes, cancelled: cancelled != 0 }
            }
            Family::Standard => {
                // SAFETY: the caller vouches for the index, and this is the standard's layout.
                let raw = RawStatus(unsafe { *array.cast::<[i32; 8]>().add(index) });
                let [source, tag, error, ..] = raw.0;
                let (mut bytes, mut cancelled) = (0, 0);
                self.queries.get_elements(&raw, self.abi.byte, &mut bytes);
                self.queries.test_cancelled(&raw, &mut cancelled);
                Status { source, tag, error, bytes: bytes.max(0) as u64, cancelled: cancelled != 0 }
            }
        }
    }

    /// The status of a request if it has completed. The request stays as it is.
    pub fn peek(&self, request: super::Handle) -> Option<Status> {
        let (mut done, mut raw) = (0, RawStatus::default());
        self.queries.request_get_status(request, &mut done, &mut raw)?;
        // SAFETY: `raw` is as large as any status.
        (done != 0).then(|| unsafe { self.status(raw.0.as_ptr(), 0) })
    }
}
