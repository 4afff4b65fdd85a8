// Compiled code is kept from one job to the next, and is never given to a job that differs.

#include <future>
#include <shoal/shoal.hpp>

#include "common/backends.hpp"
#include "common/messages.hpp"
#include "support/recent_values.hpp"

using namespace shoal;

namespace {

// What a model may differ in while its instructions stay the same, or nearly so.
struct Settings {
  double constant = 1, entry = 0;
  std::string refusal = "first";
};

struct Shifted : Model {
  Settings settings;
  State x = state("x");
  Observed y = observed("y");

  explicit Shifted(Settings given) : settings(std::move(given)) {}
  void initial() override { x = 0; }
  void move() override {
    x += Table({0, settings.entry})[draw(Binomial(1, 1))] + settings.constant;
    require(x < 100, settings.refusal);
  }
  void observe() override { draw(y, Normal(x, 1)); }
};

// Only the second row is observed, as 0, when x has made one move.
double mean_found(const Settings& settings, const RunOptions& run) {
  const FilterOptions options = {.particles = 100, .method = FilterMethod::Bootstrap, .run = run};
  const double log_likelihood = filter(Shifted(settings), {{"y", {NAN, 0}}}, options).log_likelihood;
  return std::sqrt(-2 * log_likelihood - std::log(2 * std::numbers::pi));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(caches)

BOOST_AUTO_TEST_CASE(recent_values_stay_within_their_bound) {
  RecentValues<std::string> texts(10, [](const std::string& text) { return text.size(); });
  int made = 0;
  const auto get = [&](int key, std::size_t size) {
    return texts.get(CacheKey().add(key), [&] { return ++made, std::make_shared<const std::string>(size, 'x'); });
  };
  get(1, 4), get(2, 4), get(1, 4), get(3, 4), get(1, 4);
  BOOST_TEST(made == 3);
  get(2, 4);  // It was the least recent when the third came.
  BOOST_TEST(made == 4);
  BOOST_TEST(get(4, 11)->size() == 11U);
  BOOST_TEST(texts.bytes() == 8U);
}

BOOST_AUTO_TEST_CASE(a_repeated_plan_is_compiled_once) {
  for (const auto& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const auto compiled = [&](double step, Resampler resampler) {
      Trace trace(backend->precision());
      trace.output(0, trace.column(0) + step);
      return backend->compile({.stages = {{trace.finish()}}, .resampler = resampler});
    };
    const auto first = compiled(1, Resampler::Systematic);
    BOOST_TEST(compiled(1, Resampler::Systematic) == first);
    BOOST_TEST(compiled(2, Resampler::Systematic) != first);
    BOOST_TEST(compiled(1, Resampler::Stratified) != first);
  }
}

BOOST_AUTO_TEST_CASE(a_changed_model_is_compiled_again) {
  BOOST_TEST(std::abs(mean_found({}, test::on_cpu()) - 1) < 1e-6);
  BOOST_TEST(std::abs(mean_found({.constant = 2}, test::on_cpu()) - 2) < 1e-6);
  BOOST_TEST(std::abs(mean_found({.entry = 2}, test::on_cpu()) - 3) < 1e-6);
  for (const char* refusal : {"first", "other"}) {
    test::check_error<ParticleError>([&] { mean_found({.constant = 200, .refusal = refusal}, test::on_cpu()); },
                                     {refusal});
  }
}

BOOST_AUTO_TEST_CASE(threads_share_the_caches) {
  std::vector<std::future<double>> found(12);
  for (int k = 0; k < 12; ++k) {
    found[k] = std::async(std::launch::async, [k] { return mean_found({.constant = 1.5 + k % 3}, test::on_cpu()); });
  }
  for (int k = 0; k < 12; ++k) BOOST_TEST(std::abs(found[k].get() - 1.5 - k % 3) < 1e-6);
}

BOOST_AUTO_TEST_SUITE_END()
