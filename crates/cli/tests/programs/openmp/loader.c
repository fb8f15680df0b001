/* For each pair of arguments, loads a library as an interpreter does, and calls a function. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    for (int i = 1; i + 1 < argc; i += 2) {
        void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        if (!library) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        printf("%d\n", ((int (*)(void))dlsym(library, argv[i + 1]))());
        dlclose(library);
    }
    return 0;
}
