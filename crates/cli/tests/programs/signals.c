/* Appends a line to `log` for each signal that it gets, with its number and any value. It writes
 * its id to `ready`, stops at SIGTSTP, and ends at SIGRTMAX. With `lead`, it first leads a
 * process group. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    sigprocmask(SIG_SETMASK, &all, NULL);
    FILE *log = fopen("log", "w"), *ready = fopen("new", "w");
    if (!log || !ready || (argc > 1 && strcmp(argv[1], "lead") == 0 && setpgid(0, 0) != 0)) {
        _exit(1);
    }
    fprintf(ready, "%d", getpid());
    fclose(ready);
    rename("new", "ready");
    alarm(120);
    for (;;) {
        siginfo_t info;
        if (sigwaitinfo(&all, &info) < 0) {
            continue;
        }
        if (info.si_signo == SIGRTMAX || info.si_code == SI_KERNEL) {
            return fclose(log);
        }
        fprintf(log, "%d %d\n", info.si_signo, info.si_code == SI_QUEUE ? info.si_int : 0);
        fflush(log);
    }
}
