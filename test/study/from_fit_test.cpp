// Running at a fit's estimate or over its draws, and starting one fit from another.

#include <filesystem>
#include <fstream>
#include <numeric>

#include "command/command.hpp"
#include "common/checks.hpp"
#include "common/messages.hpp"
#include "study/models.hpp"

namespace shoal::test {
namespace {

const Data walk = {{"y", {0.5, 1.9, 2.2, NAN, 4.8, 4.1, 6.0, 7.3}}};

// The same walk, with a move that has no density.
struct Assigned : Drifting {
  void move() override { x += drift + draw(Normal(0, 1)); }
};

struct Centred : Slope {
  void observe() override {
    const std::vector<double>& all = column("x");
    draw(y, Normal(slope * (x - std::reduce(all.begin(), all.end()) / static_cast<double>(all.size())), 1));
  }
};

// Runs a command on `walk`, or on the table that `prepare` gives it.
std::unique_ptr<command::Command> run(
    std::unique_ptr<command::Command> command, const std::vector<std::pair<std::string, std::string>>& options,
    const std::function<void(command::Command&)>& prepare = [](auto&) {}) {
  command->set_table("data", walk);
  command->set("seed", {"1"});
  command->set("threads", {"1"});
  for (const auto& [name, value] : options) command->set(name, {value});
  prepare(*command);
  command->read_options();
  command->run({.construct = [] { return std::make_unique<Drifting>(); }});
  return command;
}

double value_in(const Dataset& result, const char* group, const char* name) {
  return result.group(group).variable(name).values.front();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(from_fit)

BOOST_AUTO_TEST_CASE(one_draw_is_the_same_as_setting_its_values) {
  const Data draws = {{"drift", {0.7}}, {"noise", {3}}};
  const ParameterValues noise = {{"noise", 2}}, both = {{"drift", 0.7}, {"noise", 2}};
  BOOST_TEST(filter(Drifting(), walk, {.set = noise, .draws = draws, .run = seeded()}).log_likelihood ==
             filter(Drifting(), walk, {.set = both, .run = seeded()}).log_likelihood);
  BOOST_TEST(smooth(Drifting(), walk, {.set = noise, .draws = draws, .run = seeded()}).smoothed["x"].mean ==
             smooth(Drifting(), walk, {.set = both, .run = seeded()}).smoothed["x"].mean);
  BOOST_TEST(simulate(Drifting(), walk, {.set = noise, .draws = draws, .run = seeded()}).estimates["y"].sd ==
             simulate(Drifting(), walk, {.set = both, .run = seeded()}).estimates["y"].sd);
}

BOOST_AUTO_TEST_CASE(draws_are_mixed_by_their_weights_and_not_by_their_likelihoods) {
  const Data draws = {{"drift", {-1, 1}}, {"weight", {1, 3}}};
  const DriftingAnswer low(walk.column("y"), -1), high(walk.column("y"), 1);
  const FilterResult filtered =
      filter(Drifting(), walk, {.draws = draws, .method = FilterMethod::Exact, .run = seeded()});
  const Smoothing smoothed = smooth(Drifting(), walk, {.draws = draws, .run = seeded()});
  BOOST_TEST(std::abs(filtered.log_likelihood - (low.log_likelihood + 3 * high.log_likelihood) / 4) < 1e-9);
  for (std::size_t t = 0; t < walk.rows(); ++t) {
    const double variance = low.variance[t] + 3.0 / 16 * std::pow(high.filtered[t] - low.filtered[t], 2);
    check_near({filtered.filtered["x"].mean[t], filtered.filtered["x"].sd[t], smoothed.smoothed["x"].mean[t]},
               {(low.filtered[t] + 3 * high.filtered[t]) / 4, std::sqrt(variance),
                (low.smoothed[t] + 3 * high.smoothed[t]) / 4},
               1e-9);
  }
  BOOST_TEST(smoothed.path_parameters.at(0).second.size() == smoothed.kept);
}

BOOST_AUTO_TEST_CASE(each_unit_of_a_panel_takes_its_own_draws) {
  Data panel = {{"y", {1, 2, -1, -3}}};
  panel.add_text("town", {"a", "a", "b", "b"});
  const Data draws = {{"drift[a]", {1, 2}}, {"drift[b]", {-1, -2}}};
  const PanelResult result = filter_panel(
      Drifting(), panel, {.draws = draws, .method = FilterMethod::Exact, .data = {.unit = "town"}, .run = seeded()});
  const auto mean_of = [](const std::vector<double>& ys, double drift) {
    return (DriftingAnswer(ys, drift).log_likelihood + DriftingAnswer(ys, 2 * drift).log_likelihood) / 2;
  };
  check_near(result.log_likelihoods, {mean_of({1, 2}, 1), mean_of({-1, -3}, -1)}, 1e-9);
}

BOOST_AUTO_TEST_CASE(pooled_paths_smooth_a_model_with_no_transition_density) {
  const Data data = simulate(Drifting(), {.paths = {.count = 1}, .rows = 300, .run = seeded()}).table();
  const DriftingAnswer exact(data.column("y"), 0);
  const auto smoothed = [&](std::size_t replicates) {
    return smooth(Assigned(), data,
                  {.particles = 200, .replicates = replicates, .method = FilterMethod::Bootstrap, .run = seeded()});
  };
  BOOST_TEST(smoothed(1).ancestors[0] < 5);
  const Smoothing pooled = smoothed(100);
  BOOST_TEST(std::ranges::min(pooled.ancestors) >= 99.9);
  double mean_errors = 0, median_errors = 0, sds = 0;
  for (std::size_t t = 0; t < data.rows(); ++t) {
    const double sd = std::sqrt(exact.smoothed_variance[t]);
    mean_errors += std::pow((pooled.smoothed["x"].mean[t] - exact.smoothed[t]) / sd, 2) / 300;
    median_errors += std::pow((pooled.smoothed["x"].quantiles[1][t] - exact.smoothed[t]) / sd, 2) / 300;
    sds += pooled.smoothed["x"].sd[t] / sd / 300;
  }
  // 100 independent paths would give 0.1 and 0.125.
  BOOST_TEST(std::sqrt(mean_errors) < 0.12);
  BOOST_TEST(std::sqrt(median_errors) < 0.15);
  BOOST_TEST(std::abs(sds - 1) < 0.03);
}

BOOST_AUTO_TEST_CASE(a_static_model_predicts_at_new_covariates) {
  const Data data = {{"x", {1, 2, -1}}, {"y", {1.5, 2.5, -2}}};
  const Data draws = draws_of(sample(Slope(), data, {.run = seeded()}).dataset());
  const Estimates y = simulate(Slope(), {{"x", {0, 10}}}, {.draws = draws, .run = seeded()}).estimates["y"];
  const double mean = 8.5 / 7, sd = std::sqrt(1 + 100.0 / 7);
  check_within({y.mean[0], y.sd[0]}, {0, 1}, 0.04);
  check_within({y.mean[1], y.sd[1]}, {10 * mean, sd}, 4 * sd / std::sqrt(1000));
}

BOOST_AUTO_TEST_CASE(new_covariates_are_centred_as_the_fitted_ones_were) {
  Data data = {{"x", {9, 10, 11}}, {"y", {-2, 0, 2}}};
  data.add_text("note", {"a", "b", "c"});
  const Data draws = draws_of(mle(Centred(), data, {.run = seeded()}).dataset());
  const Simulation result = simulate(Centred(), {{"x", {10, 20}}}, {.draws = draws, .run = seeded()});
  check_within(result.estimates["y"].mean, {0, 20}, 0.04);
  BOOST_TEST(result.warnings.empty());
}

BOOST_AUTO_TEST_CASE(a_search_begins_at_its_start) {
  const MleResult result = mle(
      Drifting(), walk, {.starts = 2, .parameters = {.starts = starts_of(Data{{"drift", {3, -4}}})}, .run = seeded()});
  check_near({result.starts[0].from[0], result.starts[1].from[0]}, {3, -4}, 1e-9);
}

BOOST_AUTO_TEST_CASE(every_command_takes_from) {
  for (const auto& command : command::commands()) BOOST_TEST(command->table.find("from") != nullptr, command->name);
}

BOOST_AUTO_TEST_CASE(starts_give_estimated_parameters_a_point_and_held_ones_a_value) {
  const Drifting model;
  const BoundModel bound(model, walk);
  const auto starts = starts_of(Data{{"drift", {1, NAN}}, {"noise", {2, 3}}});
  const Estimation chosen = choose_parameters(bound.outline(), {.starts = starts});
  BOOST_TEST((chosen.starts == std::vector<ParameterValues>{{{"drift", 1}}, {}}));
  BOOST_TEST((chosen.held == ParameterValues{{"noise", 2}}));
  BOOST_TEST(choose_parameters(bound.outline(), {.set = {{"drift", 5}}, .starts = starts}).starts[0].empty());
  check_error<InputError>([&] { choose_parameters(bound.outline(), {.starts = {{{"drfit", 1}}}}); }, {"none of"});
}

BOOST_AUTO_TEST_CASE(a_fit_hands_on_its_estimate_and_what_it_held) {
  const std::vector<std::pair<std::string, std::string>> brief = {{"iterations", "3"}, {"particles", "100"}};
  const Dataset fit = run(command::if2_command(), brief, [](auto& c) { c.set("fix", {"noise=2"}); })->dataset();
  const auto from_fit = [&](command::Command& next) { next.set_fit(fit); };
  const Dataset filtered = run(command::filter_command(), {}, from_fit)->dataset();
  BOOST_TEST(value_in(filtered, "parameters", "drift") == value_in(fit, "estimate", "drift"));
  BOOST_TEST(value_in(filtered, "parameters", "noise") == 2);
  BOOST_TEST(value_in(run(command::if2_command(), brief, from_fit)->dataset(), "constant_data", "noise") == 2);
  BOOST_TEST(starts_of(fit).front().front().second == value_in(fit, "estimate", "drift"));
}

BOOST_AUTO_TEST_CASE(a_config_files_from_is_used_or_named) {
  const std::filesystem::path folder = std::filesystem::path(SHOAL_BINARY_DIR) / "study_config";
  std::filesystem::remove_all(folder), std::filesystem::create_directories(folder);
  const std::string config = folder / "study.ini", table = folder / "draws.csv";
  std::ofstream(config) << "from = " << table << "\niterations = 2\nparticles = 100\n";
  BOOST_TEST(mentions(run(command::if2_command(), {{"config", config}})->warnings, "does not start from"));
  BOOST_CHECK_THROW(run(command::filter_command(), {{"config", config}}), InputError);
  write_csv({{"drift", {0.25}}}, table);
  BOOST_TEST(value_in(run(command::filter_command(), {{"config", config}})->dataset(), "parameters", "drift") == 0.25);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace shoal::test
