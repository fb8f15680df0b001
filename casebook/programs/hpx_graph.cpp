// In each step, eight updates follow one long task that rebuilds their table. With `split`, two
// tasks rebuild a half each.
#include <hpx/future.hpp>
#include <hpx/hpx_main.hpp>

#include <cmath>
#include <cstdio>
#include <vector>

[[gnu::noinline]] double rebuild_table(long entries) {
    double sum = 0;
    for (long i = 0; i < entries; i++)
        sum += std::sin(i * 1e-3 + sum * 1e-9);
    return sum;
}

[[gnu::noinline]] double update_block(double table) {
    for (long i = 0; i < 200'000; i++)
        table += std::cos(table + i);
    return table;
}

static double total(std::vector<hpx::future<double>> &tasks) {
    double sum = 0;
    for (auto &task : tasks)
        sum += task.get();
    return sum;
}

int main(int argc, char **) {
    const long parts = argc > 1 ? 2 : 1;
    double result = 0;
    for (int step = 0; step < 25; step++) {
        std::vector<hpx::future<double>> tables, blocks;
        for (long part = 0; part < parts; part++)
            tables.push_back(hpx::async(rebuild_table, 1'000'000 / parts));
        const double table = total(tables);
        for (int block = 0; block < 8; block++)
            blocks.push_back(hpx::async(update_block, table + block));
        result += total(blocks);
    }
    std::printf("%g\n", result);
}
