/* Lists the current folder in each of the C library's ways. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <wordexp.h>

static int visit(const char *path, const struct stat *status, int kind) {
    (void)status;
    return printf("ftw %s %d\n", path, kind) < 0;
}

static int visit_at(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    return printf("nftw %s %d %d\n", path, kind, place->level) < 0;
}

static void expand(const char *pattern, int flags) {
    glob_t found = {.gl_offs = 2};
    glob("folder", GLOB_DOOFFS, NULL, &found);
    printf("glob %d\n", glob(pattern, flags | GLOB_DOOFFS | GLOB_APPEND, NULL, &found));
    for (char **path = found.gl_pathv + 2; *path; path++) {
        printf("%s of %zu\n", *path, found.gl_pathc);
    }
    globfree(&found);
}

int main(void) {
    struct dirent **all;
    int count = scandir(".", &all, 0, alphasort);
    for (int at = 0; at < count; at++) {
        puts(all[at]->d_name);
    }
    printf("scandirat %d\n", scandirat(AT_FDCWD, ".", &all, 0, alphasort));
    DIR *folder = opendir(".");
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    for (struct dirent room, *entry; folder && readdir_r(folder, &room, &entry) == 0 && entry;) {
        puts(entry->d_name);
    }
    if (folder) {
        closedir(folder);
    }
    wordexp_t words;
    printf("wordexp %zu\n", wordexp("*", &words, 0) ? 0 : words.we_wordc);
    expand("*", GLOB_MARK);
    expand("*/*", 0);
    expand("*/*.log", 0);
    expand("*/*.log", GLOB_NOCHECK);
    char *roots[] = {".", NULL};
    for (int lists = 0; lists < 2; lists++) {
        FTS *tree = fts_open(roots, FTS_PHYSICAL, NULL);
        for (const FTSENT *node; (node = fts_read(tree));) {
            printf("fts %s %d\n", node->fts_path, node->fts_info);
            for (const FTSENT *it = lists ? fts_children(tree, 0) : NULL; it; it = it->fts_link) {
                puts(it->fts_name);
            }
        }
        fts_close(tree);
    }
    return ftw(".", visit, 8) || nftw(".", visit_at, 8, FTW_DEPTH | FTW_PHYS);
}
