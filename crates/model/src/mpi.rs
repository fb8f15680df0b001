//! The one table of what MPI's calls mean. The recorder and the readers of other tools' files share it.

use crate::Category::{self, Collective, Completion, Io, Message, OneSided, Setup};
use crate::Role;

/// What a call of MPI means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// The kind of work.
    pub category: Category,
    /// Its part in the program.
    pub role: Role,
    /// Whether it can block on other ranks.
    pub waits: bool,
}

const fn blocking(category: Category, role: Role) -> Call {
    Call { category, role, waits: true }
}

const fn local(category: Category, role: Role) -> Call {
    Call { category, role, waits: false }
}

/// Each meaning, with the names that have it. A collective's name also stands for its immediate and
/// its persistent form. A call that is not listed is for a file, or sets something up.
const CALLS: &[(Call, &str)] = &[
    (blocking(Collective, Role::Barrier), "barrier"),
    (blocking(Collective, Role::AllToAll), "allreduce allgather alltoall"),
    (blocking(Collective, Role::OneToAll), "bcast scatter scatterv"),
    (blocking(Collective, Role::AllToOne), "reduce gather gatherv"),
    (
        blocking(Collective, Role::Collective),
        "allgatherv alltoallv alltoallw scan exscan reduce_scatter reduce_scatter_block \
         neighbor_allgather neighbor_allgatherv neighbor_alltoall neighbor_alltoallv neighbor_alltoallw",
    ),
    (
        blocking(Message, Role::Send),
        "send ssend rsend buffer_detach comm_detach_buffer session_detach_buffer buffer_flush \
         comm_flush_buffer session_flush_buffer",
    ),
    (blocking(Message, Role::Receive), "recv sendrecv sendrecv_replace mrecv"),
    (blocking(Message, Role::Probe), "probe mprobe"),
    (blocking(Message, Role::Poll), "iprobe improbe parrived"),
    (
        local(Message, Role::Send),
        "bsend start startall pready pready_range pready_list isend issend irsend ibsend buffer_iflush \
         comm_iflush_buffer session_iflush_buffer send_init ssend_init rsend_init bsend_init psend_init",
    ),
    (
        local(Message, Role::Receive),
        "irecv isendrecv isendrecv_replace imrecv recv_init precv_init",
    ),
    (blocking(Completion, Role::Completion), "wait waitany waitall waitsome"),
    (
        blocking(Completion, Role::Poll),
        "test testany testall testsome request_get_status request_get_status_any \
         request_get_status_all request_get_status_some",
    ),
    (local(Completion, Role::Completion), "cancel request_free grequest_start"),
    (
        blocking(OneSided, Role::OneSided),
        "win_fence win_start win_complete win_wait win_test win_lock win_lock_all win_unlock \
         win_unlock_all win_flush win_flush_all win_flush_local win_flush_local_all",
    ),
    (
        local(OneSided, Role::OneSided),
        "put accumulate get get_accumulate fetch_and_op compare_and_swap win_post win_sync \
         win_attach win_detach rput raccumulate rget rget_accumulate",
    ),
    (local(Setup, Role::Init), "init init_thread"),
    (local(Setup, Role::Finalize), "finalize"),
    (
        blocking(Setup, Role::Setup),
        "comm_dup comm_dup_with_info comm_create comm_split comm_split_type intercomm_merge \
         cart_create cart_sub graph_create dist_graph_create dist_graph_create_adjacent comm_spawn \
         comm_spawn_multiple comm_create_group intercomm_create comm_accept comm_connect comm_join \
         comm_create_from_group intercomm_create_from_groups comm_disconnect win_create \
         win_allocate win_allocate_shared win_create_dynamic win_free",
    ),
];

// The recorder looks its calls up while it is compiled, so these are `const` and ignore case by hand.

const fn after<'a>(prefix: &[u8], text: &'a [u8]) -> Option<&'a [u8]> {
    match text.split_at_checked(prefix.len()) {
        Some((first, rest)) if first.eq_ignore_ascii_case(prefix) => Some(rest),
        _ => None,
    }
}

/// All of `text` if it does not end in `suffix`.
const fn before<'a>(suffix: &[u8], text: &'a [u8]) -> &'a [u8] {
    let (first, last) = text.split_at(text.len().saturating_sub(suffix.len()));
    if last.eq_ignore_ascii_case(suffix) { first } else { text }
}

const fn listed(name: &[u8]) -> Option<Call> {
    let mut rows = CALLS;
    while let [(call, names), later @ ..] = rows {
        let mut names = names.as_bytes();
        while !names.is_empty() {
            if let Some([] | [b' ', ..]) = after(name, names) {
                return Some(*call);
            }
            while let [letter, rest @ ..] = names {
                names = rest;
                if *letter == b' ' {
                    break;
                }
            }
        }
        rows = later;
    }
    None
}

impl Call {
    /// The call of a name that has no `MPI_`, such as `Send`, in any case.
    pub const fn of(name: &[u8]) -> Self {
        if let Some(call) = listed(name) {
            return call;
        }
        let blocking_form = match after(b"i", name) {
            Some(rest) => rest,
            None => before(b"_init", name),
        };
        match (listed(blocking_form), after(b"file_", name)) {
            (Some(Call { category: Collective, role, .. }), _) => local(Collective, role),
            (_, Some(_)) => local(Io, Role::Io),
            _ => local(Setup, Role::Setup),
        }
    }

    /// The call that another tool names such as `MPI_Send`, `MPI_Send()` or `MPI_SEND`.
    pub fn named(name: &str) -> Option<Self> {
        let rest = after(b"mpi_", name.split([' ', '(']).next()?.as_bytes())?;
        let call = Self::of(before(b"_c", rest));
        // A program's own functions may begin with `mpi_` too.
        (call != local(Setup, Role::Setup) || name.starts_with("MPI_")).then_some(call)
    }
}
