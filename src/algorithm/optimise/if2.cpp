// Maximum likelihood by iterated filtering. Several searches run at once (iterated_search.hpp), plain filters compare
// where they ended, and slices and profiles are then taken around the best (maximisation.hpp).

#include "algorithm/optimise/iterated_search.hpp"

namespace shoal {

If2Result if2(const Model& model, const Data& data, const If2Options& options) {
  RunDriver driver(options.run, options.checkpoint);
  const BoundModel bound(model, data, options.data);
  bound.require("if2", {Capability::States, Capability::Likelihood});
  If2Result result;
  fit::Maximisation fit(bound, options, driver, result);
  constexpr std::size_t most_particles = 32'000;
  fit::IteratedSearch search(fit, options.method, fit.search_count(), most_particles);

  fit.identify("if2", search.sampler());
  const bool resumed = driver.resume([&](Archive& archive) {
    Archive::Record record = archive.record("If2");
    search.transfer(record);
    fit.transfer_profiles(record);
  });
  resumed ? search.check_resumed() : search.begin();
  search.run();

  const fit::Maximum maximum = search.conclude();
  if (options.iterations > 0) fit.warn_if_alone(fit.searches_near(maximum.log_likelihood).size());
  fit.report(maximum);
  search.warn();
  search.add_curves(maximum.point);
  fit.finish();
  return result;
}

}  // namespace shoal
