/* Uses the API, policies, a session, a thread and a fork, and prints what no panic may change. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weftline.h>
#include <weftline_policy.h>

static int count_call(const weftline_event_t *event, void *calls) {
    weftline_instant(weftline_region("in a policy", "", 0));
    *(double *)calls += event->value;
    return WEFTLINE_KEEP;
}

static void *work(void *result) {
    const uint32_t region = weftline_region("work", "", 0);
    weftline_enter(region);
    const uint64_t task = weftline_task_create(region, 0);
    weftline_task_start(task);
    weftline_count(weftline_counter("count", ""), 1);
    weftline_task_stop(task);
    weftline_leave(region);
    return result;
}

static int tune(void) {
    const weftline_knob_t knob = {.name = "x", .start = 2, .min = 1, .max = 3};
    const weftline_plan_t plan = {.name = "tuned", .knobs = &knob, .knob_count = 1};
    weftline_tuning_t *tuning = weftline_tuning(&plan);
    int in_range = 0;
    for (int i = 0; i < 3; i++) {
        double x = -1;
        const weftline_trial_t trial = weftline_tuning_begin(tuning, &x);
        weftline_tuning_report(tuning, trial, x);
        in_range += x >= 1 && x <= 3;
    }
    return in_range;
}

int main(void) {
    static double calls;
    int status = 0, cancel = -1;
    void *result = NULL;
    pthread_t thread;
    errno = EDOM;
    work(NULL);
    const int kept_errno = errno == EDOM;
    weftline_policy_on("count", WEFTLINE_ON_CUSTOM, count_call, &calls);
    weftline_trigger(weftline_event("event"), 5, NULL);
    pthread_create(&thread, NULL, work, &status);
    pthread_join(thread, &result);
    if (fork() == 0) {
        work(NULL);
        _exit(7);
    }
    wait(&status);
    const int in_range = tune();
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancel);
    printf("%d %g %d %d %d %d\n", kept_errno, calls, result == &status, WEXITSTATUS(status),
           in_range, cancel == PTHREAD_CANCEL_ENABLE);
    return 3;
}
