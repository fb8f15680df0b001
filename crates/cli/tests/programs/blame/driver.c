/* Calls the library of kernel.c. */
void kernel(double *first, double *second);

int main(void) {
    double light[1], heavy[1];
    kernel(light, heavy);
    return light[0] > heavy[0];
}
