//! What functions with no IR do to their arguments, which count from 0.

#[derive(Clone, Copy, Default)]
pub struct Behaviour {
    /// A bit for each argument whose target it writes. By default that is every one.
    pub writes: Option<u64>,
    /// The argument that its result points into. Otherwise that is new memory.
    pub returns: Option<usize>,
    /// It copies from its second argument to its first, as many bytes as its third says.
    pub copies: bool,
    /// The argument that gives the number of bytes that it writes.
    pub length: Option<usize>,
    /// It sends its first argument's target, or with `MPI_IN_PLACE` what it writes first.
    pub sends: bool,
}

/// Names, each followed by the digits of the arguments that it writes. `*` stands for any ending.
const WRITERS: &str = "
    malloc calloc aligned_alloc memalign valloc free _Zn* _Zd* mmap munmap __cxa_* posix_memalign:0
    printf fprintf puts fputs putchar fputc fwrite write fflush perror __printf_chk __fprintf_chk
    strlen strcmp strncmp strcasecmp memcmp bcmp atoi atol atof getenv strdup fopen fclose exit abort
    strtol:1 strtoul:1 strtoll:1 strtod:1 sprintf:0 snprintf:0 __sprintf_chk:0 __snprintf_chk:0
    fread:0 fgets:0 read:1 pread:1 qsort:0 bzero:0 time:0 gettimeofday:0 clock_gettime:1 nanosleep:1
    sincos:12 sincosf:12 frexp:1 frexpf:1 modf:1 modff:1 remquo:2 lgamma_r:1
    pthread_create:0 pthread_join:1 pthread_* omp_*
    __kmpc_for_static_init*:3456 __kmpc_dist_for_static_init*:34567 __kmpc_dispatch_next*:2345
    __kmpc_copyprivate:3 __kmpc_*
    llvm.masked.store*:1 llvm.masked.scatter*:1 llvm.va_start*:0 llvm.va_copy*:0 llvm.*
    chpl_comm_get:0 chpl_comm_put:2 chpl_cache_comm_get:0 chpl_cache_comm_put:2 chpl_mem_*
    _FortranAioOutput* _FortranAAssign:0
    cblas_ddot cblas_dnrm2 cblas_daxpy:4 cblas_dscal:2 cblas_dcopy:3 cblas_dgemv:a cblas_dgemm:c
    ddot_ dnrm2_ daxpy_:4 dscal_:2 dcopy_:3 dgemv_:9 dgemm_:b";
/// The same for MPI, in lower case and without `mpi_`. These send their first argument.
const MPI_SENDERS: &str = "
    send ssend bsend rsend isend:6 issend:6 ibsend:6 irsend:6 sendrecv:5b sendrecv_replace:08
    bcast:0 ibcast:05 reduce:1 ireduce:17 allreduce:1 iallreduce:16 scan:1 exscan:1
    reduce_scatter:1 reduce_scatter_block:1 gather:3 gatherv:3 allgather:3 allgatherv:3 scatter:3 scatterv:4
    alltoall:3 alltoallv:4 alltoallw:4 igather:38 iscatter:38 iallgather:37 ialltoall:37 ialltoallv:49
    neighbor_allgather:3 neighbor_alltoall:3 neighbor_alltoallv:4 put accumulate";
const MPI_OTHERS: &str = "
    recv:06 irecv:06 get:0 wait:01 waitall:12 waitany:123 test:012 testall:123 probe:3 iprobe:34
    barrier abort finalize init init_thread:3 comm_rank:1 comm_size:1 get_count:2 pack:35 unpack:23
    reduce_local:1 win_fence win_lock* win_unlock* win_flush*";
/// These write their first argument, and return it.
const FILLERS: &str = "strcpy strncpy strcat strncat stpcpy wmemset __strcpy_chk";
/// These return a pointer into their first argument.
const PASSERS: &str =
    "realloc strchr strrchr strstr memchr __dynamic_cast _ZSt18_Rb_tree_* llvm.threadlocal.address*
    llvm.launder* llvm.strip* llvm.ptrmask* llvm.ptr.annotation* llvm.expect*";

fn look_up(table: &str, name: &str) -> Option<u64> {
    table.split_ascii_whitespace().find_map(|entry| {
        let (pattern, digits) = entry.split_once(':').unwrap_or((entry, ""));
        let fits =
            pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start));
        fits.then(|| digits.chars().filter_map(|digit| digit.to_digit(16)).map(|it| 1 << it).sum())
    })
}

pub fn behaviour(name: &str) -> Behaviour {
    let writing = |writes| Behaviour { writes: Some(writes), ..Behaviour::default() };
    let filling = Behaviour { returns: Some(0), length: Some(2), ..writing(1) };
    let lower = name.to_ascii_lowercase();
    let mpi = lower.strip_prefix('p').unwrap_or(&lower).strip_prefix("mpi_");
    if let Some(call) = mpi.map(|it| it.trim_end_matches('_').trim_end_matches("_c")) {
        let sender = look_up(MPI_SENDERS, call);
        let writes = sender.or_else(|| look_up(MPI_OTHERS, call));
        return Behaviour { writes, sends: sender.is_some(), ..Behaviour::default() };
    }
    if look_up("memcpy memmove __memcpy_chk __memmove_chk llvm.memcpy* llvm.memmove*", name)
        .is_some()
    {
        Behaviour { copies: true, ..filling }
    } else if look_up("memset __memset_chk llvm.memset*", name).is_some() {
        filling
    } else if look_up(FILLERS, name).is_some() {
        Behaviour { length: None, ..filling }
    } else if look_up(PASSERS, name).is_some() || name.contains("__rust_realloc") {
        Behaviour { returns: Some(0), ..writing(0) }
    } else if name == "__kmpc_threadprivate_cached" {
        Behaviour { returns: Some(2), ..writing(0) }
    } else if name.contains("__rust_") || name.contains("precondition_check") {
        writing(0)
    } else {
        look_up(WRITERS, name).map_or_else(Behaviour::default, writing)
    }
}
