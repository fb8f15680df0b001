// A pool takes jobs from a list whose longest job is last. With `sorted`, it comes first.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

namespace mesh {
double refine(long triangles) {
    double area = 0;
    for (long i = 0; i < triangles; i++)
        area += std::sin(i * 1e-4);
    return area;
}
} // namespace mesh

int main(int argc, char **argv) {
    std::vector<long> jobs(60, 1'000'000);
    jobs.push_back(50'000'000);
    if (argc > 1 && std::string(argv[1]) == "sorted")
        std::sort(jobs.begin(), jobs.end(), std::greater<>());
    std::vector<double> areas(jobs.size());
    std::atomic<size_t> next = 0;
    auto work = [&] {
        for (size_t job; (job = next++) < jobs.size();)
            areas[job] = mesh::refine(jobs[job]);
    };
    std::thread first(work), second(work);
    first.join();
    second.join();
    std::cout << areas.front() + areas.back() << '\n';
}
