/* `app FILE` makes the calls that a file lists, one at a time, each on the thread that it names. A
 * line is a thread, a letter and a number. Task N has the type "tN", and span N the name "sN". */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <weftline.h>

enum { THREADS = 3, MAX_TASKS = 4096 };

static sem_t turns[THREADS], done;
static char letter;
static unsigned number;
static weftline_task_t tasks[MAX_TASKS];

static uint32_t region(char kind) {
    char name[16];
    snprintf(name, sizeof name, "%c%u", kind, number);
    return weftline_region(name, NULL, 0);
}

static void call(void) {
    weftline_task_t *task = &tasks[number % MAX_TASKS];
    switch (letter) {
    case 'c':
        *task = weftline_task_create(region('t'), 0);
        break;
    case 's':
        weftline_task_start(*task);
        break;
    case 'r':
        weftline_task_resume(*task);
        break;
    case 'y':
        weftline_task_yield(*task);
        break;
    case 't':
        weftline_task_stop(*task);
        break;
    case 'e':
        weftline_enter(region('s'));
        break;
    case 'l':
        weftline_leave(region('s'));
        break;
    case 'g':
        weftline_group_begin();
        break;
    case 'j':
        weftline_join_begin_as(region('j'));
        break;
    default:
        weftline_join_end(number);
    }
}

static void *serve(void *turn) {
    char name[2] = {(char)('0' + ((sem_t *)turn - turns)), 0};
    weftline_thread_name(name);
    while (sem_wait(turn) == 0 && letter != 0) {
        call();
        sem_post(&done);
    }
    return NULL;
}

int main(int argc, char **argv) {
    FILE *script = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (script == NULL)
        return 2;
    pthread_t threads[THREADS];
    sem_init(&done, 0, 0);
    for (int i = 0; i < THREADS; i++) {
        sem_init(&turns[i], 0, 0);
        pthread_create(&threads[i], NULL, serve, &turns[i]);
    }
    unsigned thread;
    while (fscanf(script, "%u %c %u", &thread, &letter, &number) == 3) {
        sem_post(&turns[thread % THREADS]);
        sem_wait(&done);
    }
    fclose(script);
    letter = 0;
    for (int i = 0; i < THREADS; i++) {
        sem_post(&turns[i]);
        pthread_join(threads[i], NULL);
    }
    return 0;
}
