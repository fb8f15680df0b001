/* Two threads and a child process, each busy in a function of its own. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPIN(steps) for (volatile long step = 0; step < (steps); step++)

static void *in_thread(void *result) {
    SPIN(30000000) {}
    return result;
}

static void in_main(void) {
    SPIN(60000000) {}
}

static void in_child(void) {
    SPIN(30000000) {}
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    in_main();
    pthread_join(thread, NULL);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    return wait(NULL) < 0;
}
