// Both filters give the same bits however they are run, and validate() checks them on a device.

#include "common/backends.hpp"
#include "many_states/ring.hpp"
#include "models/coupled_measles.hpp"

using namespace shoal;

namespace {

const examples::CoupledMeasles& towns() {
  static const auto model = make_model<examples::CoupledMeasles>({{"towns", "5"}});
  return model;
}

FilterOptions options_for(FilterMethod method, const RunOptions& run) {
  return {.particles = 1500, .method = method, .localisation = method == FilterMethod::Ensemble ? 2.0 : 0, .run = run};
}

void check_same(const FilterResult& a, const FilterResult& b) {
  BOOST_TEST(a.log_likelihood == b.log_likelihood);
  BOOST_TEST(a.filtered["I[3]"].mean.back() == b.filtered["I[3]"].mean.back());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(same_bits)

BOOST_AUTO_TEST_CASE(across_threads_batches_and_streams_of_rows) {
  const Data data = test::simulated(towns(), 6);
  for (const FilterMethod method : {FilterMethod::Block, FilterMethod::Ensemble}) {
    BOOST_TEST_INFO_SCOPE(name_of(method));
    FilterOptions options = options_for(method, test::on_cpu());
    options.data.time = "time", options.run.threads = 1;
    const FilterResult alone = filter(towns(), data, options);
    options.run.threads = 3;
    check_same(filter(towns(), data, options), alone);

    OnlineFilter online(towns(), options);
    online.update(data.select({0, 1}));
    OnlineFilter copy = online;
    check_same(copy.update(data.select({2, 3, 4, 5})), alone);

    options.replicates = 3;
    BOOST_TEST(filter(towns(), data, options).replicates[0] == alone.log_likelihood);
  }
}

#if SHOAL_WITH_OPENCL
BOOST_AUTO_TEST_CASE(across_work_groups) {
  const Data data = test::simulated(towns(), 3);
  for (const FilterMethod method : {FilterMethod::Block, FilterMethod::Ensemble}) {
    BOOST_TEST_INFO_SCOPE(name_of(method));
    FilterOptions options = options_for(method, test::on(test::backends().back()));
    const FilterResult usual = filter(towns(), data, options);
    options.run.local_size = 8;
    check_same(filter(towns(), data, options), usual);
  }
}

BOOST_AUTO_TEST_CASE(validate_covers_both) {
  const Data data = test::simulated(towns(), 3);
  for (const FilterMethod method : {FilterMethod::Block, FilterMethod::Ensemble}) {
    const Validation found = validate(towns(), data,
                                      {.particles = 1500,
                                       .method = method,
                                       .localisation = options_for(method, {}).localisation,
                                       .run = test::on(test::backends().back())});
    for (const Comparison* part : found.parts()) BOOST_TEST(part->failure == "");
    BOOST_TEST(found.move.compared > 3 * 7 * 5 * 1500);
    BOOST_TEST((found.resample.compared > 0) == (method == FilterMethod::Block));
  }
}
#endif

BOOST_AUTO_TEST_SUITE_END()
