/* Keeps threads busy for known processor times. The first argument names the case. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static long ran_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

#define SPINNER(name)                                                                              \
    APART void name(long ms) {                                                                     \
        for (long end = ran_ms() + ms; ran_ms() < end;) {                                          \
            for (volatile int step = 0; step < 200000; step++) {                                   \
            }                                                                                      \
        }                                                                                          \
    }

#ifdef LIBRARY
SPINNER(LIBRARY)
#else
SPINNER(heavy)
SPINNER(light)

static int ends[2][2];

static void *share(void *unused) {
    heavy(600);
    light(200);
    return unused;
}

static void *brief(void *unused) {
    light(50);
    return unused;
}

static void *idle(void *unused) {
    pause();
    return unused;
}

/* Works a little between two switches, for a second of processor time. */
APART static void *relay(void *side) {
    char token = 1;
    for (long turn = 0; token; turn++) {
        for (volatile int step = 0; step < 20000; step++) {
        }
        token = !side || turn % 64 || ran_ms() < 1000;
        if (write(ends[!side][1], &token, 1) != 1 ||
            (token && read(ends[!!side][0], &token, 1) != 1)) {
            exit(1);
        }
    }
    return NULL;
}

APART static void deep(int levels) {
    volatile char room[4096];
    room[0] = 0;
    levels ? deep(levels - 1) : heavy(500);
    room[1] = room[0];
}

APART static void count_down(long steps) {
    for (volatile long left = steps; left > 0; left--) {
    }
}

/* Runs a copy of a function that refers to nothing, and names it as a compiler would. */
static int run_copy(void) {
    int access = PROT_READ | PROT_WRITE | PROT_EXEC;
    // cppcheck-suppress invalidFunctionArg ; anonymous memory has no descriptor
    char *code = mmap(NULL, 4096, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[64];
    memcpy(code, (void *)count_down, 128);
    __builtin___clear_cache(code, code + 128);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (!map) {
        return 1;
    }
    fprintf(map, "%lx 80 made at run time\n", (unsigned long)code);
    fclose(map);
    for (long end = ran_ms() + 300; ran_ms() < end;) {
        ((void (*)(long))code)(1000000);
    }
    return puts(path) < 0;
}

static void run_library(const char *path, const char *name) {
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(long))dlsym(library, name))(300);
    dlclose(library);
}

/* Runs a command for which a system call fails, or is deadly. */
static int deny(unsigned call, unsigned action, char **command) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) || execvp(command[0], command);
}

static void run_threads(int count, void *(*body)(void *)) {
    pthread_t threads[128];
    for (int at = 0; at < count; at++) {
        pthread_create(&threads[at], NULL, body, at ? ends : NULL);
    }
    for (int at = 0; at < count && body != idle; at++) {
        pthread_join(threads[at], NULL);
    }
}

int main(int count, char **words) {
    const char *name = count > 1 ? words[1] : "";
    sigset_t signals;
    sigfillset(&signals);
    if (!strcmp(name, "shares")) {
        sigprocmask(SIG_SETMASK, &signals, NULL);
        run_threads(2, share);
    } else if (!strcmp(name, "one-core")) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof one, &one);
        run_threads(2, share);
    } else if (!strcmp(name, "many")) {
        run_threads(128, brief);
    } else if (!strcmp(name, "idle")) {
        run_threads(20, idle);
        heavy(300);
        return puts("ready") < 0 || fflush(stdout) || getchar() != EOF;
    } else if (!strcmp(name, "relay") && !pipe(ends[0]) && !pipe(ends[1])) {
        run_threads(2, relay);
    } else if (!strcmp(name, "deep")) {
        deep(8);
    } else if (!strcmp(name, "family")) {
        if (fork()) {
            return wait(NULL) < 0;
        }
        heavy(300);
        execl("./other", "./other", "light", NULL);
    } else if (!strcmp(name, "light")) {
        light(300);
    } else if (!strcmp(name, "libraries")) {
        run_library("./first.so", "first");
        run_library("./second.so", "second");
    } else if (!strcmp(name, "copy")) {
        return run_copy();
    } else if (!strcmp(name, "deny-perf")) {
        return deny(SYS_perf_event_open, SECCOMP_RET_ERRNO | EPERM, words + 2);
    } else if (!strcmp(name, "kill-perf")) {
        return deny(SYS_perf_event_open, SECCOMP_RET_KILL_PROCESS, words + 2);
    } else if (!strcmp(name, "deny-reading")) {
        return deny(SYS_process_vm_readv, SECCOMP_RET_ERRNO | EPERM, words + 2);
    } else {
        return 2;
    }
    return 0;
}
#endif
