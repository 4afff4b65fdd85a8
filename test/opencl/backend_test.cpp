// What is particular to the OpenCL backend. The tests in test/backend run on it too.

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <shoal/backend/opencl/backend.hpp>
#include <shoal/distribution/distributions.hpp>
#include <shoal/opencl/quirks.hpp>
#include <shoal/opencl/tuning_store.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "backend/sorted_quantiles.hpp"
#include "common/messages.hpp"

using namespace shoal;

namespace {

// A GPU gets other sizes, and the kernel that keeps a small filter in one work-group. PoCL 3.1 miscompiles the
// loops around barriers that go with them, so without a GPU these run only under Oclgrind.
opencl::Device as_gpu(const opencl::Device& device) {
  if (opencl::compiles_for_each_local_size(device)) return device;
  opencl::DeviceProperties properties = device.properties();
  properties.type = opencl::DeviceType::Gpu;
  return device.imitating(properties);
}

// Two columns, shared and whole blocks of draws, and weights that are sometimes very uneven.
Plan wandering(Precision precision, Resampler resampler, opencl::Candidate sizes) {
  Trace trace(precision);
  const Real x = 0.9 * trace.column(0) + trace.filter_input(0) * standard_normal();
  const Real y = trace.column(1) + standard_uniform() + standard_uniform() * trace.parent() / 1024;
  trace.output(0, x);
  trace.output(1, y);
  trace.weigh(-square(x - 0.5) * trace.row_input(0));
  return {{{trace.finish(), {0, 1}}}, resampler, sizes.local_size, sizes.work_per_item};
}

Script eventful_script(std::size_t filters) {
  Script script = {.row_inputs = 1, .filter_inputs = 1, .seed = 5, .keep_parents = true};
  const std::array<std::pair<double, double>, 7> thresholds_and_sharpness = {
      {{0, 1}, {1, 0.1}, {0.5, 3}, {0.5, 1e7}, {0.5, 0.1}, {0, 0.5}, {1, 2}}};
  for (const auto& [threshold, sharpness] : thresholds_and_sharpness) {
    script.ticks.push_back({.step = static_cast<std::uint32_t>(script.ticks.size()), .threshold = threshold});
    script.rows.push_back(sharpness);
  }
  for (std::size_t filter = 0; filter < filters; ++filter) {
    script.filters.push_back(1.0 + static_cast<double>(filter));
    script.streams.push_back(filter);
  }
  return script;
}

std::vector<double> everything(const Backend& backend, const Plan& plan, std::size_t particles) {
  const auto population = backend.population({2, particles, 2});
  const Records records = population->advance(*backend.compile(plan), eventful_script(2));
  std::vector<double> all;
  for (const auto& entry : records.entries) all.insert(all.end(), {entry.increment, entry.ess, 1.0 * entry.resampled});
  for (const auto& moments : records.moments) all.insert(all.end(), {moments.mean, moments.sd});
  for (const Tally& tally : population->tallies()) all.push_back(tally.log_z());
  for (const std::uint32_t parent : population->parents()) all.push_back(parent);
  for (const std::size_t column : {std::size_t{0}, std::size_t{1}, Population::log_weights}) {
    for (const double value : population->read(column)) all.push_back(value);
  }
  return all;
}

void check_same_bits(Precision precision, Resampler resampler, std::initializer_list<std::size_t> counts,
                     std::initializer_list<opencl::Candidate> all_sizes) {
  const opencl::Device device = opencl::default_device();
  const auto usual = opencl::backend(device, precision), gpu = opencl::backend(as_gpu(device), precision);
  for (const std::size_t particles : counts) {
    const std::vector<double> expected = everything(*usual, wandering(precision, resampler, {0, 0}), particles);
    BOOST_TEST(std::ranges::all_of(expected, [](double x) { return std::isfinite(x); }));
    for (const opencl::Candidate sizes : all_sizes) {
      BOOST_TEST_CONTEXT(particles << " particles, " << sizes.local_size << " x " << sizes.work_per_item << ", scheme "
                                   << static_cast<int>(resampler)) {
        BOOST_CHECK(everything(*gpu, wandering(precision, resampler, sizes), particles) == expected);
      }
    }
  }
}

}  // namespace

// CMakeLists.txt runs the disabled cases as slow tests.
BOOST_AUTO_TEST_SUITE(device_backend)

BOOST_AUTO_TEST_CASE(small_and_large_kernels_give_the_same_bits) {
  check_same_bits(Precision::Single, Resampler::Systematic, {500, 4999}, {{64, 8}});
}

BOOST_AUTO_TEST_CASE(small_groups_find_quantiles_together) {
  const opencl::Device device = opencl::default_device();
  opencl::DeviceProperties properties = device.properties();
  properties.type = opencl::DeviceType::Gpu;
  test::check_quantiles(*opencl::backend(device.imitating(properties), Precision::Single), 2, 2100, 2);
}

BOOST_AUTO_TEST_CASE(the_residual_scheme_gives_the_same_bits_in_groups, *boost::unit_test::disabled()) {
  check_same_bits(Precision::Single, Resampler::Residual, {500, 4999}, {{64, 8}});
}

BOOST_AUTO_TEST_CASE(the_other_kernels_are_free_of_races, *boost::unit_test::disabled()) {
  check_same_bits(Precision::Double, Resampler::Stratified, {300, 1500}, {{128, 4}});
  check_same_bits(Precision::Single, Resampler::ResidualStratified, {300, 2500}, {{64, 8}});
  const auto backend = opencl::backend(as_gpu(opencl::default_device()), Precision::Single);
  const auto first = backend->population({2, 700, 2}), copy = backend->population({2, 700, 2}),
             grown = backend->population({2, 3000, 2});
  first->advance(*backend->compile(wandering(Precision::Single, Resampler::Systematic, {0, 0})), eventful_script(2));
  copy->copy_filters(*first, std::array<Population::Transfer, 3>{{{1, 1}, {0, 1}, {1, 0}}});
  grown->resample_from(*copy, Resampler::Multinomial, {.ticks = {{}}, .streams = {0, 1}});
  BOOST_TEST(grown->read(0, 1)[5] == first->read(0, 0)[grown->parents()[3005]]);
}

BOOST_AUTO_TEST_CASE(every_size_and_scheme_gives_the_same_bits, *boost::unit_test::disabled()) {
  for (const Precision precision : {Precision::Single, Precision::Double}) {
    check_same_bits(precision, Resampler::Systematic, {200, 70'001},
                    {{256, 1}, {128, 2}, {192, 4}, {96, 16}, {3, 0}, {0, 0}});
    for (const Resampler resampler : {Resampler::Stratified, Resampler::Multinomial, Resampler::ResidualStratified}) {
      check_same_bits(precision, resampler, {1, 509, 70'001}, {{128, 4}});
    }
    check_same_bits(precision, Resampler::Residual, {200, 4096}, {{256, 1}, {128, 2}, {256, 16}});
  }
}

BOOST_AUTO_TEST_CASE(a_lesser_device_is_refused_only_what_it_cannot_do) {
  const opencl::Device device = opencl::default_device();
  opencl::DeviceProperties properties = device.properties();
  properties.has_fp64 = false;
  properties.global_memory = 1 << 30;
  const opencl::Device lesser = device.imitating(properties);
  test::check_error<InputError>([&] { opencl::backend(lesser, Precision::Double); }, {"double", "single"});
  const auto backend = opencl::backend(lesser, Precision::Single);
  test::check_error<InputError>([&] { backend->history({1, 1 << 20, 1}, 1000); }, {"4194304000 bytes", "1073741824"});
  test::check_error<InputError>(
      [&] {
        backend->compile(wandering(Precision::Single, Resampler::Systematic, {1 << 20, 0}));
      },
      {"local size of 1048576 is impossible", "allows up to"});
  BOOST_TEST(std::isfinite(everything(*backend, wandering(Precision::Single, Resampler::Systematic, {0, 0}), 10)[0]));
}

BOOST_AUTO_TEST_SUITE_END()
