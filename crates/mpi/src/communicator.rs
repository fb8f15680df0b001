//! A communicator of our own, whose traffic never meets the program's.

use std::ffi::c_void;
use std::time::Duration;

use crate::{Client, Handle};

/// Longer than ranks take to leave a barrier.
const LULL: Duration = Duration::from_millis(50);

/// Ranks of `MPI_COMM_WORLD`, in their order. Whoever calls it must be allowed to call MPI.
pub struct Communicator {
    client: &'static Client,
    handle: Handle,
    /// This process's rank.
    pub rank: u32,
    /// How many there are.
    pub size: u32,
}

/// `weftline_reduced_t`: one value, over the ranks that gave it. A NaN makes all three NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Reduced {
    /// How many ranks gave it.
    pub ranks: u64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
    /// Their sum.
    pub sum: f64,
}

/// A reduction that is under way. Dropping it before its end leaves MPI with freed memory.
pub struct Reduction {
    client: &'static Client,
    request: Handle,
    /// What this rank gives, and then the result.
    buffer: Vec<Reduced>,
    datatype: Handle,
    operation: Handle,
}

impl Reduced {
    /// One rank's.
    pub fn of(value: f64) -> Self {
        Self { ranks: 1, min: value, max: value, sum: value }
    }

    fn with(self, other: Self) -> Self {
        let ranks = self.ranks + other.ranks;
        match (self.ranks, other.ranks) {
            (0, _) => other,
            (_, 0) => self,
            _ if self.max.is_nan() || other.max.is_nan() => Self { ranks, ..Self::of(f64::NAN) },
            _ => {
                let (min, max) = (self.min.min(other.min), self.max.max(other.max));
                Self { ranks, min, max, sum: self.sum + other.sum }
            }
        }
    }
}

unsafe extern "C" fn combine(from: *const c_void, into: *mut c_void, count: &i32, _: usize) {
    let (from, into) = (from.cast::<Reduced>(), into.cast::<Reduced>());
    for index in 0..*count as usize {
        // SAFETY: MPI passes that many of our items, though it need not align them.
        unsafe {
            let (from, into) = (from.add(index), into.add(index));
            into.write_unaligned(from.read_unaligned().with(into.read_unaligned()));
        }
    }
}

impl Communicator {
    /// Every rank must call this. Unlike a duplicate, it runs none of the program's callbacks.
    pub fn new(client: &'static Client) -> Option<Self> {
        Self::among(client, 0)
    }

    /// The same, of the ranks that give the same colour.
    pub fn among(client: &'static Client, colour: i32) -> Option<Self> {
        let (mut handle, mut rank, mut size) = (0, 0, 0);
        // SAFETY: each call writes one answer.
        let code = unsafe {
            ((client.call.split)(client.abi.comm_world, colour, 0, &mut handle) == 0)
                .then_some(())?;
            (client.call.rank)(handle, &mut rank) | (client.call.size)(handle, &mut size)
        };
        (code == 0).then_some(Self { client, handle, rank: rank as u32, size: size as u32 })
    }

    /// Every rank must call this too.
    pub fn free(mut self) {
        // SAFETY: the handle is ours, and is not used again.
        unsafe { (self.client.call.free)(&mut self.handle) };
    }

    /// Frees it just before MPI ends. Over UCX, MPICH 4.0 hangs if a rank gets through
    /// `MPI_Finalize`'s flush while a peer is still in an earlier call. So all meet, and keep still.
    pub fn part(self) {
        // SAFETY: the handle is ours.
        unsafe { (self.client.call.barrier)(self.handle) };
        self.free();
        std::thread::sleep(LULL);
    }

    /// Sends less than 2 GiB.
    pub fn send(&self, to: u32, bytes: &[u8]) -> Option<()> {
        let (Client { abi, call }, count) = (self.client, bytes.len().try_into().ok()?);
        // SAFETY: the buffer is as long as the call is told.
        (unsafe { (call.send)(bytes.as_ptr(), count, abi.byte, to as i32, 0, self.handle) } == 0)
            .then_some(())
    }

    /// Receives a message that is no longer than `room`.
    pub fn receive(&self, from: u32, room: &mut [u8]) -> Option<()> {
        let (Client { abi, call }, count) = (self.client, room.len().try_into().ok()?);
        let (room, from) = (room.as_mut_ptr(), from as i32);
        // SAFETY: the buffer is as long as the call is told.
        (unsafe { (call.recv)(room, count, abi.byte, from, 0, self.handle, abi.status_ignore) }
            == 0)
            .then_some(())
    }

    /// Sends and receives at once.
    pub fn swap(&self, (to, bytes): (u32, &[u8]), (from, room): (u32, &mut [u8])) -> Option<()> {
        let (Client { abi, call }, to, from) = (self.client, to as i32, from as i32);
        let (sent, length) = (bytes.as_ptr(), bytes.len().try_into().ok()?);
        let (most, room) = (room.len().try_into().ok()?, room.as_mut_ptr());
        // SAFETY: each buffer is as long as the call is told.
        let code = unsafe {
            (call.sendrecv)(
                sent,
                length,
                abi.byte,
                to,
                0,
                room,
                most,
                abi.byte,
                from,
                0,
                self.handle,
                abi.status_ignore,
            )
        };
        (code == 0).then_some(())
    }

    /// Gives every rank the bytes of rank 0.
    pub fn broadcast(&self, bytes: &mut [u8]) -> Option<()> {
        let (Client { abi, call }, count) = (self.client, bytes.len().try_into().ok()?);
        // SAFETY: the buffer is as long as the call is told.
        (unsafe { (call.bcast)(bytes.as_mut_ptr(), count, abi.byte, 0, self.handle) } == 0)
            .then_some(())
    }

    /// Begins to reduce values over all ranks, and returns at once.
    pub fn reduce(&self, mut buffer: Vec<Reduced>) -> Option<Reduction> {
        let (client @ Client { abi, call }, count) = (self.client, buffer.len().try_into().ok()?);
        let (mut request, mut datatype, mut operation) = (0, 0, 0);
        let (given, items) = (abi.in_place as *const c_void, buffer.as_mut_ptr().cast());
        // SAFETY: the type has the size of an item, and the result keeps the buffer where it is.
        let code = unsafe {
            (call.type_contiguous)(size_of::<Reduced>() as i32, abi.byte, &mut datatype)
                | (call.type_commit)(&mut datatype)
                | (call.op_create)(combine, 1, &mut operation)
                | (call.iallreduce)(
                    given,
                    items,
                    count,
                    datatype,
                    operation,
                    self.handle,
                    &mut request,
                )
        };
        (code == 0).then_some(Reduction { client, request, buffer, datatype, operation })
    }
}

impl Reduction {
    /// The result, or itself if that is not there yet.
    pub fn test(mut self) -> Result<Vec<Reduced>, Self> {
        let (Client { abi, call }, mut done) = (self.client, 0);
        // SAFETY: the handles are ours, and are not used after the request has ended.
        unsafe {
            if (call.test)(&mut self.request, &mut done, abi.status_ignore) == 0 && done == 0 {
                return Err(self);
            }
            (call.type_free)(&mut self.datatype);
            (call.op_free)(&mut self.operation);
        }
        Ok(self.buffer)
    }
}
