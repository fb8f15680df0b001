/* leaver WAY: runs one parallel region, leaves the recorder's sight in that way, and if it is still
 * there runs another region and a thread. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(fact) ((fact) ? (void)0 : _exit(90))
#define WAY(name) if (strcmp(argv[1], name) == 0)

/* It takes long enough to be sampled. */
static void *work(void *result) {
    for (volatile long step = 0; step < 20000000; step++) {
    }
    return result;
}

static void region(void) {
#pragma omp parallel num_threads(2)
    work(NULL);
}

static void thread(void) {
    pthread_t other;
    CHECK(pthread_create(&other, NULL, work, NULL) == 0 && pthread_join(other, NULL) == 0);
}

static void filter(unsigned call, unsigned action, int is_raw) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {4, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK((is_raw ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program)
                  : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) == 0);
}

/* Kills for any call but those that the rest of the program makes. */
static void allow_list(void) {
    const char *calls[] = {"write",  "futex", "exit",           "exit_group",   "mmap",
                           "munmap", "clone", "clone3",         "mprotect",     "madvise",
                           "brk",    "rseq",  "rt_sigprocmask", "rt_sigaction", "set_robust_list"};
    void *library = dlopen("libseccomp.so.2", RTLD_LAZY);
    CHECK(library);
    void *(*init)(unsigned) = dlsym(library, "seccomp_init");
    int (*resolve)(const char *) = dlsym(library, "seccomp_syscall_resolve_name");
    int (*add)(void *, unsigned, int, unsigned, ...) = dlsym(library, "seccomp_rule_add");
    int (*load)(void *) = dlsym(library, "seccomp_load");
    void *rules = init(SECCOMP_RET_KILL_PROCESS);
    for (size_t at = 0; at < sizeof calls / sizeof *calls; at++) {
        CHECK(add(rules, SECCOMP_RET_ALLOW, resolve(calls[at]), 0) == 0);
    }
    CHECK(load(rules) == 0);
}

int main(int argc, char **argv) {
    char *nothing[] = {NULL};
    CHECK(argc == 2);
    WAY("strict") {
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
        work(NULL);
        syscall(SYS_exit, write(1, "done\n", 5) != 5);
    }
    WAY("setuid") {
        int status = 0;
        CHECK(setuid(65534) == 0);
        pid_t child = fork();
        region();
        if (child == 0) {
            execl(argv[0], argv[0], "stay", NULL);
        }
        return wait(&status) != child || status != 0;
    }
    region();
    WAY("exec") execle("/bin/true", "true", "1", "2", "3", "4", "5", "6", NULL, nothing);
    WAY("failed-exec") {
        CHECK(execl("/absent", "absent", NULL) == -1 && errno == ENOENT);
        _exit(0);
    }
    WAY("quick_exit") quick_exit(0);
    WAY("filter") filter(SYS_openat, SECCOMP_RET_KILL_PROCESS, 0);
    WAY("raw-filter") filter(SYS_openat, SECCOMP_RET_KILL_PROCESS, 1);
    WAY("hand-on") {
        /* The recorder reserves its buffers with this call, and the program never makes it. */
        filter(SYS_fallocate, SECCOMP_RET_KILL_PROCESS, 0);
        execl(argv[0], argv[0], "stay", NULL);
    }
    WAY("raw-exec") syscall(SYS_execve, argv[0], (char *[]){argv[0], "stay", NULL}, nothing);
    WAY("bad-filter")
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, 8) == -1 && errno == EFAULT);
    WAY("dlmopen") CHECK(dlmopen(LM_ID_NEWLM, "./apart.so", RTLD_NOW));
    WAY("mild-filter") filter(SYS_chroot, SECCOMP_RET_ERRNO | EPERM, 0);
    WAY("libseccomp") allow_list();
    WAY("tsc") CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    region();
    thread();
    return write(1, "done\n", 5) != 5;
}
