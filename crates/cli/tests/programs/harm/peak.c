/* peak FILE COMMAND…: runs a command, writes its peak memory in KiB to FILE, and ends as it did. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc < 3) {
        return 2;
    }
    if (fork() == 0) {
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    int status;
    struct rusage usage;
    wait3(&status, 0, &usage);
    FILE *file = fopen(argv[1], "w");
    if (!file) {
        return 2;
    }
    fprintf(file, "%ld", usage.ru_maxrss);
    fclose(file);
    if (WIFSIGNALED(status)) {
        raise(WTERMSIG(status));
    }
    return WEXITSTATUS(status);
}
