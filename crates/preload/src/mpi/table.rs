//! Every MPI function that is recorded.
//!
//! A section gives its functions' category, their [`Form`], and whether they can block on other
//! ranks. A row gives a function's name in C and in Fortran, its extra symbols, and its handler.
//! `+large` adds the large-count forms, which are recorded under the plain name. `+cptr` adds
//! Fortran's form for C pointers. `after` names a quicker path that is tried first.

use weftline_model::Category;

use super::arguments::{COMM, Data, FILE, Handler, MixedBlocks, Skip, VariedBlocks, WIN};
use super::call::Call;
use super::calls::{
    collective, completion, context, file, lifecycle, message, one_sided, plain, poll, quick,
    request, untracked,
};
use super::intercept::{
    Binding, Form, Frame, Function, Symbol, functions, serve, serve_compactly, stub,
};

functions! {
    Setup, Blocking, waits: false {
        Init init => lifecycle::init;
        Init_thread init_thread => lifecycle::init;
        Finalize finalize => lifecycle::finalize;
        Session_init session_init => lifecycle::session_init;
        Session_finalize session_finalize => lifecycle::session_finalize;
        Abort abort => lifecycle::abort;
        Pcontrol pcontrol => lifecycle::pcontrol;
        Comm_set_name comm_set_name => context::set_name::<COMM>;
        Win_set_name win_set_name => context::set_name::<WIN>;
        Comm_free comm_free => context::free::<COMM, false>;
        Comm_set_info comm_set_info => plain;
        Win_set_info win_set_info => plain;
        Open_port open_port => plain;
        Close_port close_port => plain;
        Publish_name publish_name => plain;
        Unpublish_name unpublish_name => plain;
        Lookup_name lookup_name => plain;
    }
    Setup, Blocking, waits: true {
        Comm_dup comm_dup => context::derive::<0, 0, COMM>;
        Comm_dup_with_info comm_dup_with_info => context::derive::<0, 1, COMM>;
        Comm_create comm_create => context::split::<0, 1>;
        Comm_split comm_split => context::split::<0, 2>;
        Comm_split_type comm_split_type => context::split::<0, 3>;
        Intercomm_merge intercomm_merge => context::split::<0, 1>;
        Cart_create cart_create => context::split::<0, 4>;
        Cart_sub cart_sub => context::split::<0, 1>;
        Graph_create graph_create => context::split::<0, 4>;
        Dist_graph_create dist_graph_create => context::split::<0, 7>;
        Dist_graph_create_adjacent dist_graph_create_adjacent => context::split::<0, 8>;
        Comm_spawn comm_spawn => context::split::<5, 0>;
        Comm_spawn_multiple comm_spawn_multiple => context::split::<6, 0>;
        Comm_create_group comm_create_group => context::create_group;
        Intercomm_create intercomm_create => context::connect::<5>;
        Comm_accept comm_accept => context::connect::<4>;
        Comm_connect comm_connect => context::connect::<4>;
        Comm_join comm_join => context::connect::<1>;
        Comm_create_from_group comm_create_from_group => context::from_groups::<1>;
        Intercomm_create_from_groups intercomm_create_from_groups => context::from_groups::<4>;
        Comm_disconnect comm_disconnect => context::free::<COMM, true>;
        Win_create win_create +large => context::derive::<4, 0, WIN>;
        Win_allocate win_allocate +large +cptr => context::derive::<3, 1, WIN>;
        Win_allocate_shared win_allocate_shared +large +cptr => context::derive::<3, 1, WIN>;
        Win_create_dynamic win_create_dynamic => context::derive::<1, 0, WIN>;
        Win_free win_free => context::free::<WIN, true>;
    }
    Setup, Immediate, waits: false {
        Comm_idup comm_idup => context::derive::<0, 0, COMM>;
        Comm_idup_with_info comm_idup_with_info => context::derive::<0, 1, COMM>;
    }
    Message, Blocking, waits: true {
        Send send +large => message::send, after quick::send;
        Ssend ssend +large => message::send, after quick::send;
        Rsend rsend +large => message::send, after quick::send;
        Recv recv +large => message::recv, after quick::recv;
        Sendrecv sendrecv +large => message::sendrecv;
        Sendrecv_replace sendrecv_replace +large => message::sendrecv_replace;
        Probe probe => message::blocking_probe;
        Iprobe iprobe => plain, after poll::iprobe;
        Parrived parrived => plain;
        Mprobe mprobe => message::mprobe;
        Improbe improbe => message::improbe;
        Mrecv mrecv +large => message::mrecv;
        Buffer_detach buffer_detach +large => plain;
        Comm_detach_buffer comm_detach_buffer +large => plain;
        Session_detach_buffer session_detach_buffer +large => plain;
        Buffer_flush buffer_flush => plain;
        Comm_flush_buffer comm_flush_buffer => plain;
        Session_flush_buffer session_flush_buffer => plain;
    }
    Message, Blocking, waits: false {
        Bsend bsend +large => message::send;
        Start start => request::start;
        Startall startall => request::startall;
        Pready pready => plain;
        Pready_range pready_range => plain;
        Pready_list pready_list => plain;
    }
    Message, Immediate, waits: false {
        Isend isend +large => message::send;
        Issend issend +large => message::send;
        Irsend irsend +large => message::send;
        Ibsend ibsend +large => message::send;
        Irecv irecv +large => message::recv;
        Isendrecv isendrecv +large => message::sendrecv;
        Isendrecv_replace isendrecv_replace +large => message::sendrecv_replace;
        Imrecv imrecv +large => message::mrecv;
        Buffer_iflush buffer_iflush => untracked::<0>;
        Comm_iflush_buffer comm_iflush_buffer => untracked::<1>;
        Session_iflush_buffer session_iflush_buffer => untracked::<1>;
    }
    Message, Persistent, waits: false {
        Send_init send_init +large => message::send;
        Ssend_init ssend_init +large => message::send;
        Rsend_init rsend_init +large => message::send;
        Bsend_init bsend_init +large => message::send;
        Recv_init recv_init +large => message::recv;
    }
    Message, Hinted, waits: false {
        Psend_init psend_init => message::partitioned::<true>;
        Precv_init precv_init => message::partitioned::<false>;
    }
    Completion, Blocking, waits: true {
        Wait wait => completion::wait;
        Waitany waitany => completion::waitany;
        Waitall waitall => completion::waitall;
        Waitsome waitsome => completion::waitsome;
        Test test => completion::test, after poll::test;
        Testany testany => completion::any::<Skip<1>>, after poll::testany;
        Testall testall => completion::testall;
        Testsome testsome => completion::some;
        Request_get_status request_get_status => completion::get_status;
        Request_get_status_any request_get_status_any => completion::any::<Skip<1>>;
        Request_get_status_all request_get_status_all => completion::testall;
        Request_get_status_some request_get_status_some => completion::some;
    }
    Completion, Blocking, waits: false {
        Cancel cancel => request::cancel;
        Request_free request_free => request::free;
    }
    Completion, Immediate, waits: false {
        Grequest_start grequest_start => untracked::<4>;
    }
    Collective, Blocking, waits: true {
        Barrier barrier => collective::barrier::<0, COMM>;
        Bcast bcast +large => collective::bcast;
        Gather gather +large => collective::gather::<Data>;
        Gatherv gatherv +large => collective::gather::<VariedBlocks>;
        Scatter scatter +large => collective::scatter::<Data>;
        Scatterv scatterv +large => collective::scatter::<VariedBlocks>;
        Allgather allgather +large => collective::allgather::<Data>;
        Allgatherv allgatherv +large => collective::allgather::<VariedBlocks>;
        Alltoall alltoall +large => collective::alltoall::<Data>;
        Alltoallv alltoallv +large => collective::alltoall::<VariedBlocks>;
        Alltoallw alltoallw +large => collective::alltoall::<MixedBlocks>;
        Reduce reduce +large => collective::reduce;
        Allreduce allreduce +large => collective::allreduce::<false>;
        Scan scan +large => collective::allreduce::<false>;
        Exscan exscan +large => collective::allreduce::<true>;
        Reduce_scatter reduce_scatter +large => collective::reduce_scatter;
        Reduce_scatter_block reduce_scatter_block +large => collective::reduce_scatter_block;
        Neighbor_allgather neighbor_allgather +large => collective::neighbours::<true, Data, Data>;
        Neighbor_allgatherv neighbor_allgatherv +large
            => collective::neighbours::<true, Data, VariedBlocks>;
        Neighbor_alltoall neighbor_alltoall +large => collective::neighbours::<false, Data, Data>;
        Neighbor_alltoallv neighbor_alltoallv +large
            => collective::neighbours::<false, VariedBlocks, VariedBlocks>;
        Neighbor_alltoallw neighbor_alltoallw +large
            => collective::neighbours::<false, MixedBlocks, MixedBlocks>;
    }
    Collective, Immediate, waits: false {
        Ibarrier ibarrier => collective::barrier::<0, COMM>;
        Ibcast ibcast +large => collective::bcast;
        Igather igather +large => collective::gather::<Data>;
        Igatherv igatherv +large => collective::gather::<VariedBlocks>;
        Iscatter iscatter +large => collective::scatter::<Data>;
        Iscatterv iscatterv +large => collective::scatter::<VariedBlocks>;
        Iallgather iallgather +large => collective::allgather::<Data>;
        Iallgatherv iallgatherv +large => collective::allgather::<VariedBlocks>;
        Ialltoall ialltoall +large => collective::alltoall::<Data>;
        Ialltoallv ialltoallv +large => collective::alltoall::<VariedBlocks>;
        Ialltoallw ialltoallw +large => collective::alltoall::<MixedBlocks>;
        Ireduce ireduce +large => collective::reduce;
        Iallreduce iallreduce +large => collective::allreduce::<false>;
        Iscan iscan +large => collective::allreduce::<false>;
        Iexscan iexscan +large => collective::allreduce::<true>;
        Ireduce_scatter ireduce_scatter +large => collective::reduce_scatter;
        Ireduce_scatter_block ireduce_scatter_block +large => collective::reduce_scatter_block;
        Ineighbor_allgather ineighbor_allgather +large
            => collective::neighbours::<true, Data, Data>;
        Ineighbor_allgatherv ineighbor_allgatherv +large
            => collective::neighbours::<true, Data, VariedBlocks>;
        Ineighbor_alltoall ineighbor_alltoall +large => collective::neighbours::<false, Data, Data>;
        Ineighbor_alltoallv ineighbor_alltoallv +large
            => collective::neighbours::<false, VariedBlocks, VariedBlocks>;
        Ineighbor_alltoallw ineighbor_alltoallw +large
            => collective::neighbours::<false, MixedBlocks, MixedBlocks>;
    }
    Collective, Hinted, waits: false {
        Barrier_init barrier_init => collective::barrier::<0, COMM>;
        Bcast_init bcast_init +large => collective::bcast;
        Gather_init gather_init +large => collective::gather::<Data>;
        Gatherv_init gatherv_init +large => collective::gather::<VariedBlocks>;
        Scatter_init scatter_init +large => collective::scatter::<Data>;
        Scatterv_init scatterv_init +large => collective::scatter::<VariedBlocks>;
        Allgather_init allgather_init +large => collective::allgather::<Data>;
        Allgatherv_init allgatherv_init +large => collective::allgather::<VariedBlocks>;
        Alltoall_init alltoall_init +large => collective::alltoall::<Data>;
        Alltoallv_init alltoallv_init +large => collective::alltoall::<VariedBlocks>;
        Alltoallw_init alltoallw_init +large => collective::alltoall::<MixedBlocks>;
        Reduce_init reduce_init +large => collective::reduce;
        Allreduce_init allreduce_init +large => collective::allreduce::<false>;
        Scan_init scan_init +large => collective::allreduce::<false>;
        Exscan_init exscan_init +large => collective::allreduce::<true>;
        Reduce_scatter_init reduce_scatter_init +large => collective::reduce_scatter;
        Reduce_scatter_block_init reduce_scatter_block_init +large
            => collective::reduce_scatter_block;
        Neighbor_allgather_init neighbor_allgather_init +large
            => collective::neighbours::<true, Data, Data>;
        Neighbor_allgatherv_init neighbor_allgatherv_init +large
            => collective::neighbours::<true, Data, VariedBlocks>;
        Neighbor_alltoall_init neighbor_alltoall_init +large
            => collective::neighbours::<false, Data, Data>;
        Neighbor_alltoallv_init neighbor_alltoallv_init +large
            => collective::neighbours::<false, VariedBlocks, VariedBlocks>;
        Neighbor_alltoallw_init neighbor_alltoallw_init +large
            => collective::neighbours::<false, MixedBlocks, MixedBlocks>;
    }
    OneSided, Blocking, waits: false {
        Put put +large => one_sided::put::<0>;
        Accumulate accumulate +large => one_sided::put::<1>;
        Get get +large => one_sided::get;
        Get_accumulate get_accumulate +large => one_sided::get_accumulate;
        Fetch_and_op fetch_and_op => one_sided::fetch_and_op;
        Compare_and_swap compare_and_swap => one_sided::compare_and_swap;
        Win_post win_post => plain;
        Win_sync win_sync => plain;
        Win_attach win_attach => plain;
        Win_detach win_detach => plain;
    }
    OneSided, Immediate, waits: false {
        Rput rput +large => one_sided::put::<0>;
        Raccumulate raccumulate +large => one_sided::put::<1>;
        Rget rget +large => one_sided::get;
        Rget_accumulate rget_accumulate +large => one_sided::get_accumulate;
    }
    OneSided, Blocking, waits: true {
        Win_fence win_fence => collective::barrier::<1, WIN>;
        Win_start win_start => plain;
        Win_complete win_complete => plain;
        Win_wait win_wait => plain;
        Win_test win_test => plain;
        Win_lock win_lock => plain;
        Win_lock_all win_lock_all => plain;
        Win_unlock win_unlock => plain;
        Win_unlock_all win_unlock_all => plain;
        Win_flush win_flush => plain;
        Win_flush_all win_flush_all => plain;
        Win_flush_local win_flush_local => plain;
        Win_flush_local_all win_flush_local_all => plain;
    }
    Io, Blocking, waits: false {
        File_open file_open => context::open_file;
        File_close file_close => context::free::<FILE, true>;
        File_set_view file_set_view => file::manage::<5>;
        File_set_size file_set_size => file::manage::<1>;
        File_set_info file_set_info => file::manage::<1>;
        File_set_atomicity file_set_atomicity => file::manage::<1>;
        File_preallocate file_preallocate => file::manage::<1>;
        File_sync file_sync => file::manage::<0>;
        File_seek_shared file_seek_shared => file::manage::<2>;
        File_read_all file_read_all +large => file::read_all::<0>;
        File_read_all_begin file_read_all_begin +large => file::read_all::<0>;
        File_read_ordered file_read_ordered +large => file::read_all::<0>;
        File_read_ordered_begin file_read_ordered_begin +large => file::read_all::<0>;
        File_read_at_all file_read_at_all +large => file::read_all::<1>;
        File_read_at_all_begin file_read_at_all_begin +large => file::read_all::<1>;
        File_write_all file_write_all +large => file::write_all::<0>;
        File_write_all_begin file_write_all_begin +large => file::write_all::<0>;
        File_write_ordered file_write_ordered +large => file::write_all::<0>;
        File_write_ordered_begin file_write_ordered_begin +large => file::write_all::<0>;
        File_write_at_all file_write_at_all +large => file::write_all::<1>;
        File_write_at_all_begin file_write_at_all_begin +large => file::write_all::<1>;
        File_read file_read +large => plain;
        File_read_at file_read_at +large => plain;
        File_read_shared file_read_shared +large => plain;
        File_read_all_end file_read_all_end => plain;
        File_read_at_all_end file_read_at_all_end => plain;
        File_read_ordered_end file_read_ordered_end => plain;
        File_write file_write +large => plain;
        File_write_at file_write_at +large => plain;
        File_write_shared file_write_shared +large => plain;
        File_write_all_end file_write_all_end => plain;
        File_write_at_all_end file_write_at_all_end => plain;
        File_write_ordered_end file_write_ordered_end => plain;
        File_seek file_seek => plain;
        File_get_size file_get_size => plain;
        File_get_position_shared file_get_position_shared => plain;
        File_delete file_delete => plain;
    }
    Io, Immediate, waits: false {
        File_iread_all file_iread_all +large => file::read_all::<0>;
        File_iread_at_all file_iread_at_all +large => file::read_all::<1>;
        File_iwrite_all file_iwrite_all +large => file::write_all::<0>;
        File_iwrite_at_all file_iwrite_at_all +large => file::write_all::<1>;
        File_iread file_iread +large => untracked::<4>;
        File_iread_shared file_iread_shared +large => untracked::<4>;
        File_iwrite file_iwrite +large => untracked::<4>;
        File_iwrite_shared file_iwrite_shared +large => untracked::<4>;
        File_iread_at file_iread_at +large => untracked::<5>;
        File_iwrite_at file_iwrite_at +large => untracked::<5>;
    }
}
