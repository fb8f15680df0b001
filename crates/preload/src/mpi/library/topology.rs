//! Finds a process's neighbours in a communicator's topology.

use super::{Handle, Library, answer};

/// The blocks of one side of a neighbourhood collective.
pub struct Neighbours<'a> {
    mpi: &'a Library,
    count: i32,
    /// A Cartesian communicator, which has blocks for the neighbours beyond its edges too.
    grid: Option<Handle>,
}

impl Neighbours<'_> {
    /// The indexes of the blocks that are really transferred.
    pub fn blocks(&self) -> impl Iterator<Item = usize> {
        let exists = |block: &i32| {
            self.grid.is_none_or(|grid| {
                let (mut below, mut above) = (-1, -1);
                self.mpi.queries.cart_shift(grid, block / 2, 1, &mut below, &mut above);
                (if block % 2 == 0 { below } else { above }) >= 0
            })
        };
        (0..self.count).filter(exists).map(|block| block as usize)
    }
}

impl Library {
    /// The destinations and the sources of the process that has this rank.
    pub fn neighbours(&self, comm: Handle, rank: i32) -> Option<[Neighbours<'_>; 2]> {
        let topology = answer(|topology| self.queries.topo_test(comm, topology))?;
        let counts = if topology == self.abi.cart {
            [2 * answer(|dimensions| self.queries.cartdim_get(comm, dimensions))?; 2]
        } else if topology == self.abi.graph {
            [answer(|degree| self.queries.graph_degree(comm, rank, degree))?; 2]
        } else if topology == self.abi.dist_graph {
            answer(|[destinations, sources]: &mut [i32; 2]| {
                self.queries.dist_graph_degrees(comm, sources, destinations, &mut 0)
            })?
        } else {
            return None;
        };
        let grid = (topology == self.abi.cart).then_some(comm);
        Some(counts.map(|count| Neighbours { mpi: self, count, grid }))
    }
}
