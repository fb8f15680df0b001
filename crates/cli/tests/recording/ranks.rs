//! Ranks of the launchers that cannot be installed, with the variables that those set.

use crate::scenarios;
use crate::support::{Sandbox, WEFTLINE, calls, succeed};

const FLUX: &str = "FLUX_JOB_ID=f$job FLUX_TASK_RANK=$rank FLUX_JOB_SIZE=3";
const PALS: &str = "PALS_APID=$job PALS_RANKID=$rank PALS_LOCAL_SIZE=3";
const TORCHRUN: &str = "TORCHELASTIC_RUN_ID=none MASTER_ADDR=127.0.0.1 MASTER_PORT=2950$job \
                        RANK=$rank WORLD_SIZE=3";
const SLURM: &str = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0";

fn shell(sandbox: &Sandbox, script: &str) {
    succeed(sandbox.command("sh").args(["-ec", script, WEFTLINE]));
}

/// How many spans each trace has, in order.
fn spans(sandbox: &Sandbox) -> Vec<u64> {
    let traces = sandbox.files().into_iter().filter(|name| name != "app");
    let mut counts: Vec<_> = traces.map(|name| calls(&sandbox.summary(&[&name]), "work")).collect();
    counts.sort();
    counts
}

#[test]
fn two_launches_at_once_give_a_trace_each() {
    for variables in [FLUX, PALS, TORCHRUN] {
        // The launcher itself runs under Slurm.
        let script = format!(
            "for rank in 0 1 2; do for job in 1 5; do
                {SLURM} SLURM_STEP_NUM_TASKS=2 {variables} \"$0\" run -o t.weft sh -c \\
                    \"touch ready/$job.$rank; ./app plain $job; until [ \\$(ls ready | wc -l) = 6 ]; do sleep 0.05; done\" &
             done; done; wait; rm -r ready"
        );
        let sandbox = scenarios();
        shell(&sandbox, &format!("mkdir ready; {script}"));
        assert_eq!(spans(&sandbox), [3, 15], "{variables}");
    }
}

#[test]
fn ranks_that_clean_their_folder_give_one_trace() {
    let script = format!(
        "job=1; for rank in 0 1 2; do
            {FLUX} \"$0\" run -o t.weft sh -c 'rm -rf $WEFTLINE_SPOOL 2>/dev/null; ./app plain 2; sleep 1' &
         done; wait"
    );
    let sandbox = scenarios();
    shell(&sandbox, &script);
    assert_eq!(spans(&sandbox), [6]);
}

#[test]
fn a_rank_that_comes_after_the_others_trace_does_not_replace_it() {
    let script = "export FLUX_JOB_ID=f1 FLUX_JOB_SIZE=2
                  FLUX_TASK_RANK=0 \"$0\" run -o t.weft ./app plain 1
                  FLUX_TASK_RANK=1 \"$0\" run -o t.weft ./app plain 2";
    let sandbox = scenarios();
    shell(&sandbox, script);
    assert_eq!(spans(&sandbox), [1, 2]);
}

#[test]
fn a_program_without_mpi_gets_no_warning_under_srun() {
    let sandbox = scenarios();
    shell(&sandbox, &format!("{SLURM} SLURM_STEP_NUM_TASKS=1 \"$0\" run ./app plain 1"));
    assert_eq!(sandbox.summary(&[])["warnings"], serde_json::json!([]));
}
