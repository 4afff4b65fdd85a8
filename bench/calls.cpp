// Times library calls once they are warm, and prints a line of JSON for each. breadth.py runs it.
//
//   bench_calls                                  lists the cases
//   bench_calls DEVICE PARTICLES CASE...

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <shoal/backend/choice.hpp>
#include <shoal/engine/chunk_sizer.hpp>

#include "models/local_level.hpp"
#include "models/tracking.hpp"

using namespace shoal;

namespace {

constexpr std::size_t rows = 50;

// Each particle has a law of its own, through a number from 1 to 2.
using Law = void (*)(Observations& y, const Real& u);
// clang-format off
const std::map<std::string, Law> laws = {
    {"Bernoulli", [](Observations& y, const Real& u) { draw(y, Bernoulli(u / 3)); }},
    {"BernoulliLogit", [](Observations& y, const Real& u) { draw(y, BernoulliLogit(u)); }},
    {"Beta", [](Observations& y, const Real& u) { draw(y, Beta(2 * u, 3)); }},
    {"BetaBinomial", [](Observations& y, const Real& u) { draw(y, BetaBinomial(50, 2 * u, 3)); }},
    {"Binomial of mean 2", [](Observations& y, const Real& u) { draw(y, Binomial(floor(100 * u), u / 100)); }},
    {"Binomial of mean 500", [](Observations& y, const Real& u) { draw(y, Binomial(floor(1000 * u), u / 5)); }},
    {"Categorical", [](Observations& y, const Real& u) { draw(y, Categorical({u, 1, 2, 3, u})); }},
    {"Cauchy", [](Observations& y, const Real& u) { draw(y, Cauchy(u, u)); }},
    {"Exponential", [](Observations& y, const Real& u) { draw(y, Exponential(u)); }},
    {"Gamma", [](Observations& y, const Real& u) { draw(y, Gamma(2 * u, 1)); }},
    {"Gamma of shape 0.3", [](Observations& y, const Real& u) { draw(y, Gamma(u / 5, 1)); }},
    {"Geometric", [](Observations& y, const Real& u) { draw(y, Geometric(u / 5)); }},
    {"InverseGamma", [](Observations& y, const Real& u) { draw(y, InverseGamma(2 * u, 1)); }},
    {"Laplace", [](Observations& y, const Real& u) { draw(y, Laplace(u, u)); }},
    {"Logistic", [](Observations& y, const Real& u) { draw(y, Logistic(u, u)); }},
    {"LogNormal", [](Observations& y, const Real& u) { draw(y, LogNormal(u, u)); }},
    {"Mixture", [](Observations& y, const Real& u) { draw(y, Mixture({u, 1}, {Normal(u, 1), Normal(0, u)})); }},
    {"NegativeBinomial", [](Observations& y, const Real& u) { draw(y, NegativeBinomial(20 * u, 5 * u)); }},
    {"Normal", [](Observations& y, const Real& u) { draw(y, Normal(u, u)); }},
    {"Poisson of mean 2", [](Observations& y, const Real& u) { draw(y, Poisson(1.3 * u)); }},
    {"Poisson of mean 500", [](Observations& y, const Real& u) { draw(y, Poisson(330 * u)); }},
    {"Rounded Normal", [](Observations& y, const Real& u) { draw(y, Rounded(Normal(100 * u, 20 * u))); }},
    {"StudentT", [](Observations& y, const Real& u) { draw(y, StudentT(4 * u, u, u)); }},
    {"Truncated Cauchy", [](Observations& y, const Real& u) { draw(y, Truncated(Cauchy(u, u), 0)); }},
    {"Truncated Gamma, far out", [](Observations& y, const Real& u) { draw(y, Truncated(Gamma(2 * u, 1), 30)); }},
    {"Truncated Poisson", [](Observations& y, const Real& u) { draw(y, Truncated(Poisson(u), 1)); }},
    {"TruncatedNormal", [](Observations& y, const Real& u) { draw(y, TruncatedNormal(u, u, 0, 3)); }},
    {"Uniform", [](Observations& y, const Real& u) { draw(y, Uniform(-u, u)); }},
    {"VonMises", [](Observations& y, const Real& u) { draw(y, VonMises(u, 3 * u)); }},
    {"Weibull", [](Observations& y, const Real& u) { draw(y, Weibull(u, 2)); }},
    {"Dirichlet x 3", [](Observations& y, const Real& u) { draw(y, Dirichlet({u, 2, 3})); }},
    {"EulerMultinomial x 3", [](Observations& y, const Real& u) { draw(y, EulerMultinomial(200, {u, 2, 3}, 0.1)); }},
    {"LKJ x 3", [](Observations& y, const Real& u) { draw(y, LKJ(3, u)); }},
    {"Ordered x 3", [](Observations& y, const Real& u) { draw(y, Ordered(Normal(u, u), 3)); }},
    {"Multinomial x 3", [](Observations& y, const Real& u) { draw(y, Multinomial(200, {u, 2, 3})); }},
    {"MultivariateNormal x 3", [](Observations& y, const Real& u) {
       draw(y, MultivariateNormal({u, 0, 0}, {{u, 0.5, 0}, {0.5, 2, 0.5}, {0, 0.5, u}}));
     }}};
// clang-format on

struct OneLaw : Model {
  explicit OneLaw(const std::string& name) : law(laws.at(name)), y(observations("y", name.ends_with("x 3") ? 3 : 1)) {}

  Law law;
  Observations y;
  State u = state("u");

  void initial() override { draw(u, Uniform(1, 2)); }
  void move() override {}
  void observe() override { law(y, u); }
};

struct LookingAhead : examples::LocalLevel {
  void look_ahead() override { draw(flow, Normal(level, sqrt(exp(log_r) + exp(log_q)))); }
};

struct Job {
  double work;
  const char* unit;
  std::function<void()> run;
};
using Case = std::function<Job(const RunOptions& run, std::size_t particles)>;

Data simulated(const Model& model, std::size_t count = rows) {
  return simulate(model, {.paths = {.count = 1, .quantiles = {}}, .rows = count, .run = {.device = "cpu", .seed = 2}})
      .table(0);
}

Job filtering(const std::shared_ptr<Model>& model, FilterOptions options, const RunOptions& run,
              std::size_t particles) {
  options.particles = particles, options.run = run;
  return {static_cast<double>(particles * rows), "particle-steps",
          [=, data = simulated(*model)] { filter(*model, data, options); }};
}

Job simulating(const std::shared_ptr<Model>& model, PathOptions paths, const RunOptions& run, std::size_t particles) {
  paths.count = particles;
  return {static_cast<double>(particles * rows), "path-steps",
          [=] { simulate(*model, {.paths = paths, .rows = rows, .run = run}); }};
}

Job updating(const RunOptions& run, std::size_t) {
  constexpr std::size_t count = 2000;
  return {count, "rows", [=] {
            OnlineFilter online(examples::LocalLevel(), {.particles = 100, .run = run});
            for (std::size_t row = 0; row < count; ++row) online.update({{"flow", {1000}}});
          }};
}

// Two sensors report at each time, and the tracker then reads the covariance. It starts again every tenth time.
Job tracking(const RunOptions& run, std::size_t particles) {
  return {static_cast<double>(2 * particles * rows), "particle-steps", [=] {
            OnlineFilter online(examples::Tracking(), {.particles = particles, .data = {.time = "t"}, .run = run});
            for (std::size_t row = 1; row <= rows; ++row) {
              for (const char* sensor : {"x", "y"}) online.update({{"t", {static_cast<double>(row)}}, {sensor, {0.5}}});
              online.set_particles("velocity[0]", std::vector(particles, online.covariance().means[2]));
              if (row % 10 == 0) online.restart();
            }
          }};
}

std::map<std::string, Case> all_cases() {
  const auto level = std::make_shared<examples::LocalLevel>();
  const std::vector<double> levels = {0.025, 0.5, 0.975};
  std::map<std::string, Case> cases = {
      {"filter()", std::bind_front(filtering, level, FilterOptions())},
      {"filter() with quantiles", std::bind_front(filtering, level, FilterOptions{.quantiles = levels})},
      {"filter() auxiliary", std::bind_front(filtering, std::make_shared<LookingAhead>(), FilterOptions())},
      {"simulate()", std::bind_front(simulating, level, PathOptions())},
      {"simulate() without quantiles", std::bind_front(simulating, level, PathOptions{.quantiles = {}})},
      {"OnlineFilter as a tracker", tracking},
      {"OnlineFilter::update()", updating}};
  for (const auto& [name, law] : laws) {
    const auto model = std::make_shared<OneLaw>(name);
    cases["draw " + name] = std::bind_front(simulating, model, PathOptions{.keep = 0, .quantiles = {}});
    cases["density " + name] = std::bind_front(filtering, model, FilterOptions{.threshold = 0, .moments = false});
  }
  return cases;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::map<std::string, Case> cases = all_cases();
    if (argc < 3) {
      for (const auto& [name, make] : cases) fmt::print("{}\n", name);
      return 0;
    }
    RunOptions run = {.device = argv[1], .seed = 1};
    run.backend = choose_backend(run);
    for (int k = 3; k < argc; ++k) {
      const Job job = cases.at(argv[k])(run, std::stoul(argv[2]));
      double seconds = INFINITY;
      for (int turn = 0; turn < 3; ++turn) {
        const Stopwatch clock;
        job.run();
        seconds = std::min(seconds, clock.seconds());
      }
      fmt::print(R"({{"case": "{}", "seconds": {}, "work": {}, "unit": "{}"}})"
                 "\n",
                 argv[k], seconds, job.work, job.unit);
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", argv[0], error.what());
    return 1;
  }
}
