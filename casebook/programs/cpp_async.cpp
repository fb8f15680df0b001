// Each frame's scene is built on one thread and shaded on two. With `parallel`, both build it.
#include <cmath>
#include <future>
#include <iostream>
#include <string>
#include <vector>

struct Scene {
    std::vector<double> height = std::vector<double>(1'000'000);

    void build(size_t first, size_t last) {
        for (size_t i = first; i < last; i++)
            height[i] += std::sin(i * 1e-3) * std::log(i + 2.0);
    }

    void shade(size_t first, size_t last) {
        for (size_t i = first; i < last; i++)
            height[i] = std::atan(height[i]) + std::exp(-std::abs(height[i]));
    }
};

void on_two_threads(Scene &scene, void (Scene::*pass)(size_t, size_t)) {
    const size_t size = scene.height.size();
    auto other = std::async(std::launch::async, pass, &scene, 0, size / 2);
    (scene.*pass)(size / 2, size);
    other.get();
}

int main(int argc, char **argv) {
    const bool parallel = argc > 1 && std::string(argv[1]) == "parallel";
    Scene scene;
    for (int frame = 0; frame < 30; frame++) {
        if (parallel)
            on_two_threads(scene, &Scene::build);
        else
            scene.build(0, scene.height.size());
        on_two_threads(scene, &Scene::shade);
    }
    std::cout << scene.height[7] << '\n';
}
