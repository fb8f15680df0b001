// Finds the best alignment. Each is scored in the critical section, unless given `outside`.
#include <algorithm>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

std::string make_sequence(unsigned seed) {
    std::minstd_rand random(seed);
    std::string sequence(600, 'A');
    for (char &base : sequence)
        base = "ACGT"[random() % 4];
    return sequence;
}

int align(const std::string &a, const std::string &b) {
    std::vector<int> above(b.size() + 1), row(b.size() + 1);
    for (char base : a) {
        for (size_t j = 1; j <= b.size(); j++) {
            const int gap = above[j] > row[j - 1] ? above[j] : row[j - 1];
            const int match = above[j - 1] + (base == b[j - 1]);
            row[j] = match > gap ? match : gap;
        }
        above.swap(row);
    }
    return above.back();
}

int main(int argc, char **argv) {
    const bool outside = argc > 1 && std::string(argv[1]) == "outside";
    const std::string query = make_sequence(1);
    int best = 0;
#pragma omp parallel for schedule(dynamic)
    for (int i = 2; i < 2000; i++) {
        const std::string candidate = make_sequence(i);
        const int score = outside ? align(query, candidate) : 0;
#pragma omp critical
        best = std::max(best, outside ? score : align(query, candidate));
    }
    std::printf("%d\n", best);
}
