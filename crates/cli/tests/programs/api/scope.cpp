#include <stdexcept>
#include <weftline.h>

static void attempt(int number) {
    WEFTLINE_SCOPE("attempt");
    if (number % 2 == 1)
        throw std::runtime_error("odd");
}

int main() {
    WEFTLINE_SCOPE("main");
    int failures = 0;
    for (int number = 0; number < 10; number++) {
        try {
            attempt(number);
        } catch (const std::runtime_error &) {
            failures++;
        }
    }
    return failures == 5 ? 0 : 1;
}
