#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

/* Causes one page fault for each page. */
static void touch_pages(size_t pages) {
    size_t page = (size_t)getpagesize();
    int access = PROT_READ | PROT_WRITE;
    // cppcheck-suppress invalidFunctionArg ; anonymous memory has no descriptor
    char *memory = mmap(NULL, pages * page, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(memory != MAP_FAILED);
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
}
