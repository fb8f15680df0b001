//! What particular tools mean by their categories and names: PyTorch's Kineto, rocprofiler, JAX,
//! VizTracer and APEX.

use weftline_model::{LinkKind, Region, Role};

use super::LINK_PREFIX;
use crate::categories;

/// What an event says of the thread that it is on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Nothing,
    /// It is a device's work, so the thread is a stream.
    OnStream,
    /// It is also a part in a collective.
    Collective,
    /// It is one of PyTorch's on the host.
    OnHost(Host),
    /// It is drawn on a stream but is no work of the device's, and goes on a row beside that.
    BesideStream,
    /// It is the span that PyTorch's profiler draws over the whole recording.
    OfTool,
}

/// What an event on the host does for another thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Host {
    Nothing,
    /// It is a step of a backward pass.
    Backward,
    /// It hands a collective to a library.
    Submission,
    /// It is Gloo's running of one.
    Gloo,
}

fn on_host(name: &str) -> Host {
    match name.split_once(':') {
        Some(("autograd", rest)) if rest.starts_with(":engine::evaluate_function") => {
            Host::Backward
        }
        Some((_, rest)) if ["send", "recv", "monitored"].iter().any(|it| rest.contains(it)) => {
            Host::Nothing
        }
        Some(("c10d", _)) => Host::Submission,
        Some(("gloo", _)) => Host::Gloo,
        _ => Host::Nothing,
    }
}

pub fn region(name: &str, category: String) -> (Region, Sign) {
    let (role, sign) = match category.to_ascii_lowercase().as_str() {
        "kernel" => match Region::named(name).role {
            Role::AllToAll => (Role::AllToAll, Sign::Collective),
            Role::Send => (Role::Send, Sign::OnStream),
            _ => (Role::Compute, Sign::OnStream),
        },
        "cpu_op" | "user_annotation" | "python_function" | "cuda_runtime" | "cuda_driver" => {
            return (categories::region(name, category), Sign::OnHost(on_host(name)));
        }
        "gpu_memcpy" | "gpu_memset" | "memcpy" | "memset" => (Role::Copy, Sign::OnStream),
        "gpu_user_annotation" => (Role::Compute, Sign::BesideStream),
        "cuda_sync" => (Role::DeviceSync, Sign::BesideStream),
        "overhead" => (Role::Tool, Sign::Nothing),
        "trace" if name.starts_with("PyTorch Profiler") => (Role::Tool, Sign::OfTool),
        other => match python_wait(name).filter(|_| other == "fee") {
            Some(role) => (role, Sign::Nothing),
            None => return (categories::region(name, category), Sign::Nothing),
        },
    };
    (Region { class: category, ..Region::new(name, role) }, sign)
}

/// The role of one of Python's built-in functions that block, by VizTracer's name for it. Those that are
/// written in Python, such as `Thread.join`, wait in one of these.
fn python_wait(name: &str) -> Option<Role> {
    Some(match name.rsplit_once('.')? {
        ("posix", "wait" | "wait3" | "wait4" | "waitid" | "waitpid")
        | ("_thread._ThreadHandle", "join") => Role::Join,
        (
            "_thread.lock" | "_thread.RLock" | "_multiprocessing.SemLock",
            "acquire" | "__enter__",
        ) => Role::LockWait,
        ("time", "sleep")
        | ("select", "select")
        | ("select.poll" | "select.epoll", "poll")
        | ("_queue.SimpleQueue", "get") => Role::Sleep,
        _ => return None,
    })
}

/// Whether a flow leads from a forward operator to its backward step.
pub fn leads_backward(category: &[u8]) -> bool {
    matches!(category, b"fwdbwd" | b"forward_backward")
}

/// The kind of a flow's links, and whether its id holds in all files of a run.
pub fn flow(category: &[u8]) -> (LinkKind, bool) {
    match category {
        b"ac2g" | b"async_gpu" | b"async_cpu_to_gpu" => (LinkKind::Launch, false),
        _ if leads_backward(category) => (LinkKind::User, false),
        b"ControlFlow" => (LinkKind::Spawn, false),
        b"DataFlow" | b"SyncFlow" => (LinkKind::User, false),
        b"MPI" | b"mpi" | b"SendRecv" => (LinkKind::Message, true),
        _ => (
            category
                .strip_prefix(LINK_PREFIX.as_bytes())
                .map_or(LinkKind::Message, categories::link_kind),
            false,
        ),
    }
}

/// The device that a process of this name stands for.
pub fn device(process: &str) -> Option<&str> {
    let numbered = |name: &str| {
        let number = name.strip_prefix("GPU").map(str::trim_start);
        number.is_some_and(|it| it.parse::<u32>().is_ok())
    };
    let label = process.rsplit_once(" (").and_then(|(_, label)| label.strip_suffix(')'));
    let of_xla = process.split_once("/device:").and_then(|(_, rest)| rest.split(' ').next());
    [Some(process), label].into_iter().flatten().find(|name| numbered(name)).or(of_xla)
}

/// Whether a thread of a device's process is a stream, even if no event says so. XLA adds rows that sum
/// its streams up.
pub fn is_stream(process: &str, thread: &str) -> bool {
    !process.contains("/device:") || thread.starts_with("Stream")
}

/// Whether a process of this name holds only the profiler's notes.
pub fn is_tools(process: &str) -> bool {
    matches!(process, "Spans" | "Traces" | "pid -1")
}
