//! Finds the world ranks of a communicator's members.

use weftline_spool::record::{NO_RANK, pack_group};

use super::{Handle, Library, answer};

/// Evenly spaced ranks.
#[derive(Clone, Copy, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stride {
    first: i32,
    step: i32,
    count: u32,
}

impl Stride {
    #[inline(always)]
    pub fn at(self, index: i32) -> Option<i32> {
        ((index as u32) < self.count).then(|| self.first + self.step * index)
    }
}

/// The world rank of each member of a group.
#[derive(Hash, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ranks {
    Strided(Stride),
    Listed(Box<[i32]>),
}

impl Ranks {
    fn new(ranks: Vec<i32>) -> Self {
        match runs_in(&ranks)[..] {
            [(first, step, count)] => Self::Strided(Stride { first, step, count }),
            _ => Self::Listed(ranks.into()),
        }
    }

    #[inline]
    pub fn count(&self) -> usize {
        match self {
            Self::Strided(stride) => stride.count as usize,
            Self::Listed(ranks) => ranks.len(),
        }
    }

    /// `None` for what is no member's rank, such as `MPI_PROC_NULL`.
    #[inline]
    pub fn world_rank(&self, rank: i32) -> Option<i32> {
        match self {
            Self::Strided(stride) => stride.at(rank),
            Self::Listed(ranks) => ranks.get(rank as usize).copied(),
        }
    }

    /// As a `Communicator` record holds them.
    pub fn packed(&self) -> Vec<u8> {
        match self {
            &Self::Strided(Stride { first, step, count }) => pack_group(&[(first, step, count)]),
            Self::Listed(ranks) => pack_group(&runs_in(ranks)),
        }
    }
}

fn runs_in(ranks: &[i32]) -> Vec<(i32, i32, u32)> {
    ranks.iter().copied().collect::<weftline_model::Group>().runs
}

/// Who belongs to a communicator.
pub struct Members {
    /// This process's rank in `local`.
    pub rank: i32,
    pub local: Ranks,
    /// An inter-communicator's other group.
    pub remote: Option<Ranks>,
}

impl Members {
    /// The group that the ranks in a call refer to.
    #[inline]
    pub fn peers(&self) -> &Ranks {
        self.remote.as_ref().unwrap_or(&self.local)
    }

    /// Both groups, in an order that the two sides agree on.
    pub fn sides(&self) -> [&Ranks; 2] {
        [self.peers().min(&self.local), self.peers().max(&self.local)]
    }
}

/// A way in which MPI was started, and so a way to reach the group of all ranks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WorldModel {
    /// By `MPI_Init`.
    Init,
    /// By `MPI_Session_init`.
    Session(Handle),
}

/// A group that we asked for, and free.
struct Group<'a>(&'a Library, Handle);

impl Group<'_> {
    fn rank(&self) -> Option<i32> {
        answer(|rank| self.0.queries.group_rank(self.1, rank))
    }

    fn size(&self) -> Option<i32> {
        answer(|size| self.0.queries.group_size(self.1, size))
    }

    fn ranks_in(&self, world: &Self) -> Option<Ranks> {
        let size = self.size()?;
        let own: Vec<i32> = (0..size).collect();
        let mut ranks = own.clone();
        self.0.queries.group_translate(self.1, size, own.as_ptr(), world.1, ranks.as_mut_ptr())?;
        // Members of other worlds come back as `MPI_UNDEFINED`.
        Some(Ranks::new(ranks.into_iter().map(|rank| rank.max(NO_RANK)).collect()))
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        self.0.queries.group_free(&mut self.1);
    }
}

impl Library {
    /// The members of the whole world.
    pub fn world(&self, model: WorldModel) -> Option<Members> {
        let group = self.world_group(model)?;
        let count = group.size()? as u32;
        let local = Ranks::Strided(Stride { first: 0, step: i32::from(count > 1), count });
        Some(Members { rank: group.rank()?, local, remote: None })
    }

    /// The members of a communicator.
    pub fn members(&self, comm: Handle, model: WorldModel) -> Option<Members> {
        let world = self.world_group(model)?;
        let local = self.group(|group| self.queries.comm_group(comm, group))?;
        let remote = match answer(|inter| self.queries.comm_test_inter(comm, inter))? {
            0 => None,
            _ => Some(self.group(|g| self.queries.comm_remote_group(comm, g))?.ranks_in(&world)?),
        };
        Some(Members { rank: local.rank()?, local: local.ranks_in(&world)?, remote })
    }

    fn world_group(&self, model: WorldModel) -> Option<Group<'_>> {
        self.group(|group| match model {
            WorldModel::Init => self.queries.comm_group(self.abi.comm_world, group),
            WorldModel::Session(session) => {
                self.queries.group_from_pset(session, c"mpi://WORLD".as_ptr(), group)
            }
        })
    }

    fn group(&self, query: impl FnOnce(&mut Handle) -> Option<()>) -> Option<Group<'_>> {
        answer(query).map(|handle| Group(self, handle))
    }
}
