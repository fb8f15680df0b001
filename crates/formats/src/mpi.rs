//! Gives another tool's MPI calls the categories that the recorder gives them.

use weftline_model::{Category, Region};

const COLLECTIVES: &str = "barrier bcast gather gatherv scatter scatterv allgather allgatherv \
    alltoall alltoallv alltoallw reduce allreduce scan exscan reduce_scatter reduce_scatter_block \
    neighbor_allgather neighbor_allgatherv neighbor_alltoall neighbor_alltoallv neighbor_alltoallw";

/// Each has a category, whether its calls wait for others, and their names.
const CALLS: [(Category, bool, &str); 8] = [
    (Category::Collective, true, COLLECTIVES),
    (
        Category::Message,
        true,
        "send ssend rsend recv sendrecv sendrecv_replace probe iprobe parrived mprobe improbe \
         mrecv buffer_detach comm_detach_buffer session_detach_buffer buffer_flush \
         comm_flush_buffer session_flush_buffer",
    ),
    (
        Category::Message,
        false,
        "bsend start startall pready pready_range pready_list isend issend irsend ibsend irecv \
         isendrecv isendrecv_replace imrecv buffer_iflush comm_iflush_buffer session_iflush_buffer \
         send_init ssend_init rsend_init bsend_init recv_init psend_init precv_init",
    ),
    (
        Category::Completion,
        true,
        "wait waitany waitall waitsome test testany testall testsome request_get_status \
         request_get_status_any request_get_status_all request_get_status_some",
    ),
    (Category::Completion, false, "cancel request_free grequest_start"),
    (
        Category::OneSided,
        true,
        "win_fence win_start win_complete win_wait win_test win_lock win_lock_all win_unlock \
         win_unlock_all win_flush win_flush_all win_flush_local win_flush_local_all",
    ),
    (
        Category::OneSided,
        false,
        "put accumulate get get_accumulate fetch_and_op compare_and_swap win_post win_sync \
         win_attach win_detach rput raccumulate rget rget_accumulate",
    ),
    (
        Category::Setup,
        true,
        "comm_dup comm_dup_with_info comm_create comm_split comm_split_type intercomm_merge \
         cart_create cart_sub graph_create dist_graph_create dist_graph_create_adjacent comm_spawn \
         comm_spawn_multiple comm_create_group intercomm_create comm_accept comm_connect comm_join \
         comm_create_from_group intercomm_create_from_groups comm_disconnect win_create \
         win_allocate win_allocate_shared win_create_dynamic win_free",
    ),
];

/// A region of this name. One such as `MPI_Send`, `MPI_Send()` or `MPI_SEND` gets its category,
/// and says whether it waits. Any other is the program's own.
pub fn region(name: &str) -> Region {
    let (category, waits) = classify(name).unwrap_or_default();
    Region { name: name.to_owned(), category, waits, ..Region::default() }
}

fn classify(name: &str) -> Option<(Category, bool)> {
    let (prefix, call) = name.split_at_checked(4)?;
    if !prefix.eq_ignore_ascii_case("mpi_") {
        return None;
    }
    let call = call.trim_end_matches([' ', '(', ')']).to_ascii_lowercase();
    let call = call.strip_suffix("_c").unwrap_or(&call);
    let among = |names: &str, call: &str| names.split(' ').any(|name| name == call);
    if let Some(&(category, waits, _)) = CALLS.iter().find(|(.., names)| among(names, call)) {
        return Some((category, waits));
    }
    let blocking = call.strip_suffix("_init").or_else(|| call.strip_prefix('i'));
    match call {
        _ if blocking.is_some_and(|call| among(COLLECTIVES, call)) => Some(Category::Collective),
        _ if call.starts_with("file_") => Some(Category::Io),
        // A program's own functions may begin with `mpi_` too.
        _ => (prefix == "MPI_").then_some(Category::Setup),
    }
    .map(|category| (category, false))
}
