/* Two places. The root starts an activity at the other, visits it, and then waits for nothing. */
#include <sys/wait.h>
#include <unistd.h>
#include <weftline.h>

static uint32_t probe(const char *word, uint32_t line) {
    return weftline_probe(word, "Mesh", "refine", "mesh.c", line);
}

/* Runs an activity in a process that is the other place. */
static void serve(int in, int out) {
    weftline_ticket_t ticket;
    weftline_place(1, 2);
    for (int is_visit = 0; read(in, &ticket, sizeof ticket) > 0; is_visit++) {
        weftline_activity_close(is_visit ? weftline_activity_arrive(ticket)
                                         : weftline_activity_begin(ticket));
        if (write(out, "", 1) != 1) {
            return;
        }
    }
}

int main(void) {
    int there[2], back[2];
    char answer;
    if (pipe(there) != 0 || pipe(back) != 0) {
        return 1;
    }
    if (fork() == 0) {
        close(there[1]);
        serve(there[0], back[1]);
        return 0;
    }
    weftline_place(0, 2);
    uint32_t root = weftline_activity_begin(weftline_activity_spawn(probe("async", 1)));

    uint32_t finish = weftline_activity_finish(probe("finish", 2));
    weftline_ticket_t ticket = weftline_activity_spawn(probe("async", 3));
    weftline_activity_cargo(ticket.task, weftline_key("cells"), 4000, 0);
    weftline_activity_cargo(ticket.task, 0, 30, 0);
    int failed = write(there[1], &ticket, sizeof ticket) < 0;
    weftline_activity_await();
    failed |= read(back[0], &answer, 1) != 1;
    weftline_activity_close(finish);

    uint32_t away = weftline_activity_depart(probe("fetch", 4));
    ticket = weftline_activity_ticket();
    failed |= write(there[1], &ticket, sizeof ticket) < 0 || read(back[0], &answer, 1) != 1;
    weftline_activity_close(away);

    /* Closing the root ends this too. */
    weftline_activity_wait(probe("when", 5));
    weftline_activity_close(root);
    close(there[1]);
    wait(0);
    return failed;
}
