//! Every MPI function that is recorded.
//!
//! A section gives its functions' [`Form`]. A row gives a function's name and its handler, which also
//! serves its large-count form. `after` names a quicker path that is tried first. What each function
//! means is in [`weftline_model::mpi`].

use weftline_model::{Category, mpi};

use super::arguments::{COMM, Data, FILE, Handler, MixedBlocks, Skip, VariedBlocks, WIN};
use super::call::Call;
use super::calls::{
    collective, completion, context, file, lifecycle, message, one_sided, plain, poll, quick,
    request, untracked,
};
use super::intercept::{Form, Frame, Function, Symbol, functions, serve, serve_compactly};

functions! {
    Blocking {
        Init => lifecycle::init;
        Init_thread => lifecycle::init;
        Finalize => lifecycle::finalize;
        Session_init => lifecycle::session_init;
        Session_finalize => lifecycle::session_finalize;
        Abort => lifecycle::abort;
        Pcontrol => lifecycle::pcontrol;
        Comm_set_name => context::set_name::<COMM>;
        Win_set_name => context::set_name::<WIN>;
        Comm_free => context::free::<COMM, false>;
        Comm_set_info => plain;
        Win_set_info => plain;
        Open_port => plain;
        Close_port => plain;
        Publish_name => plain;
        Unpublish_name => plain;
        Lookup_name => plain;
        Comm_dup => context::derive::<0, 0, COMM>;
        Comm_dup_with_info => context::derive::<0, 1, COMM>;
        Comm_create => context::split::<0, 1>;
        Comm_split => context::split::<0, 2>;
        Comm_split_type => context::split::<0, 3>;
        Intercomm_merge => context::split::<0, 1>;
        Cart_create => context::split::<0, 4>;
        Cart_sub => context::split::<0, 1>;
        Graph_create => context::split::<0, 4>;
        Dist_graph_create => context::split::<0, 7>;
        Dist_graph_create_adjacent => context::split::<0, 8>;
        Comm_spawn => context::split::<5, 0>;
        Comm_spawn_multiple => context::split::<6, 0>;
        Comm_create_group => context::create_group;
        Intercomm_create => context::connect::<5>;
        Comm_accept => context::connect::<4>;
        Comm_connect => context::connect::<4>;
        Comm_join => context::connect::<1>;
        Comm_create_from_group => context::from_groups::<1>;
        Intercomm_create_from_groups => context::from_groups::<4>;
        Comm_disconnect => context::free::<COMM, true>;
        Win_create => context::derive::<4, 0, WIN>;
        Win_allocate => context::derive::<3, 1, WIN>;
        Win_allocate_shared => context::derive::<3, 1, WIN>;
        Win_create_dynamic => context::derive::<1, 0, WIN>;
        Win_free => context::free::<WIN, true>;
    }
    Immediate {
        Comm_idup => context::derive::<0, 0, COMM>;
        Comm_idup_with_info => context::derive::<0, 1, COMM>;
    }
    Blocking {
        Send => message::send, after quick::send;
        Ssend => message::send, after quick::send;
        Rsend => message::send, after quick::send;
        Recv => message::recv, after quick::recv;
        Sendrecv => message::sendrecv;
        Sendrecv_replace => message::sendrecv_replace;
        Probe => message::blocking_probe;
        Iprobe => plain, after poll::iprobe;
        Parrived => plain;
        Mprobe => message::mprobe;
        Improbe => message::improbe;
        Mrecv => message::mrecv;
        Buffer_detach => plain;
        Comm_detach_buffer => plain;
        Session_detach_buffer => plain;
        Buffer_flush => plain;
        Comm_flush_buffer => plain;
        Session_flush_buffer => plain;
        Bsend => message::send;
        Start => request::start;
        Startall => request::startall;
        Pready => plain;
        Pready_range => plain;
        Pready_list => plain;
    }
    Immediate {
        Isend => message::send;
        Issend => message::send;
        Irsend => message::send;
        Ibsend => message::send;
        Irecv => message::recv;
        Isendrecv => message::sendrecv;
        Isendrecv_replace => message::sendrecv_replace;
        Imrecv => message::mrecv;
        Buffer_iflush => untracked::<0>;
        Comm_iflush_buffer => untracked::<1>;
        Session_iflush_buffer => untracked::<1>;
    }
    Persistent {
        Send_init => message::send;
        Ssend_init => message::send;
        Rsend_init => message::send;
        Bsend_init => message::send;
        Recv_init => message::recv;
    }
    Hinted {
        Psend_init => message::partitioned::<true>;
        Precv_init => message::partitioned::<false>;
    }
    Blocking {
        Wait => completion::wait;
        Waitany => completion::waitany;
        Waitall => completion::waitall;
        Waitsome => completion::waitsome;
        Test => completion::test, after poll::test;
        Testany => completion::any::<Skip<1>>, after poll::testany;
        Testall => completion::testall;
        Testsome => completion::some;
        Request_get_status => completion::get_status;
        Request_get_status_any => completion::any::<Skip<1>>;
        Request_get_status_all => completion::testall;
        Request_get_status_some => completion::some;
        Cancel => request::cancel;
        Request_free => request::free;
    }
    Immediate {
        Grequest_start => untracked::<4>;
    }
    Blocking {
        Barrier => collective::barrier::<0, COMM>;
        Bcast => collective::bcast;
        Gather => collective::gather::<Data>;
        Gatherv => collective::gather::<VariedBlocks>;
        Scatter => collective::scatter::<Data>;
        Scatterv => collective::scatter::<VariedBlocks>;
        Allgather => collective::allgather::<Data>;
        Allgatherv => collective::allgather::<VariedBlocks>;
        Alltoall => collective::alltoall::<Data>;
        Alltoallv => collective::alltoall::<VariedBlocks>;
        Alltoallw => collective::alltoall::<MixedBlocks>;
        Reduce => collective::reduce;
        Allreduce => collective::allreduce::<false>;
        Scan => collective::allreduce::<false>;
        Exscan => collective::allreduce::<true>;
        Reduce_scatter => collective::reduce_scatter;
        Reduce_scatter_block => collective::reduce_scatter_block;
        Neighbor_allgather => collective::neighbours::<true, Data, Data>;
        Neighbor_allgatherv => collective::neighbours::<true, Data, VariedBlocks>;
        Neighbor_alltoall => collective::neighbours::<false, Data, Data>;
        Neighbor_alltoallv => collective::neighbours::<false, VariedBlocks, VariedBlocks>;
        Neighbor_alltoallw => collective::neighbours::<false, MixedBlocks, MixedBlocks>;
    }
    Immediate {
        Ibarrier => collective::barrier::<0, COMM>;
        Ibcast => collective::bcast;
        Igather => collective::gather::<Data>;
        Igatherv => collective::gather::<VariedBlocks>;
        Iscatter => collective::scatter::<Data>;
        Iscatterv => collective::scatter::<VariedBlocks>;
        Iallgather => collective::allgather::<Data>;
        Iallgatherv => collective::allgather::<VariedBlocks>;
        Ialltoall => collective::alltoall::<Data>;
        Ialltoallv => collective::alltoall::<VariedBlocks>;
        Ialltoallw => collective::alltoall::<MixedBlocks>;
        Ireduce => collective::reduce;
        Iallreduce => collective::allreduce::<false>;
        Iscan => collective::allreduce::<false>;
        Iexscan => collective::allreduce::<true>;
        Ireduce_scatter => collective::reduce_scatter;
        Ireduce_scatter_block => collective::reduce_scatter_block;
        Ineighbor_allgather => collective::neighbours::<true, Data, Data>;
        Ineighbor_allgatherv => collective::neighbours::<true, Data, VariedBlocks>;
        Ineighbor_alltoall => collective::neighbours::<false, Data, Data>;
        Ineighbor_alltoallv => collective::neighbours::<false, VariedBlocks, VariedBlocks>;
        Ineighbor_alltoallw => collective::neighbours::<false, MixedBlocks, MixedBlocks>;
    }
    Hinted {
        Barrier_init => collective::barrier::<0, COMM>;
        Bcast_init => collective::bcast;
        Gather_init => collective::gather::<Data>;
        Gatherv_init => collective::gather::<VariedBlocks>;
        Scatter_init => collective::scatter::<Data>;
        Scatterv_init => collective::scatter::<VariedBlocks>;
        Allgather_init => collective::allgather::<Data>;
        Allgatherv_init => collective::allgather::<VariedBlocks>;
        Alltoall_init => collective::alltoall::<Data>;
        Alltoallv_init => collective::alltoall::<VariedBlocks>;
        Alltoallw_init => collective::alltoall::<MixedBlocks>;
        Reduce_init => collective::reduce;
        Allreduce_init => collective::allreduce::<false>;
        Scan_init => collective::allreduce::<false>;
        Exscan_init => collective::allreduce::<true>;
        Reduce_scatter_init => collective::reduce_scatter;
        Reduce_scatter_block_init => collective::reduce_scatter_block;
        Neighbor_allgather_init => collective::neighbours::<true, Data, Data>;
        Neighbor_allgatherv_init => collective::neighbours::<true, Data, VariedBlocks>;
        Neighbor_alltoall_init => collective::neighbours::<false, Data, Data>;
        Neighbor_alltoallv_init => collective::neighbours::<false, VariedBlocks, VariedBlocks>;
        Neighbor_alltoallw_init => collective::neighbours::<false, MixedBlocks, MixedBlocks>;
    }
    Blocking {
        Put => one_sided::put::<0>;
        Accumulate => one_sided::put::<1>;
        Get => one_sided::get;
        Get_accumulate => one_sided::get_accumulate;
        Fetch_and_op => one_sided::fetch_and_op;
        Compare_and_swap => one_sided::compare_and_swap;
        Win_post => plain;
        Win_sync => plain;
        Win_attach => plain;
        Win_detach => plain;
    }
    Immediate {
        Rput => one_sided::put::<0>;
        Raccumulate => one_sided::put::<1>;
        Rget => one_sided::get;
        Rget_accumulate => one_sided::get_accumulate;
    }
    Blocking {
        Win_fence => collective::barrier::<1, WIN>;
        Win_start => plain;
        Win_complete => plain;
        Win_wait => plain;
        Win_test => plain;
        Win_lock => plain;
        Win_lock_all => plain;
        Win_unlock => plain;
        Win_unlock_all => plain;
        Win_flush => plain;
        Win_flush_all => plain;
        Win_flush_local => plain;
        Win_flush_local_all => plain;
        File_open => context::open_file;
        File_close => context::free::<FILE, true>;
        File_set_view => file::manage::<5>;
        File_set_size => file::manage::<1>;
        File_set_info => file::manage::<1>;
        File_set_atomicity => file::manage::<1>;
        File_preallocate => file::manage::<1>;
        File_sync => file::manage::<0>;
        File_seek_shared => file::manage::<2>;
        File_read_all => file::read_all::<0>;
        File_read_all_begin => file::read_all::<0>;
        File_read_ordered => file::read_all::<0>;
        File_read_ordered_begin => file::read_all::<0>;
        File_read_at_all => file::read_all::<1>;
        File_read_at_all_begin => file::read_all::<1>;
        File_write_all => file::write_all::<0>;
        File_write_all_begin => file::write_all::<0>;
        File_write_ordered => file::write_all::<0>;
        File_write_ordered_begin => file::write_all::<0>;
        File_write_at_all => file::write_all::<1>;
        File_write_at_all_begin => file::write_all::<1>;
        File_read => plain;
        File_read_at => plain;
        File_read_shared => plain;
        File_read_all_end => plain;
        File_read_at_all_end => plain;
        File_read_ordered_end => plain;
        File_write => plain;
        File_write_at => plain;
        File_write_shared => plain;
        File_write_all_end => plain;
        File_write_at_all_end => plain;
        File_write_ordered_end => plain;
        File_seek => plain;
        File_get_size => plain;
        File_get_position_shared => plain;
        File_delete => plain;
    }
    Immediate {
        File_iread_all => file::read_all::<0>;
        File_iread_at_all => file::read_all::<1>;
        File_iwrite_all => file::write_all::<0>;
        File_iwrite_at_all => file::write_all::<1>;
        File_iread => untracked::<4>;
        File_iread_shared => untracked::<4>;
        File_iwrite => untracked::<4>;
        File_iwrite_shared => untracked::<4>;
        File_iread_at => untracked::<5>;
        File_iwrite_at => untracked::<5>;
    }
}
