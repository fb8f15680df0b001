// Containers, members, references, virtual calls, a lambda and a thread: 10 units in all.
#include <memory>
#include <thread>
#include <vector>

#include "slow.h"

struct Cell {
    int kind = 0;
    double value = 0;
};

class Grid {
  public:
    explicit Grid(int count) : cells(count), edges(count) {}
    double &edge(int at) { return edges[at]; }
    void relax() {
        for (Cell &cell : cells) {
            cell.value = slow(1, 1);
        }
    }
    std::vector<Cell> cells;

  private:
    std::vector<double> edges;
};

struct Solver {
    virtual ~Solver() = default;
    virtual void solve(std::vector<double> &out) = 0;
};

struct Quick : Solver {
    void solve(std::vector<double> &out) override { out[0] = slow(2, 1); }
};

struct Thorough : Solver {
    void solve(std::vector<double> &out) override { out.push_back(slow(3, 2)); }
};

static volatile double sink;

int main(int argc, char **) {
    Grid grid(2 + argc);
    grid.relax();
    grid.edge(argc) = slow(4, 1);
    std::unique_ptr<Solver> solvers[] = {std::make_unique<Quick>(), std::make_unique<Thorough>()};
    std::vector<double> rough(1), fine;
    solvers[argc - 1]->solve(rough);
    solvers[argc]->solve(fine);
    double captured = 0, threaded = 0;
    [&] { captured = slow(5, 1); }();
    std::thread worker([&] { threaded = slow(6, 2); });
    worker.join();
    sink = grid.cells[0].value + grid.edge(1) + rough[0] + fine[0] + captured + threaded;
}
