/* Tunes two sessions, of which one has names that look like markup. */
#include <stddef.h>
#include <unistd.h>
#include <weftline_policy.h>

int main(void) {
    const weftline_knob_t knobs[] = {
        {.name = "block", .kind = WEFTLINE_POWER_OF_TWO, .start = 1, .min = 1, .max = 16},
        {.name = "method", .kind = WEFTLINE_CHOICE, .choices = "plain|<b>tiled</b>"},
    };
    const weftline_plan_t search = {.name = "<i>blocks</i>", .knobs = knobs, .knob_count = 2};
    const weftline_knob_t opening = {.name = "opening", .kind = WEFTLINE_REAL, .max = 10};
    const weftline_plan_t hold = {.name = "valve",
                                  .knobs = &opening,
                                  .knob_count = 1,
                                  .goal = WEFTLINE_HOLD_RISING,
                                  .set_point = 50};
    weftline_tuning_t *blocks = weftline_tuning(&search), *valve = weftline_tuning(&hold);
    const uint32_t step = WEFTLINE_REGION("step");
    for (int turn = 0; turn < 60; turn++) {
        double values[2];
        weftline_enter(step);
        weftline_trial_t trial = weftline_tuning_begin(blocks, values);
        usleep(1000);
        /* 4 at a block of 4 with the second method, and 17 at the start. */
        weftline_tuning_report(blocks, trial, (values[0] + 16 / values[0]) / (1 + values[1]));
        trial = weftline_tuning_begin(valve, values);
        weftline_tuning_report(valve, trial, 10 + 16 * values[0]);
        weftline_leave(step);
    }
}
