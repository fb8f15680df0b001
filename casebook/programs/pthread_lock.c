// Counts blocks by their hash. The table's lock is held while hashing, unless given `narrow`.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK = 1 << 18 };
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static int table[256], narrow;

static void fill_block(uint32_t *block, uint32_t seed) {
    for (int i = 0; i < BLOCK; i++)
        block[i] = seed + i;
}

static uint8_t hash_block(const uint32_t *block) {
    uint64_t hash = 1;
    for (int i = 0; i < BLOCK; i++)
        hash = (hash * 31 + block[i]) % 1000000007;
    return hash;
}

static void *worker(void *block) {
    for (int i = 0; i < 350; i++) {
        fill_block(block, i);
        uint8_t slot = narrow ? hash_block(block) : 0;
        pthread_mutex_lock(&table_lock);
        table[narrow ? slot : hash_block(block)]++;
        pthread_mutex_unlock(&table_lock);
    }
    return NULL;
}

int main(int argc, char **argv) {
    static uint32_t blocks[2][BLOCK];
    pthread_t threads[2];
    narrow = argc > 1 && strcmp(argv[1], "narrow") == 0;
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, worker, blocks[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("%d\n", table[0]);
}
