//! Runs each program of a corpus bare, recorded and sampled, and compares what its user could notice:
//! its stdout, how it ends, the files that it leaves, and its peak memory.

#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use support::{Sandbox, WEFTLINE, on_path, program, skip, succeed, text, tools};

/// What recording may add to a process's peak memory, in KiB: the library, and the buffers of a few
/// busy threads whose drainer lags. Beyond that a twentieth is noise.
const ALLOWANCE: u64 = 24 << 10;
/// The same for each idle thread.
const THREAD_ALLOWANCE: u64 = 16;

#[derive(Default)]
struct Case {
    /// Shell that builds the program. `$P` is the folder of the sources.
    build: &'static str,
    /// Shell that runs it, in an empty folder beside what was built. `$T` is the folder of the tools.
    run: &'static str,
    /// What its output must begin with, by the program's own arithmetic.
    prints: &'static str,
    /// As `wait` gives it.
    status: i32,
    idle_threads: u64,
}

#[derive(Debug, PartialEq)]
struct Outcome {
    stdout: String,
    status: ExitStatus,
    /// Their checksums, by name.
    files: BTreeMap<String, u32>,
}

impl Case {
    /// Returns the peak memory too.
    fn observe(&self, sandbox: &Sandbox, recorder: &[&str]) -> (Outcome, u64, String) {
        let folder = sandbox.path("work");
        fs::create_dir(&folder).unwrap();
        let words = [recorder, &["../peak", "../peak.txt", "sh", "-c", self.run]].concat();
        let mut command = sandbox.command(words[0]);
        command.args(&words[1..]).current_dir(&folder).env("P", program("harm")).env("T", tools());
        command
            .envs(["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"].map(|it| (it, "1")));
        let output = command.env("OMP_WAIT_POLICY", "passive").output().unwrap();
        let files = fs::read_dir(&folder).unwrap().map(|entry| {
            let entry = entry.unwrap();
            let mut checksum = flate2::Crc::new();
            checksum.update(&fs::read(entry.path()).unwrap());
            (entry.file_name().into_string().unwrap(), checksum.sum())
        });
        let outcome =
            Outcome { stdout: text(&output.stdout), status: output.status, files: files.collect() };
        fs::remove_dir_all(folder).unwrap();
        let peak = fs::read_to_string(sandbox.path("peak.txt")).unwrap().parse().unwrap();
        (outcome, peak, text(&output.stderr))
    }

    fn compare(&self, needs: &[&str]) {
        if let Some(missing) = needs.iter().find(|it| !on_path(it) && !tools().join(it).exists()) {
            return skip(&format!("{missing} is not installed"));
        }
        let sandbox = Sandbox::new();
        let build = format!("cc -o peak \"$P/peak.c\"\n{}", self.build);
        succeed(sandbox.command("sh").args(["-ec", &build]).env("P", program("harm")));
        let (bare, bare_peak, errors) = self.observe(&sandbox, &[]);
        let expected = ExitStatus::from_raw(self.status);
        assert!(
            bare.status == expected && bare.stdout.starts_with(self.prints),
            "{bare:?}\n{errors}"
        );

        let most = bare_peak + bare_peak / 20 + ALLOWANCE + self.idle_threads * THREAD_ALLOWANCE;
        for options in [&[][..], &["--sample"]] {
            let recorder = [&[WEFTLINE, "run", "-o", "../t.weft"], options, &["--"]].concat();
            let (recorded, peak, errors) = self.observe(&sandbox, &recorder);
            assert_eq!(recorded, bare, "{options:?}\n{errors}");
            assert!(peak <= most, "{options:?}: {peak} KiB, and {bare_peak} KiB bare");
            fs::remove_file(sandbox.path("t.weft")).unwrap();
        }
    }
}

/// Makes a test of each case. The brackets list the programs that it needs.
macro_rules! corpus {
    ($($name:ident $([$($needs:literal),*])? { $($field:ident: $value:expr),* $(,)? })*) => {$(
        #[test]
        fn $name() {
            Case { $($field: $value,)* ..Case::default() }.compare(&[$($($needs),*)?]);
        }
    )*};
}

const RESOURCES: &str = "gcc -O2 -fopenmp $P/omp_resources.c -o app";
const SERIAL: &str = "gcc -O1 -pthread -Wl,-z,now $P/serial.c -o app";
const WAITING: &str = "gcc -O1 -pthread -Wl,-z,now $P/waiting.c -o app";

corpus! {
    openmp_threads_keep_their_floating_point_modes {
        build: "gcc -O2 -frounding-math -fopenmp $P/omp_fenv.c -o app -lm",
        run: "../app",
        prints: "mode upward: 1\n1/3: 0x1.5555555555556p-2 0x1.5555555555556p-2\ndenormal: 0x0p+0 0x0p+0",
    }
    openmp_takes_an_empty_variable {
        build: RESOURCES, run: "OMP_NUM_THREADS= ../app pinned", prints: "4\n",
    }
    a_plugin_shares_its_hosts_team {
        build: "gcc -O2 -fopenmp $P/late_main.c -o app
            gcc -O2 -fopenmp -fPIC -shared $P/late_plugin.c -o late_plugin.so",
        run: "cd .. && ./app",
        prints: "sum 5050\n",
    }
    openmps_clock_fits_a_real {
        build: "gfortran -fopenmp $P/wtime.f90 -o app", run: "../app", prints: "T\n",
    }
    a_forked_child_keeps_its_team_size {
        build: "gcc -O2 -fopenmp $P/omp_fork2.c -o app",
        run: "../app",
        prints: "parent team 1\nchild team 1\n",
    }
    a_process_has_both_openmp_runtimes ["clang"] {
        build: "gcc -fopenmp -fPIC -shared $P/gcclib.c -o libgcclib.so
            clang -fopenmp $P/numdev.c -Wl,--no-as-needed,-rpath,$PWD -L. -lgcclib -o app",
        run: "../app",
        prints: "devices 0",
    }
    undeferred_tasks_exclude_each_other ["clang"] {
        build: "clang -O2 -fopenmp $P/omp_exclusive.c -o app", run: "../app", prints: "200\n",
    }
    tasks_recurse_deeply {
        build: "gcc -O2 -fopenmp $P/omp_deep.c -o app",
        run: "ulimit -s 8192; taskset -c 0 ../app 14000",
        prints: "14000\n",
    }
    taskgroups_recurse_deeply {
        build: RESOURCES, run: "ulimit -s 8192; ../app deep_groups", prints: "14000\n",
    }
    regions_recurse_deeply {
        build: RESOURCES, run: "ulimit -s 8192; ../app deep_regions", prints: "15000\n",
    }
    a_program_has_millions_of_locks {
        build: RESOURCES, run: "../app many_locks", prints: "100000\n",
    }
    openmp_threads_leave_the_address_space_free {
        build: RESOURCES, run: "ulimit -s 8192; ulimit -v 2000000; ../app address_space", prints: "116\n",
    }
    a_program_uses_up_its_address_space {
        build: RESOURCES, run: "ulimit -v 500000; ../app exhaustion", prints: "202\n",
    }
    a_serial_program_finds_no_runtime {
        build: SERIAL, run: "../app symbols", prints: "0\n",
    }
    a_program_finds_no_descriptor_or_error_of_ours {
        build: SERIAL, run: "../app", prints: "3 no error\n",
    }
    thousands_of_threads_idle {
        build: SERIAL, run: "../app idle", prints: "1\n", idle_threads: 5000,
    }
    threads_leave_the_address_space_free {
        build: SERIAL, run: "ulimit -v 2000000; ../app address_space", prints: "1\n",
    }
    stacks_are_small {
        build: SERIAL, run: "../app small_stacks", prints: "0\n",
    }
    threads_are_cancelled_as_they_wait {
        build: WAITING, run: "../app cancel", prints: "5 5\n",
    }
    a_thread_forks_while_others_wait {
        build: WAITING, run: "../app fork", prints: "8000\n",
    }
    handlers_interrupt_waits_on_a_small_stack {
        build: WAITING, run: "../app interrupt", prints: "-1 0 8000\n",
    }
    a_handler_waits_during_a_fork {
        build: WAITING, run: "../app interrupt_fork", prints: "1\n",
    }
    mutexes_are_timed_robust_and_shared {
        build: WAITING, run: "../app unusual", prints: "1 1 1 1 1 1\n",
    }
    a_task_shares_its_parents_thread {
        build: WAITING, run: "../app clone", prints: "0\n",
    }
    an_allocator_locks_and_sleeps {
        build: "gcc -O1 -pthread -DLOCKING_ALLOCATOR $P/waiting.c -o app", run: "../app", prints: "8000\n",
    }
    a_program_fails {
        run: "echo half > result; exit 3", status: 3 << 8,
    }
    a_program_is_killed {
        run: "echo last words; kill -TERM $$", prints: "last words\n", status: libc::SIGTERM,
    }
    numpy ["python/bin/python"] {
        run: "$T/python/bin/python $P/algebra.py", prints: "(5, 300) 0x",
    }
    a_java_virtual_machine ["javap"] {
        run: "javap -J-Xmx32m -J-XX:TieredStopAtLevel=1 -p -c java.util.HashMap",
        prints: "Compiled from \"HashMap.java\"",
    }
    xz ["xz"] {
        run: "seq 1000000 | xz -1 -T2 > numbers.xz; xz -dc -T2 numbers.xz | wc -l",
        prints: "1000000\n",
    }
    lammps ["lmp", "mpiexec.openmpi"] {
        run: "mpiexec.openmpi --oversubscribe -n 2 \
            lmp -log none -screen none -in $P/melt.in && cat energy.txt",
        prints: "864 atoms",
    }
}
