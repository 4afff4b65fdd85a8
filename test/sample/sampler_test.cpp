// Sampler's queues, weights and kinds of step.

#include <boost/test/unit_test.hpp>
#include <random>
#include <shoal/shoal.hpp>

#include "common/backends.hpp"
#include "common/messages.hpp"

#if SHOAL_WITH_OPENCL
#include <shoal/opencl.hpp>
#endif

using namespace shoal;
using test::on_cpu;
namespace tt = boost::test_tools;

namespace {

constexpr int stages = 20;
constexpr std::size_t many = 4000;

// From Normal(0, 1) to that times exp(-2 (x - 1)^2), whose mean is 0.8 and variance 0.2.
const double log_z = -0.5 * std::log(5.0) - 0.4;

template <class Number>
Number fit(const Number& x) {
  return -2 * (x - 1) * (x - 1);
}

Sampler tempering(const RunOptions& run, double threshold = 0.9) {
  Sampler sampler({.particles = many, .columns = {"x"}, .threshold = threshold, .run = run});
  sampler.set_initializer(sampler.add_step([](Particle& p) { p["x"] = draw(Normal(0, 1)); }));
  sampler.add_move(sampler.add_step([](Particle& p) { p.weigh(fit(p["x"]) / stages); }));
  sampler.add_monitor("x", [](Particle& p) { return p["x"]; });
  sampler.set_path([](Particle& p) { return p.iteration() / stages; }, [](Particle& p) { return fit(p["x"]); });
  return sampler;
}

void traced_walk(Particle& p) {
  const Real x = p["x"], y = x + draw(Normal(0, 1));
  const Bool accepted = log(draw(Uniform(0, 1))) < (x * x - y * y) / 2 + p.iteration() / stages * (fit(y) - fit(x));
  p["x"] = select(accepted, y, x);
  p.accept(accepted);
}

void host_walk(HostParticle& p) {
  const double x = p["x"], y = x + p.random.normal();
  const bool accepted = std::log(p.random.uniform()) < (x * x - y * y) / 2 + p.iteration / stages * (fit(y) - fit(x));
  if (accepted) p["x"] = y;
  p.accept(accepted);
}

// Each tolerance is about five Monte Carlo errors; the path's also covers its quadrature, which is -0.007.
void check_tempered(const Sampler& sampler) {
  const std::vector<Iteration>& all = sampler.iterations();
  BOOST_REQUIRE(all.size() == stages + 1);
  BOOST_TEST(std::abs(sampler.log_z() - log_z) < 0.06);
  BOOST_TEST(std::abs(sampler.path_log_z() - log_z) < 0.07);
  BOOST_TEST(std::abs(all.back().log_z - sampler.log_z()) < 1e-6);
  BOOST_TEST(std::abs(sampler.monitor("x").back().mean - 0.8) < 0.04);
  BOOST_TEST(std::abs(sampler.monitor("x").back().sd - std::sqrt(0.2)) < 0.03);
  BOOST_TEST(std::isnan(all.back().acceptance[0]));
  // A unit walk on a normal law of sd s is accepted at the rate 2 atan(2 s) / pi.
  for (std::size_t k = 1; k < all.back().acceptance.size(); ++k) {
    BOOST_TEST(std::abs(all.back().acceptance[k] - 2 * std::atan(2 * std::sqrt(0.2)) / M_PI) < 0.04);
  }
  for (const Iteration& found : all) BOOST_TEST(found.resampled == (found.ess < 0.9 * many));
  BOOST_TEST(std::ranges::any_of(all, &Iteration::resampled));
}

#if SHOAL_WITH_OPENCL
constexpr const char* kernel_walk = R"(
kernel void walk(PARTICLES, real stages) {
  Particle p = OPEN_PARTICLE;
  if (!p.present) return;
  const real x = get_x(&p), y = x + draw_normal(&p);
  const real ratio = (x * x - y * y) / 2 + iteration / stages * 2 * ((x - 1) * (x - 1) - (y - 1) * (y - 1));
  const bool accepted = log(draw_uniform(&p)) < ratio;
  if (accepted) set_x(&p, y);
  accept(&p, accepted);
})";
#endif

}  // namespace

BOOST_AUTO_TEST_SUITE(sampler)

BOOST_AUTO_TEST_CASE(three_kinds_of_step_in_one_queue) {
  for (const auto& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const bool opencl = !backend->name().starts_with("cpu");
    if (opencl && !backend.single()) continue;  // each program costs seconds to compile
    Sampler sampler = tempering({.seed = 1, .backend = backend});
    sampler.add_mcmc(sampler.add_step(traced_walk)).add_mcmc(sampler.add_host_step(host_walk));
#if SHOAL_WITH_OPENCL
    std::size_t local_size = 0;
    const auto set_arguments = [&](opencl::Kernel& kernel) {
      kernel.set("stages", opencl::RealValue{stages, backend->precision()});
      local_size = kernel.local_size();
    };
    if (opencl) sampler.add_mcmc(sampler.add_kernel_step({kernel_walk, "walk", set_arguments, 48}));
#endif
    sampler.initialize();
    sampler.iterate(stages);
    check_tempered(sampler);
#if SHOAL_WITH_OPENCL
    BOOST_TEST(local_size == (opencl ? 48 : 0));
#endif
  }
}

BOOST_AUTO_TEST_CASE(results_do_not_depend_on_threads_calls_copies_or_local_sizes) {
  const auto made = [](std::size_t threads, std::size_t local_size) {
    Sampler sampler = tempering({.device = "cpu", .seed = 1, .threads = threads});
    const Sampler::Step walk = sampler.add_step(traced_walk);
    sampler.set_local_size(walk, local_size);
    sampler.add_mcmc(walk).add_mcmc(sampler.add_host_step(host_walk)).initialize();
    return sampler;
  };
  Sampler whole = made(1, 0), first = made(3, 64);
  whole.iterate(stages);
  first.iterate(7);
  Sampler copy = first;
  copy.iterate(stages - 7);
  BOOST_TEST(copy.read("x") == whole.read("x"));
  BOOST_TEST(copy.path_log_z() == whole.path_log_z());
  BOOST_TEST(first.iterations().size() == 8);

  first.add_monitor("a", [](Particle& p) { return p["x"] + 1; }).add_monitor("b", [](Particle&) { return 2; });
  first.iterate();
  BOOST_TEST(std::isnan(first.monitor("b")[7].mean));
  BOOST_TEST(first.monitor("a")[8].mean == whole.monitor("x")[8].mean + 1, tt::tolerance(1e-12));
}

BOOST_AUTO_TEST_CASE(a_resampling_scheme_of_ones_own) {
  Sampler sampler = tempering(on_cpu());
  int calls = 0;
  sampler.set_resampler([&](std::span<const double> weights, RandomStream& random) {
    std::discrete_distribution<std::size_t> parent(weights.begin(), weights.end());
    std::vector<std::size_t> parents(weights.size());
    for (std::size_t& own : parents) own = parent(random);
    ++calls;
    return parents;
  });
  sampler.add_mcmc(sampler.add_step(traced_walk)).initialize();
  sampler.iterate(stages);
  check_tempered(sampler);
  BOOST_TEST(calls == std::ranges::count(sampler.iterations(), true, &Iteration::resampled));

  sampler.set_resampler(
      [](std::span<const double> weights, RandomStream&) { return std::vector(weights.size(), many); });
  test::check_error<InputError>([&] { sampler.resample(); }, {"parent 4000", "past the last"});
}

BOOST_AUTO_TEST_CASE(weights_are_set_added_to_and_tried) {
  for (const auto& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const auto close = tt::tolerance(backend.single() ? 1e-5 : 1e-10);
    Sampler sampler({.particles = 2, .columns = {"l"}, .run = {.seed = 1, .backend = backend}});
    IncrementProbe probe(sampler, [](Particle& p) { return p["l"]; });
    const std::vector<double> second = {std::log(0.1), std::log(0.4)};
    sampler.write("l", second);
    sampler.add_log_weights(std::array{std::log(0.8), std::log(0.2)});
    BOOST_TEST(sampler.ess() == 1 / 0.68, close);

    probe.load(sampler);
    for (const Trial& trial : {sampler.try_log_weights(second), probe.at(std::array{1.0})[0]}) {
      BOOST_TEST(trial.log_mean == std::log(0.16), close);
      BOOST_TEST(trial.ess == 2, close);
      BOOST_TEST(trial.conditional_ess == 2 * 0.16 * 0.16 / 0.04, close);
    }
    sampler.add_log_weights(second);
    BOOST_TEST(sampler.log_z() == std::log(0.08), close);
    sampler.set_log_weights(std::array{-HUGE_VAL, -1e6});
    BOOST_TEST(sampler.weights() == (std::vector<double>{0, 1}));
    BOOST_TEST(sampler.log_z() == std::log(0.08), close);
    test::check_error<InputError>([&] { sampler.add_log_weights(std::array{0.0, std::nan("")}); }, {"particle 1"});
    if (!backend->name().starts_with("cpu")) continue;
    sampler.resample();
    BOOST_TEST(sampler.read("l")[0] == backend.rounded(second[1]));
    BOOST_TEST(sampler.ess() == 2, close);
  }
}

BOOST_AUTO_TEST_CASE(the_next_temperature_at_any_scale) {
  for (const auto& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const auto close = tt::tolerance(backend.single() ? 1e-4 : 1e-7);
    Sampler sampler({.particles = 4, .columns = {"l"}, .run = {.seed = 1, .backend = backend}});
    IncrementProbe probe(sampler, [](Particle& p) { return p["l"]; });
    const auto step = [&](const std::vector<double>& log_likelihoods, double ess, StepCriterion criterion) {
      sampler.write("l", log_likelihoods);
      probe.load(sampler);
      return probe.power_for(ess / 4, criterion, 1, 1e-9);
    };
    for (const StepCriterion criterion : {StepCriterion::Ess, StepCriterion::ConditionalEss}) {
      BOOST_TEST(step({0, 0, 0, -10}, 3.6, criterion) == 0.10372216, close);
      BOOST_TEST(step({0, 0, 0, -1e15}, 3.6, criterion) == 1.0372216e-15, close);
      BOOST_TEST(step({0, -INFINITY, -INFINITY, -INFINITY}, 2, criterion) == 1);
      for (const Trial& trial : probe.at(std::array{0.0, 1.0})) BOOST_TEST(trial.log_mean == std::log(0.25), close);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_cache_follows_every_kind_of_change) {
  Sampler sampler({.particles = 3, .columns = {"x", "square"}, .run = on_cpu()});
  int traced = 0;
  sampler.add_cache({{0}, {1}, [&](Particle& p) { p["square"] = square(p["x"]), ++traced; }});
  const auto squares = [&](Sampler::Step step) { return sampler.iterate(step), sampler.read("square")[2]; };
  BOOST_TEST(squares(sampler.add_step([](Particle& p) { branch(p["x"] == 0, [&] { p["x"] = 2; }); })) == 4);
  BOOST_TEST(squares(sampler.add_host_step([](HostParticle& p) { p["x"] += 1; })) == 9);
  sampler.write("x", std::array{0.0, 0.0, 5.0});
  const int so_far = traced;
  BOOST_TEST(squares(sampler.add_step([](Particle& p) { p.weigh(p["x"]); })) == 25);
  BOOST_TEST(traced == so_far);
  const auto in_one_arm = [](Particle& p) {
    p["x"] = 1;
    branch(p["square"] > 0, [&] { p.refresh(); });
  };
  test::check_error<ModelError>([&] { sampler.add_step(in_one_arm); }, {"square is out of date"});
}

BOOST_AUTO_TEST_CASE(mistakes_are_named) {
  Sampler sampler({.particles = 600, .columns = {"x"}, .run = on_cpu()});
  test::check_error<InputError>([&] { sampler.initialize(); }, {"set_initializer()"});
  test::check_error<InputError>([&] { sampler.iterate(); }, {"initialize()"});
  sampler.set_initializer(sampler.add_host_step([](HostParticle& p) {
    if (p.index >= 300) throw std::runtime_error("the simulator broke");
  }));
  test::check_error<ParticleError>([&] { sampler.initialize(); }, {"iteration 0", "particle 300", "simulator broke"});
  sampler.set_initializer(sampler.add_host_step([](HostParticle& p) { p.weigh(p.index == 7 ? NAN : 0); }));
  test::check_error<ParticleError>([&] { sampler.initialize(); }, {"particle 7", "log weight", "NaN"});
  test::check_error<InputError>([&] { sampler.monitor("y"); }, {"no monitor named 'y'"});
#if SHOAL_WITH_OPENCL
  sampler.set_initializer(sampler.add_kernel_step({kernel_walk, "walk"}));
  test::check_error<InputError>([&] { sampler.initialize(); }, {"walk", "needs an OpenCL device"});
#endif
}

#if SHOAL_WITH_OPENCL
BOOST_AUTO_TEST_CASE(a_kernel_reaches_arrays_awkward_names_inputs_and_weights) {
  const std::vector<std::string> columns = {"b[0]", "b[1]", "a */ b;\n", "local_id"};
  Sampler sampler({.particles = 300, .columns = columns, .filters = 2, .run = {.seed = 1}});
  sampler.set_filter_inputs(std::array{10.0, 20.0});
  sampler.iterate(sampler.add_kernel_step({R"(kernel void fill(PARTICLES) {
    Particle p = OPEN_PARTICLE;
    if (!p.present) return;
    set_b(&p, 1, p.inputs[0] + p.index);
    set_a____b__(&p, get_b(&p, 1) + 1);
    set_local_id_(&p, draw_uniform(&p));
    weigh(&p, p.index < 100 ? 0 : -INFINITY);
  })",
                                           "fill"}));
  BOOST_TEST(sampler.read(columns[2], 1)[299] == 320);
  BOOST_TEST(sampler.log_z(1) == -std::log(3), tt::tolerance(1e-12));

  // Its draws are those of a step in plain C++.
  Sampler host({.particles = 300, .columns = {"u"}, .filters = 2, .run = on_cpu()});
  host.iterate(host.add_host_step([](HostParticle& p) { p["u"] = p.random.uniform(); }));
  BOOST_TEST(sampler.read("local_id", 1) == host.read("u", 1));
}
#endif

BOOST_AUTO_TEST_SUITE_END()
