// Two models in the form that is easy to write, each beside the form that is plainly cheap, on one core. Prints a table
// in Markdown.

#include <fmt/core.h>

#include "models/patches.hpp"

using namespace shoal;

namespace {

// A target among false alarms. A row's `n` detections fill the first of its slots.
struct Detections : Model {
  State x = state("x");
  Observations z = observations("z", option<int>("slots", 200));
  Input n = input("n");

  void initial() override { draw(x, Normal(0, 10)); }
  void move() override { draw(x, Normal(x, 1)); }
  void observe() override {
    Real total = 0.001;
    repeat(n, [&](const Real& k) { total += exp(-square(z[k] - x) / 2); });
    factor(log(total));
  }
};

FilterResult filtered(const Model& model, const Data& data, std::size_t particles) {
  return filter(model, data, {.particles = particles, .run = {.device = "cpu", .seed = 1, .threads = 1}});
}

FilterResult five_detections_in(int slots) {
  constexpr std::size_t rows = 1000;
  Data data = {{"n", std::vector<double>(rows, 5)}};
  for (int k = 0; k < slots; ++k) {
    std::vector<double> places(rows, NAN);
    for (std::size_t r = 0; k < 5 && r < rows; ++r) places[r] = 3 * std::sin(static_cast<double>(r) / 10) + 4 * k;
    data.add(fmt::format("z[{}]", k), places);
  }
  return filtered(make_model<Detections>({{"slots", std::to_string(slots)}}), data, 100'000);
}

FilterResult patches(const char* with_matrix) {
  const Data data = {{"cases", {2, 3, 3, 4, 5}}};
  return filtered(make_model<bench::Meta>({{"U", "1000"}, {"matrix", with_matrix}}), data, 1000);
}

void print(const char* name, const FilterResult& easy, const FilterResult& cheap) {
  fmt::print("| {} | {:.3g} | {:.3g} | {:.2f} | {:.2f} |\n", name, easy.run.seconds, cheap.run.seconds,
             easy.log_likelihood, cheap.log_likelihood);
}

}  // namespace

int main() {
  fmt::print("| Forms | The first, s | The second, s | The first's log-likelihood | The second's |\n");
  fmt::print("|---|---|---|---|---|\n");
  print("1,000 patches, with a `Matrix` and with `repeat`", patches("true"), patches("false"));
  print("5 detections, in 200 slots and in 5", five_detections_in(200), five_detections_in(5));
}
