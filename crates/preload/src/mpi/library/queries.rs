//! The library's functions that we call on our own account. All are local: none communicates.

use std::ffi::{CStr, c_char};
use std::mem::transmute;

use super::{Handle, RawStatus};
use crate::mpi::intercept::Provider;

/// Declares methods that give `None` where the function is missing or fails.
///
/// A handle is passed as a word even where it is an `int`, and is returned into a zeroed word:
/// both work on the little-endian processors that we run on.
macro_rules! queries {
    ($($name:ident = $symbol:literal ($($parameter:ident: $type:ty),*);)*) => {
        pub struct Queries {
            $($name: Option<unsafe extern "C-unwind" fn($($type),*) -> i32>,)*
        }

        impl Queries {
            pub fn of(provider: Provider) -> Self {
                let address = |symbol: &CStr| provider.function(symbol).unwrap_or(0);
                Self {$(
                    // SAFETY: MPI gives the function this signature, and zero becomes `None`.
                    $name: unsafe {
                        transmute::<usize, Option<unsafe extern "C-unwind" fn($($type),*) -> i32>>(
                            address($symbol),
                        )
                    },
                )*}
            }

            $(
                #[inline]
                pub(super) fn $name(&self, $($parameter: $type),*) -> Option<()> {
                    // SAFETY: handles are the program's or the library's own, and `Library`, the
                    // only caller, passes arrays of the length that it states.
                    (unsafe { self.$name?($($parameter),*) } == 0).then_some(())
                }
            )*
        }
    };
}

queries! {
    error_class = c"PMPI_Error_class"(code: i32, class: &mut i32);
    type_size = c"PMPI_Type_size_x"(datatype: Handle, size: &mut i64);
    get_elements = c"PMPI_Get_elements_x"(status: &RawStatus, datatype: Handle, count: &mut i64);
    test_cancelled = c"PMPI_Test_cancelled"(status: &RawStatus, flag: &mut i32);
    request_get_status =
        c"PMPI_Request_get_status"(request: Handle, flag: &mut i32, status: &mut RawStatus);
    comm_test_inter = c"PMPI_Comm_test_inter"(comm: Handle, flag: &mut i32);
    comm_group = c"PMPI_Comm_group"(comm: Handle, group: &mut Handle);
    comm_remote_group = c"PMPI_Comm_remote_group"(comm: Handle, group: &mut Handle);
    group_from_pset =
        c"PMPI_Group_from_session_pset"(session: Handle, name: *const c_char, group: &mut Handle);
    group_size = c"PMPI_Group_size"(group: Handle, size: &mut i32);
    group_rank = c"PMPI_Group_rank"(group: Handle, rank: &mut i32);
    group_translate = c"PMPI_Group_translate_ranks"
        (from: Handle, count: i32, ranks: *const i32, to: Handle, translated: *mut i32);
    group_free = c"PMPI_Group_free"(group: &mut Handle);
    topo_test = c"PMPI_Topo_test"(comm: Handle, topology: &mut i32);
    cartdim_get = c"PMPI_Cartdim_get"(comm: Handle, dimensions: &mut i32);
    cart_shift =
        c"PMPI_Cart_shift"(comm: Handle, axis: i32, by: i32, below: &mut i32, above: &mut i32);
    graph_degree = c"PMPI_Graph_neighbors_count"(comm: Handle, rank: i32, degree: &mut i32);
    dist_graph_degrees = c"PMPI_Dist_graph_neighbors_count"
        (comm: Handle, sources: &mut i32, destinations: &mut i32, weighted: &mut i32);
}
