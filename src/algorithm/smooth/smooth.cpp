// smooth(): chooses the smoother and its lag, and runs as many passes through the data as that takes.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/filter/choose_method.hpp>
#include <shoal/algorithm/smooth/smooth.hpp>

#include <shoal/engine/run_driver.hpp>
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/row_outputs.hpp"
#include "algorithm/filter/lost_modes.hpp"
#include "algorithm/integrated/kalman_states.hpp"
#include "algorithm/smooth/lag_choice.hpp"
#include "algorithm/smooth/pooled_paths.hpp"
#include "algorithm/smooth/smoothing_pass.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_moves = 1000;
constexpr double too_few_ancestors = 50;

// The smoother that Auto stands for. Throws if the options are bad, or the model lacks what the smoother needs.
Smoother resolved(const BoundModel& model, const SmoothOptions& options, const IntegratedStates* integrated) {
  check_quantile_levels(options.quantiles);
  check_range("the number of moves", options.moves, 1, most_moves);
  if (options.lag || options.smoother == Smoother::FixedLag) refuse_twisted(options.method, "the fixed-lag smoother");
  if (options.method == FilterMethod::Exact) {
    if (!options.lag && (options.smoother == Smoother::Auto || options.smoother == Smoother::Backward))
      return Smoother::Backward;
    throw InputError(fmt::format("the exact method smooths backward from all rows, so it takes no {} or other {}",
                                 option_name("lag"), option_name("smoother")));
  }
  const auto suits_filter = [&] { return integrated == nullptr || can_simulate_backward(model, *integrated); };
  const bool needs_likelihood = model.outline().observes_previous_states;
  if (options.smoother == Smoother::Auto) {
    if (options.lag) return Smoother::FixedLag;
    const bool scores = !needs_likelihood || model.can(Capability::ExactLikelihood);
    return scores && model.can(Capability::TransitionDensity) && suits_filter() ? Smoother::Backward
                                                                                : Smoother::Genealogy;
  }
  if (options.lag && options.smoother != Smoother::FixedLag) {
    throw InputError(fmt::format("the {} smoother takes no lag", name_of(options.smoother)));
  }
  if (options.smoother == Smoother::Backward) {
    model.require("backward simulation", {Capability::States, Capability::TransitionDensity});
    if (needs_likelihood) model.require("backward simulation", {Capability::ExactLikelihood});
    if (!suits_filter()) {
      throw ModelError(
          fmt::format("backward simulation cannot follow the marginal filter of {}: its transition density is not "
                      "Gaussian in the linear states",
                      model.outline().name));
    }
  }
  return options.smoother;
}

// A smoother that the user names is one for particles. The marginal filter must not cost the model backward simulation.
std::vector<FilterMethod> methods_to_choose_among(const BoundModel& model, const SmoothOptions& options,
                                                  Smoother smoother) {
  using enum FilterMethod;
  std::vector methods = {Bootstrap, Auto, Twisted};
  if (options.smoother != Smoother::Auto || !model.can(Capability::States) || !model.can(Capability::Likelihood))
    return methods;
  constexpr std::size_t most_analysed_states = 1000;  // The analysis of more takes longer than the smoother.
  if (model.outline().states.size() > most_analysed_states) return methods;
  const ModelStructure structure(model);
  if (!structure.why_not_exact()) return {Exact};
  if (!structure.why_not_marginal() &&
      (smoother != Smoother::Backward || can_simulate_backward(model, KalmanStates(model, structure)))) {
    methods.push_back(Marginal);
  }
  return methods;
}

// Replaces the method Auto by the chooser's pick. A run that resumes keeps the method that it was saved with, and the
// fixed-lag smoother keeps the model's own, since it needs the particles of the rows so far.
void settle_method(const BoundModel& model, RunDriver& driver, std::size_t usual_particles, SmoothOptions& options,
                   Smoothing& result) {
  constexpr double filters_worth_of_work = 8;  // in a filter with its history, the paths back and their quantiles
  if (options.method != FilterMethod::Auto || result.smoother == Smoother::FixedLag) return;
  if (driver.checkpoint().resuming()) {
    // Version 0.1 did not record its method, and used all that the model has.
    options.method = parse_filter_method(driver.checkpoint().recall("filter method").value_or("auto"));
    result.method_reason = "the checkpoint was saved with it";
    return;
  }
  const MethodChoice choice = choose_method(model, model.outline().values(options.set),
                                            {.particles = options.particles != 0 ? options.particles : usual_particles,
                                             .passes = filters_worth_of_work,
                                             .methods = methods_to_choose_among(model, options, result.smoother),
                                             .resampler = options.resampler,
                                             .threshold = options.threshold,
                                             .run = driver.options()});
  options.method = choice.method;
  result.method_reason = choice.reason;
}

// The passes of one call. There is one, unless the lag is to be chosen: then each pass has a longer lag than the last.
// With default options, a genealogy pass that ends on too few ancestors is followed by such a search, and only its
// whole paths are kept.
class SmoothingPasses {
 public:
  SmoothingPasses(const BoundModel& model, const SmoothOptions& options, RunOptions run_options,
                  std::shared_ptr<const IntegratedStates> integrated, Smoothing& result)
      : model_(model),
        options_(options),
        run_options_(std::move(run_options)),
        result_(result),
        angles_(model),
        integrated_(std::move(integrated)),
        chooses_lag_(result.smoother == Smoother::FixedLag && !options.lag),
        pass_(std::make_unique<SmoothingPass>(model, options, run_options_, angles_, integrated_,
                                              options.lag.value_or(choice_.lag()), result)) {}

  SmoothingPass& current() { return *pass_; }

  // Once a pass is done, starts another if one is needed. Returns whether it did.
  bool start_next() {
    const bool too_few = options_.smoother == Smoother::Auto && options_.particles == 0 &&
                         result_.smoother == Smoother::Genealogy &&
                         std::ranges::min(result_.ancestors) < too_few_ancestors;
    if (too_few && result_.times.size() > 2 * choice_.lag()) {
      chooses_lag_ = true;
      kept_ = result_.kept, paths_ = std::move(result_.paths);
      result_.particles = 0;
    } else if (!chooses_lag_ || !choice_.lengthen(result_, pass_->longest_affordable_lag(), angles_)) {
      return false;
    }
    start_with_chosen_lag();
    return true;
  }

  void conclude() {
    if (!chooses_lag_) return;
    choice_.conclude(result_);
    result_.kept = kept_, result_.paths = std::move(paths_);
  }

  void serialize(Archive& archive) {
    Archive::Record record = archive.record("smooth");
    if (archive.reading() ? record.has("lag_choice") : chooses_lag_) {
      record.field("lag_choice", choice_).field("genealogy_kept", kept_).field("genealogy_paths", paths_);
      chooses_lag_ = true;
      if (archive.reading()) start_with_chosen_lag();
    }
    pass_->serialize(archive, record);
  }

 private:
  void start_with_chosen_lag() {
    run_options_.backend = pass_->sampler().backend();
    result_.smoother = Smoother::FixedLag;
    pass_.reset();
    pass_ =
        std::make_unique<SmoothingPass>(model_, options_, run_options_, angles_, integrated_, choice_.lag(), result_);
  }

  const BoundModel& model_;
  const SmoothOptions& options_;
  RunOptions run_options_;
  Smoothing& result_;
  Angles angles_;
  std::shared_ptr<const IntegratedStates> integrated_;
  LagChoice choice_;
  bool chooses_lag_;
  std::unique_ptr<SmoothingPass> pass_;
  std::size_t kept_ = 0;
  std::vector<Smoothing::Column> paths_;
};

// Whether default options have left a row with too few ancestors, when memory allowed far fewer particles than a pool
// of filters has in all.
bool calls_for_a_pool(const SmoothOptions& given, const Smoothing& result) {
  const bool by_default =
      given.smoother == Smoother::Auto && !given.lag && given.particles == 0 && given.replicates == 0;
  return by_default && std::ranges::min(result.ancestors) < too_few_ancestors &&
         4 * result.particles <= usual_pooled_filters * usual_pooled_particles;
}

void warn_of_few_ancestors(Smoothing& result) {
  const auto least = std::ranges::min_element(result.ancestors);
  if (*least >= too_few_ancestors) return;
  result.warnings.push_back(fmt::format(
      "the estimates of {} rows rest on fewer than {} different particles, and those at time {} on {:.3g}: use more "
      "particles{}",
      std::ranges::count_if(result.ancestors, [](double count) { return count < too_few_ancestors; }),
      too_few_ancestors, format_time(result.times[least - result.ancestors.begin()], result.dates), *least,
      result.smoother == Smoother::FixedLag ? ", or a shorter lag"
                                            : ", more " + option_name("replicates") + ", or " + option_name("lag")));
}

}  // namespace

Smoothing smooth(const Model& model, const Data& data, const SmoothOptions& given) {
  RunDriver driver(given.run, given.checkpoint);
  const SeriesAtDraws series(model, data, given.data, given.draws, given.set, given.only, "smoothing");
  const BoundModel& bound = series.model;
  SmoothOptions options = given;
  options.set = series.draws.named_values(0);
  const bool pools = given.replicates > 1 || series.draws.size() > 1;
  Smoothing result = {.times = bound.rows().times(),
                      .dates = bound.rows().dates,
                      .levels = options.quantiles,
                      .observed = observed_columns(bound),
                      .smoother = resolved(bound, options, nullptr),
                      .warnings = bound.rows().warnings};
  result.parameters = series.draws.means();
  std::ranges::copy(series.draws.warnings, std::back_inserter(result.warnings));
  settle_method(bound, driver, pools ? usual_pooled_particles : SmoothingPass::usual_particles, options, result);
  const std::shared_ptr<const IntegratedStates> integrated = integrated_states(bound, options.method);
  if (integrated) result.smoother = resolved(bound, options, integrated.get());
  if (pools) {
    pool_paths(bound, series.draws, options, integrated, driver, result);
    warn_of_few_ancestors(result);
    return result;
  }
  SmoothingPasses passes(bound, options, driver.options(), integrated, result);

  Checkpoint& checkpoint = driver.checkpoint();
  SmoothOptions chosen = options;
  chosen.method = passes.current().batch().method(), chosen.smoother = result.smoother;
  identify_run(checkpoint, "smooth", bound, passes.current().sampler());
  identify_data(checkpoint, bound);
  identify_options(checkpoint.identify("parameters", fingerprint_of(result.parameters)), chosen);
  driver.resume([&](Archive& archive) { archive(passes); });
  if (const auto checks = ChecksOf01::of(checkpoint)) checks->filters(passes.current().batch());
  do {
    for (SmoothingPass& pass = passes.current(); !pass.done(); driver.completed(pass.progress())) pass.advance();
  } while (passes.start_next());
  driver.save();
  passes.conclude();
  if (calls_for_a_pool(given, result)) {
    SmoothOptions pool = given;
    pool.replicates = usual_pooled_filters, pool.run = driver.options(), pool.checkpoint = {};
    Smoothing pooled = smooth(model, data, pool);
    driver.finish(pooled, pooled.run);
    return pooled;
  }
  warn_of_few_ancestors(result);
  warn_of_lost_modes(result.warnings, bound, bound.outline().values(options.set), given, driver.options());
  driver.finish(result, passes.current().sampler().info());
  return result;
}

Dataset Smoothing::dataset() const {
  Dataset all;
  Dataset::Group& group = all.group("smooth").coordinates("time", times, dates);
  smoothed.write(group, levels);
  group.add("effective_ancestors", {"time"}, ancestors);
  if (kept > 0) {
    Dataset::Group& whole = all.group("paths").counter("path", kept).coordinates("time", times, dates);
    for (const auto& [name, values] : paths) whole.add(name, {"path", "time"}, values);
    for (const auto& [name, values] : path_parameters) whole.add(name, {"path"}, values);
  }
  write_observed(all, observed, times, dates);
  all.set("log_likelihood", log_likelihood).set("smoother", name_of(smoother)).set("particles", particles);
  all.set("method", name_of(method));
  if (replicates > 1) all.set("replicates", replicates);
  if (smoother == Smoother::FixedLag) all.set("lag", lag);
  return all;
}

}  // namespace shoal
