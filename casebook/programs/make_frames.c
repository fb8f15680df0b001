// Renders the frame whose number is the argument. make_frames.mk runs it.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

double trace_rays(int frame) {
    double light = 0;
    for (int ray = 0; ray < 10000000; ray++)
        light += fabs(sin(frame + ray * 1e-4));
    return light;
}

int main(int argc, char **argv) { printf("%g\n", trace_rays(argc > 1 ? atoi(argv[1]) : 0)); }
