// A genetic search scores its whole population in a barrier's completion, on one thread.
// With an argument, each thread scores its own half before the barrier.
#include <barrier>
#include <cmath>
#include <cstdio>
#include <thread>
#include <vector>

class Population {
  public:
    static constexpr int size = 20000;

    [[gnu::noinline]] void mutate(int first, int end) {
        for (int pass = 0; pass < 30; pass++)
            for (int i = first; i < end; i++)
                genes[i] = std::cos(genes[i] + i * 1e-5);
    }

    [[gnu::noinline]] void score(int first, int end) {
        for (int trial = 0; trial < 50; trial++)
            for (int i = first; i < end; i++)
                fitness[i] += std::exp(-genes[i] * trial);
    }

    double sample() const { return fitness[7]; }

  private:
    std::vector<double> genes = std::vector<double>(size), fitness = std::vector<double>(size);
};

int main(int argc, char **) {
    const bool shared = argc > 1;
    Population population;
    std::barrier generation(2, [&]() noexcept {
        if (!shared)
            population.score(0, Population::size);
    });
    auto evolve = [&](int first, int end) {
        for (int step = 0; step < 100; step++) {
            population.mutate(first, end);
            if (shared)
                population.score(first, end);
            generation.arrive_and_wait();
        }
    };
    {
        std::jthread low(evolve, 0, Population::size / 2);
        std::jthread high(evolve, Population::size / 2, Population::size);
    }
    std::printf("%g\n", population.sample());
}
