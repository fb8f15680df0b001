// Tunes an algorithm's own parameters: the blocks of a matrix transposition, and its method.
//
//     c++ -std=c++17 -O2 transpose.cpp -o transpose $(weftline config --cflags --libs)
//     weftline run -- ./transpose [ROUNDS [HISTORY]] && weftline summary
#include <weftline_policy.hpp>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>

namespace {

constexpr size_t N = 512;
using Matrix = std::vector<double>;

void transpose(const Matrix &from, Matrix &to, size_t rows, size_t columns, bool gathers) {
    for (size_t top = 0; top < N; top += rows) {
        for (size_t left = 0; left < N; left += columns) {
            const size_t bottom = std::min(top + rows, N), right = std::min(left + columns, N);
            for (size_t i = top; i < bottom; i++) {
                if (gathers) {
                    for (size_t j = left; j < right; j++)
                        to[i * N + j] = from[j * N + i];
                } else {
                    for (size_t j = left; j < right; j++)
                        to[j * N + i] = from[i * N + j];
                }
            }
        }
    }
}

} // namespace

int main(int argc, char **argv) {
    const long rounds = argc > 1 ? std::atol(argv[1]) : 1000;
    Matrix from(N * N), to(N * N);
    std::iota(from.begin(), from.end(), 0.0);

    const std::string size = "n=" + std::to_string(N);
    weftline_plan_t plan = weftline::plan("transpose", size.c_str());
    plan.history = argc > 2 ? argv[2] : nullptr;
    plan.allows = [](const double *values, void *) { return int{values[0] * values[1] <= 8192}; };
    // It starts as the plain double loop.
    const weftline::Tuning tuning(plan, {weftline::integer("rows", 1, 4, 128, 4),
                                         weftline::integer("columns", N, 4, 128, 4),
                                         weftline::choice("method", 0, "scatter|gather")});

    const uint64_t began = weftline_now();
    for (long round = 0; round < rounds; round++) {
        tuning.measure(
            [&](const auto &values) { transpose(from, to, values[0], values[1], values[2] == 1); });
    }
    std::printf("%f s, and row 3 holds %.0f\n", (weftline_now() - began) / 1e9,
                std::accumulate(&to[3 * N], &to[4 * N], 0.0));
}
