/* starter WAY PROGRAM [ROOT]: runs PROGRAM through one of the C library's functions, with seven
 * arguments, after changing the root folder if one is given. It ends as the program did. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ARGUMENTS "1", "2", "3", "4", "5", "6", "7"

static int status_of(pid_t child) {
    int status = 0;
    return waitpid(child, &status, 0) == child ? WEXITSTATUS(status) : 99;
}

int main(int argc, char **argv) {
    if (argc < 3 || (argc > 3 && (chroot(argv[3]) != 0 || chdir("/") != 0))) {
        return 98;
    }
    char *program = argv[2], *words[] = {program, ARGUMENTS, NULL}, line[256], preload[4096];
    snprintf(line, sizeof line, "%s 1 2 3 4 5 6 7", program);
    /* A copy, so that a function that is given an environment is seen to use that one. */
    const char *libraries = getenv("LD_PRELOAD");
    snprintf(preload, sizeof preload, "LD_PRELOAD=%s", libraries ? libraries : "");
    char *copy[] = {preload, NULL};
    pid_t child = 0;
#define WAY(name) if (strcmp(argv[1], name) == 0)
    WAY("execl") execl(program, program, ARGUMENTS, NULL);
    WAY("execle") execle(program, program, ARGUMENTS, NULL, copy);
    WAY("execlp") execlp(program, program, ARGUMENTS, NULL);
    WAY("execv") execv(program, words);
    WAY("execve") execve(program, words, copy);
    WAY("syscall") syscall(SYS_execve, program, words, environ);
    WAY("execvp") execvp(program, words);
    WAY("execvpe") execvpe(program, words, copy);
    WAY("fexecve") fexecve(open(program, O_RDONLY), words, copy);
    WAY("posix_spawn") return posix_spawn(&child, program, 0, 0, words, copy) ?: status_of(child);
    WAY("posix_spawnp") return posix_spawnp(&child, program, 0, 0, words, copy) ?: status_of(child);
    WAY("system") return WEXITSTATUS(system(line));
    WAY("popen") return WEXITSTATUS(pclose(popen(line, "w")));
    WAY("vfork") {
        /* cppcheck-suppress vforkCalled */
        if ((child = vfork()) == 0) {
            execv(program, words);
            _exit(97);
        }
        return status_of(child);
    }
    return 96;
}
