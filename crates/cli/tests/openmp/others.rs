//! The user's own OMPT tools go on working.

use crate::build::Build;
use crate::support::{Recorded, warns};
use crate::{calls_in, with_each_toolchain};

with_each_toolchain!([clang, clang_new_runtime]: another_tool_keeps_the_runtime);

fn another_tool_keeps_the_runtime(build: &Build) {
    let stood_aside = |(trace, printed): (Recorded, String), expected: &str, reason: &str| {
        assert_eq!(printed, expected, "{reason}");
        assert!(warns(&trace.summary, reason), "{}", trace.summary["warnings"]);
        assert_eq!(calls_in(&trace.summary, "parallel", "constructs.c"), 0);
    };
    let started = "the other tool\n45";
    build.compile("tool.c", &["-shared", "-fPIC", "-o", "tool.so"]);
    build.compile("constructs.c", &[]);
    let with = |variable, value| build.open(build.run(&["./app"]).env(variable, value));
    stood_aside(with("OMP_TOOL_LIBRARIES", "./tool.so"), started, "OMP_TOOL_LIBRARIES");
    stood_aside(with("LD_PRELOAD", "./tool.so"), started, "tool of its own");
    stood_aside(with("OMP_TOOL", "disabled"), "45", "OMP_TOOL is");

    let source = crate::support::program("openmp/tool.c").display().to_string();
    build.compile("constructs.c", &[&source, "-rdynamic"]);
    stood_aside(build.open(&mut build.run(&["./app"])), started, "tool of its own");
}
