// Three published models of other shapes, each as a user first writes it and as a plain C++ loop, on one core. Prints a
// table in Markdown.
//
//   bench_other_models [DEVICE] [profile]

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <random>
#include <shoal/backend/cpu/profile.hpp>
#include <shoal/engine/chunk_sizer.hpp>

#include "models/blowflies.hpp"
#include "models/reactions.hpp"
#include "models/terrain.hpp"

using namespace shoal;

namespace {

using Random = std::mt19937_64;

double uniform(Random& random) { return (static_cast<double>(random() >> 11) + 0.5) * 0x1p-53; }
double normal_log_density(double x, double mean, double sd) {
  return -0.5 * std::pow((x - mean) / sd, 2) - std::log(sd) - 0.9189385332046727;
}

// A bootstrap filter. `step` moves a particle into a row and gives its log weight.
template <class State, class Start, class Step>
double plain_filter(std::size_t particles, std::size_t rows, const Start& start, const Step& step) {
  Random random(1);
  std::vector<State> now(particles), next(particles);
  std::vector<double> weights(particles);
  for (State& state : now) state = start(random);
  double total = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < particles; ++i) weights[i] = step(now[i], row, random);
    const double top = std::ranges::max(weights);
    double sum = 0;
    for (double& weight : weights) weight = sum += std::exp(weight - top);
    total += top + std::log(sum / static_cast<double>(particles));
    const double offset = uniform(random);
    for (std::size_t i = 0, parent = 0; i < particles; ++i) {
      while (parent + 1 < particles &&
             weights[parent] < (static_cast<double>(i) + offset) / static_cast<double>(particles) * sum)
        ++parent;
      next[i] = now[parent];
    }
    now.swap(next);
  }
  return total;
}

double plain_reactions(const Data& data, std::size_t particles) {
  using State = std::array<double, 2>;
  const std::vector<double>&prey = data.column("seen_prey"), &predators = data.column("seen_predators");
  const auto step = [&](State& x, std::size_t row, Random& random) {
    for (double t = 0;;) {
      const double birth = x[0], meal = 0.005 * x[0] * x[1], all = birth + meal + 0.6 * x[1];
      if ((t -= std::log(uniform(random)) / all) >= 1) break;
      const double pick = uniform(random) * all;
      x[0] += pick < birth ? 1 : pick < birth + meal ? -1 : 0;
      x[1] += pick < birth ? 0 : pick < birth + meal ? 1 : -1;
    }
    return normal_log_density(prey[row], x[0], 10) + normal_log_density(predators[row], x[1], 10);
  };
  return plain_filter<State>(
      particles, data.rows(),
      [](Random&) {
        return State{100, 150};
      },
      step);
}

double plain_blowflies(const Data& data, std::size_t particles) {
  using State = std::array<double, 15>;
  const std::vector<double>& counts = data.column("count");
  std::gamma_distribution<double> fertility(1 / 1.82, 1.82), mortality(1 / 0.56, 0.56);
  const auto step = [&](State& n, std::size_t row, Random& random) {
    for (int day = 0; day < 2; ++day) {
      const double mean = 3.28 * n[14] * std::exp(-n[14] / 680) * fertility(random);
      const double recruits = mean > 0 ? std::poisson_distribution<int>(mean)(random) : 0;
      const double survivors =
          std::binomial_distribution<int>(static_cast<int>(n[0]), std::exp(-0.16 * mortality(random)))(random);
      std::shift_right(n.begin(), n.end(), 1);
      n[0] = recruits + survivors;
    }
    const double y = counts[row], size = 50, mean = n[0] + 0.1;
    return std::lgamma(y + size) - std::lgamma(size) - std::lgamma(y + 1) + size * std::log(size / (size + mean)) +
           y * std::log(mean / (size + mean));
  };
  const auto start = [](Random&) {
    State n;
    n.fill(900);
    return n;
  };
  return plain_filter<State>(particles, data.rows(), start, step);
}

double plain_terrain(const Data& data, std::size_t particles) {
  using State = std::array<double, 2>;
  constexpr int side = bench::Terrain::side;
  const std::vector<double> map = bench::Terrain::heights(), &altitudes = data.column("altitude");
  std::normal_distribution<double> normal;
  const auto step = [&](State& at, std::size_t row, Random& random) {
    for (double& coordinate : at) coordinate += 0.2 + 0.5 * normal(random);
    const double x = std::clamp<double>(at[0], 0, side - 2), y = std::clamp<double>(at[1], 0, side - 2);
    const double u = x - std::floor(x), v = y - std::floor(y),
                 *cell = &map[static_cast<int>(x) * side + static_cast<int>(y)];
    const double height = (1 - u) * ((1 - v) * cell[0] + v * cell[1]) + u * ((1 - v) * cell[side] + v * cell[side + 1]);
    return std::log(0.75 * std::exp(normal_log_density(altitudes[row], height, 2)) +
                    0.25 * std::exp(normal_log_density(altitudes[row], height + 15, 9)));
  };
  const auto start = [&](Random& random) { return State{100 + 20 * normal(random), 100 + 20 * normal(random)}; };
  return plain_filter<State>(particles, data.rows(), start, step);
}

}  // namespace

int main(int argc, char** argv) {
  const RunOptions run = {.device = argc > 1 ? argv[1] : "cpu", .seed = 1, .threads = 1};
  const auto compare = [&](const char* name, const Model& model, std::size_t rows, std::size_t particles, auto plain) {
    SimulateOptions simulation;
    simulation.paths.count = 1, simulation.rows = rows, simulation.run.seed = 2;
    const Data data = simulate(model, simulation).table();
    filter(model, data, {.particles = particles, .run = run});
    if (argc > 2) start_line_profile();
    const FilterResult ours = filter(model, data, {.particles = particles, .run = run});
    if (argc > 2) fmt::print(stderr, "{}", table_of(finish_line_profile()));
    const Stopwatch clock;
    const double answer = plain(data, particles);
    fmt::print("| {}, {} rows x {} | {:.3g} | {:.3g} | {:.2f} | {:.2f} |\n", name, rows, particles, ours.run.seconds,
               clock.seconds(), ours.log_likelihood, answer);
  };
  fmt::print("| Model | shoal, s | Plain loop, s | shoal's log-likelihood | The loop's |\n|---|---|---|---|---|\n");
  compare("Reactions", bench::Reactions(), 30, 5000, plain_reactions);
  compare("Blowflies", bench::Blowflies(), 200, 10'000, plain_blowflies);
  compare("Terrain", bench::Terrain(), 500, 50'000, plain_terrain);
}
