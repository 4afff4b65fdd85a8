// validate() and tune() on a model.

#include <boost/test/unit_test.hpp>
#include <shoal/backend/opencl/backend.hpp>
#include <shoal/shoal.hpp>

#include "backend/common/forwarding.hpp"
#include "backend/opencl/program.hpp"
#include "common/messages.hpp"
#include "opencl/scratch.hpp"

using namespace shoal;

namespace {

// Each parameter is read by one stage alone.
struct Drift : Model {
  Parameter pull = parameter("pull", 0.9), noise = parameter("noise", 0.5);
  State x = state("x"), jumps = state("jumps");
  Observed y = observed("y");

  void initial() override {
    draw(x, Normal(0, 1));
    jumps = 0;
  }
  void move() override {
    draw(x, Normal(pull * x, 1));
    branch(x > 1, [&] { jumps += draw(Poisson(3 * x)); });
  }
  void observe() override { draw(y, Normal(x + 0.01 * jumps, noise)); }
};

const Data data = {{"y", {0.5, 1.5, NAN, 2, -1, 0.3, 1.1}}};

using Fault = std::function<void(Population&, Script&)>;

Validation validated(const Fault& fault, Precision precision = Precision::Single) {
  const auto faulty = [&](Population& population, const CompiledPlan& program, Script script) {
    fault(population, script);
    return population.advance(program, script);
  };
  const auto device = std::make_shared<ForwardingBackend>(opencl::backend(opencl::default_device(), precision), faulty);
  return validate(Drift(), data, {.particles = 5000, .run = {.seed = 1, .backend = device}});
}

std::string failed_parts(const Validation& result) {
  std::string names;
  for (const Comparison* part : result.parts()) names += part->passed() ? "" : part->name + ';';
  return names;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(validation)

BOOST_AUTO_TEST_CASE(a_sound_device_passes) {
  for (const Precision precision : {Precision::Single, Precision::Double}) {
    const Validation result = validated([](Population&, Script&) {}, precision);
    BOOST_TEST(failed_parts(result) == "");
    BOOST_TEST(result.move.compared == 7 * 5000);
    BOOST_TEST(result.resample.compared >= 5000);
  }
}

BOOST_AUTO_TEST_CASE(a_state_that_all_particles_share_is_no_fault) {
  struct WithConstant : Drift {
    State constant = state("constant");
    void initial() override { Drift::initial(), constant = 0.1; }
    void move() override { Drift::move(), constant *= 37.3; }
  };
  for (const Precision precision : {Precision::Single, Precision::Double}) {
    const RunOptions run = {.seed = 1, .backend = opencl::backend(opencl::default_device(), precision)};
    BOOST_TEST(failed_parts(validate(WithConstant(), data, {.particles = 5000, .run = run})) == "");
  }
}

BOOST_AUTO_TEST_CASE(a_fault_is_laid_at_its_own_stage) {
  BOOST_TEST(failed_parts(validated([](Population&, Script& script) { script.filters[0] *= 1.001; })) == "move;");
  BOOST_TEST(failed_parts(validated([](Population&, Script& script) { script.filters[1] *= 1.002; })) == "weight;");
  const auto stuck_grid = [](Population&, Script& script) {
    for (Tick& tick : script.ticks) tick.uniform = 0.5;
  };
  BOOST_TEST(failed_parts(validated(stuck_grid)) == "resample;");
  const auto never_resamples = [](Population&, Script& script) {
    for (Tick& tick : script.ticks) tick.threshold = resample_never;
  };
  BOOST_TEST(failed_parts(validated(never_resamples)) == "resample;");
  const auto loses_its_place = [](Population&, Script& script) { script.ticks.back().step += script.ticks.size() > 1; };
  BOOST_TEST(failed_parts(validated(loses_its_place)) == "whole run;");
}

BOOST_AUTO_TEST_CASE(a_rare_stray_particle_is_tolerated) {
  const auto nudge = [](Population& population, Script& script) {
    if (script.ticks[0].step != 3) return;  // after the missing row, which leaves no need to resample
    std::vector<double> x = population.read(0);
    x[7] += 1;
    population.write(0, x);
  };
  const Validation result = validated(nudge);
  BOOST_TEST(result.move.passed());
  BOOST_TEST(result.move.outliers == 1);
  BOOST_TEST(result.move.worst.starts_with("step 3, particle 7"));
}

BOOST_AUTO_TEST_CASE(single_precision_code_has_no_double_in_any_locale) {
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  const auto source = [] {
    return opencl_source(BoundModel(Drift(), data), {.run = {.precision = Precision::Single}});
  };
  const std::string plain = source();
  const std::locale before = std::locale::global(std::locale(std::locale(), new Commas));
  BOOST_CHECK(source() == plain);
  std::locale::global(before);
  BOOST_TEST(plain.find("double") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(tuning_stores_a_winner_and_changes_no_bits) {
  const test::ScratchFolder folder;
  const opencl::TuningStore store(folder.path());
  const TrialOptions options = {.particles = 5000, .run = {.precision = Precision::Single, .seed = 1}};
  const opencl::TuningResult result =
      tune(Drift(), data, options, {.local_sizes = {4}, .work_per_item = {256}}, store).tuning;
  BOOST_TEST(result.rows.size() == 2);
  BOOST_CHECK(result.rows.back().verdict == opencl::Verdict::Timed);
  BOOST_REQUIRE(store.entries().size() == 1);
  BOOST_CHECK(store.entries()[0].best == result.best);

  // A filter of the same model and size looks under the same key.
  const BatchFilter batch(BoundModel(Drift(), data), {.particles = 5000, .moments = true}, options.run);
  const opencl::DevicePlan program(opencl::default_device(), Precision::Single, batch.sampler().plan());
  BOOST_CHECK(program.tuning_key({1, 5000, 2}) == store.entries()[0].key);
  test::check_error<InputError>([] { tune(Drift(), data, {.run = {.device = "cpu"}}); }, {"OpenCL"});
}

BOOST_AUTO_TEST_SUITE_END()
