// choose_method(): runs pilots of each method that the model allows, and compares their variance and counted work.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <shoal/algorithm/filter/choose_method.hpp>
#include <shoal/backend/choice.hpp>
#include <shoal/support/communicator.hpp>

#include "algorithm/common/input_checks.hpp"
#include "algorithm/filter/lost_modes.hpp"
#include "algorithm/filter/pilot_filters.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

// The pilots' variances are uncertain by a third each, so another method must look this much better than the plainest.
constexpr double needed_gain = 2;
// Pilots run again with `pilot_growth` times the particles while their variance is above `telling_variance`, and all
// their work stays within a share of the job's. Above that variance, it no longer falls as 1 / particles, and the mean
// log-likelihood is too far below the true one to show what the twisted filter has missed.
constexpr double telling_variance = 3, pilots_share = 0.1;
constexpr std::size_t pilot_growth = 4;
// An exact filter is worth this many times the work of a particle filter, whose noise makes a chain about that much
// slower at the best number of particles (Pitt, Silva, Giordani and Kohn 2012).
constexpr double worth_of_exactness = 4;
constexpr double least_lost_log_likelihood = 0.05, least_lost_share = 0.1;

// The job may run on any device, but the pilots are small, and a GPU would take longer to compile them than to run
// them.
MethodChoiceOptions for_pilots(MethodChoiceOptions options) {
  if (!(options.variance > 0))
    throw InputError(fmt::format("the wanted variance must be above 0, but it is {}", options.variance));
  check_range("the least number of particles", options.least_particles, 1, options.most_particles);
  RunOptions& run = options.run;
  run.backend = local_backend(
      {.device = "cpu", .precision = run.backend ? run.backend->precision() : run.precision, .threads = run.threads});
  if (!run.seed) run.seed = fresh_seed();
  return options;
}

// Tracing and compiling a twisted filter takes about as long as 10^4 particle-steps for each cube of its states, so a
// short job on many states would spend far longer on that than it could save.
bool repays_a_twisted_filter(const BoundModel& model, const MethodChoiceOptions& options) {
  constexpr double always_tried = 10, steps_for_each_cube = 1e4, usual_particles = 256;
  const auto states = static_cast<double>(model.outline().states.size());
  const double particles = options.particles != 0 ? static_cast<double>(options.particles) : usual_particles;
  const double job = options.passes * particles * static_cast<double>(model.rows().count);
  return states <= always_tried || steps_for_each_cube * states * states * states <= job;
}

class MethodChooser {
 public:
  MethodChooser(const BoundModel& model, std::span<const double> parameters, const MethodChoiceOptions& options);

  MethodChoice choose();
  // What the first pilots show of a mode that the twisted filter misses, if they show anything.
  std::optional<std::string> sign_of_lost_mode();

 private:
  MethodChoice choose_particle_filter();
  std::size_t first_particles(FilterMethod method) const;
  void run(PilotFilters& pilots, std::size_t particles);
  void run_first_pilots();
  void look_for_lost_modes();
  double unit_variance(const PilotFilters& pilots) const;
  std::size_t particles_for(const PilotFilters& pilots) const;
  double work_for_variance(const PilotFilters& pilots) const;
  PilotFilters& best();
  PilotFilters* in_doubt();
  void confirm_few_particles(const PilotFilters& chosen, MethodChoice& choice) const;
  std::string reason(const PilotFilters& chosen) const;

  MethodChoiceOptions options_;
  std::optional<double> exact_cost_;      // at each row, if the model has an exact filter
  std::vector<PilotFilters> candidates_;  // the particle filters, the plainest first
  double pilots_work_ = 0;                // at each row
};

MethodChooser::MethodChooser(const BoundModel& model, std::span<const double> parameters,
                             const MethodChoiceOptions& options)
    : options_(for_pilots(options)) {
  using enum FilterMethod;
  std::vector<FilterMethod> methods = options.methods;
  if (methods.empty()) methods = {Exact, Bootstrap, Auto, Marginal, Twisted};
  std::exception_ptr first_refusal;
  for (const FilterMethod method : methods) {
    if (method == Twisted && !candidates_.empty() && !repays_a_twisted_filter(model, options)) continue;
    if (exact_cost_ && method != Bootstrap && method != Auto) continue;
    try {
      PilotFilters pilots(model, method, parameters, options_);
      const auto same = [&](const PilotFilters& other) { return other.found.method == pilots.found.method; };
      if (method == Exact) {
        exact_cost_ = pilots.cost().of(1);
      } else if (std::ranges::none_of(candidates_, same)) {
        candidates_.push_back(std::move(pilots));
      }
    } catch (const ModelError&) {
      if (!first_refusal) first_refusal = std::current_exception();
    }
  }
  if (candidates_.empty() && !exact_cost_) std::rethrow_exception(first_refusal);
  std::ranges::sort(candidates_, {}, [](const PilotFilters& pilots) { return pilots.found.method; });
}

std::size_t MethodChooser::first_particles(FilterMethod method) const {
  constexpr std::size_t fewest = 16;
  const std::size_t usual = method == FilterMethod::Twisted ? 32 : 128;
  return options_.particles == 0 ? usual : std::clamp(options_.particles / PilotFilters::replicates, fewest, usual);
}

void MethodChooser::run(PilotFilters& pilots, std::size_t particles) {
  pilots.run(particles);
  pilots_work_ += PilotFilters::replicates * pilots.found.cost.of(particles);
}

void MethodChooser::run_first_pilots() {
  for (PilotFilters& pilots : candidates_) run(pilots, first_particles(pilots.found.method));
  look_for_lost_modes();
}

// Pilots that could not run have a flaw too, but they have no mean.
std::optional<std::string> MethodChooser::sign_of_lost_mode() {
  run_first_pilots();
  const MethodPilot& twisted = candidates_.back().found;
  return twisted.method == FilterMethod::Twisted && !std::isnan(twisted.mean) ? twisted.flaw : std::nullopt;
}

// More particles would not mend a twisted filter that has lost a mode, so it is ruled out.
void MethodChooser::look_for_lost_modes() {
  MethodPilot& twisted = candidates_.back().found;
  if (twisted.method != FilterMethod::Twisted || !std::isfinite(twisted.variance)) return;
  const PilotFilters& own = candidates_.back();
  for (const PilotFilters& other : candidates_) {
    if (&other == &own || other.found.flaw || twisted.flaw) continue;
    const double level = own.pooled_log_likelihood();
    if (own.shortfall(level, other) > least_lost_log_likelihood) {
      twisted.flaw = fmt::format("its log-likelihood is {:.3g} below the {} filter's, so it has missed likely states",
                                 other.found.mean - level, name_of(other.found.method));
    } else if (own.missed_share(other) > least_lost_share) {
      twisted.flaw =
          fmt::format("the {} filter finds a mode of the states that it has missed", name_of(other.found.method));
    }
  }
}

// The variance of the log-likelihood times the particles. On average a log-likelihood falls short by half its variance,
// so a mean below another method's shows a variance that the pilots were too few to see.
double MethodChooser::unit_variance(const PilotFilters& pilots) const {
  if (pilots.found.flaw) return INFINITY;
  double variance = pilots.found.variance;
  for (const PilotFilters& other : candidates_)
    variance = std::max(variance, 2 * pilots.shortfall(pilots.found.mean, other));
  return variance * static_cast<double>(pilots.found.particles);
}

std::size_t MethodChooser::particles_for(const PilotFilters& pilots) const {
  if (options_.particles != 0) return options_.particles;
  // Pilots whose weights vanished say only that they had too few particles.
  const double wanted = std::isfinite(unit_variance(pilots))
                            ? std::ceil(unit_variance(pilots) / options_.variance)
                            : static_cast<double>(pilot_growth * pilots.found.particles);
  return static_cast<std::size_t>(
      std::clamp(wanted, static_cast<double>(options_.least_particles), static_cast<double>(options_.most_particles)));
}

// The work of a filter, times the number of such filters that it would take to reach the wanted variance.
double MethodChooser::work_for_variance(const PilotFilters& pilots) const {
  if (!std::isfinite(unit_variance(pilots))) return INFINITY;
  const std::size_t particles = particles_for(pilots);
  const double filters = unit_variance(pilots) / static_cast<double>(particles) / options_.variance;
  return pilots.found.cost.of(particles) * (options_.particles != 0 ? filters : std::max(filters, 1.0));
}

// If no pilots kept their weights, the model's own proposal has the best chance.
PilotFilters& MethodChooser::best() {
  const auto handicapped = [&](const PilotFilters& pilots) {
    const bool guided = pilots.found.method == FilterMethod::Guided || pilots.found.method == FilterMethod::Auxiliary;
    return std::pair(work_for_variance(pilots) * (&pilots == candidates_.data() ? 1 : needed_gain), !guided);
  };
  return *std::ranges::min_element(candidates_, {}, handicapped);
}

// The pilots that most need to run again with more particles, if any do.
PilotFilters* MethodChooser::in_doubt() {
  PilotFilters& chosen = best();
  const auto variance = [](const PilotFilters& pilots) {
    return pilots.found.flaw ? std::pair(1, 0.0) : std::pair(0, pilots.found.variance);
  };
  const auto too_noisy = [](const PilotFilters& pilots) {
    return !pilots.found.flaw && pilots.found.variance > telling_variance;
  };
  if (too_noisy(chosen) && (options_.particles == 0 || chosen.found.method == FilterMethod::Twisted)) return &chosen;
  if (chosen.found.method != FilterMethod::Twisted || candidates_.size() == 1) return nullptr;
  PilotFilters& witness = *std::ranges::min_element(candidates_.begin(), candidates_.end() - 1, {}, variance);
  return too_noisy(witness) ? &witness : nullptr;
}

// With very few particles the variance may rise far faster than 1 / particles. So a number below the pilots' own is
// tried, and doubled until its variance is within the error of the wanted one.
void MethodChooser::confirm_few_particles(const PilotFilters& chosen, MethodChoice& choice) const {
  constexpr double tolerance = 1.5;
  if (choice.particles >= chosen.found.particles) return;
  PilotFilters trial = chosen;
  for (; choice.particles < chosen.found.particles && choice.particles < options_.most_particles;
       choice.particles = std::min({2 * choice.particles, chosen.found.particles, options_.most_particles})) {
    trial.run(choice.particles);
    choice.variance = trial.found.variance;
    if (choice.variance <= tolerance * options_.variance) return;
  }
  choice.variance = unit_variance(chosen) / static_cast<double>(choice.particles);
}

std::string MethodChooser::reason(const PilotFilters& chosen) const {
  if (candidates_.size() == 1) return "no other method applies";
  std::string text;
  for (const PilotFilters& other : candidates_) {
    if (&other == &chosen) continue;
    const double ratio = work_for_variance(other) / work_for_variance(chosen);
    text += fmt::format("{}the {} filter ", text.empty() ? "" : "; ", name_of(other.found.method));
    text += other.found.flaw                       ? "is ruled out, as " + *other.found.flaw
            : !std::isfinite(other.found.variance) ? "lost all its weight in a pilot"
            : ratio > 1
                ? fmt::format("would take {:.{}f} times the work for the same variance", ratio, ratio < 10 ? 1 : 0)
                : "would gain too little";
  }
  return text;
}

// An exact filter nearly always wins. The exception is a model of counts whose move has thousands of outcomes.
MethodChoice MethodChooser::choose() {
  if (!exact_cost_) return choose_particle_filter();
  MethodChoice exact = {FilterMethod::Exact, std::max<std::size_t>(options_.particles, 1), 0,
                        "the model has an exact filter"};
  const std::size_t least = std::max(options_.particles, first_particles(FilterMethod::Bootstrap));
  if (candidates_.empty() || *exact_cost_ <= worth_of_exactness * candidates_[0].cost().of(least)) return exact;
  MethodChoice choice = choose_particle_filter();
  const double ratio = *exact_cost_ / std::max(work_for_variance(best()), best().found.cost.of(least));
  if (!(best().found.variance <= telling_variance && ratio > worth_of_exactness)) return exact;
  choice.reason = fmt::format("the exact filter would take {:.0f} times the work", ratio);
  choice.pilots.insert(choice.pilots.begin(),
                       {.method = FilterMethod::Exact, .variance = 0, .cost = {.each_filter = *exact_cost_}});
  return choice;
}

MethodChoice MethodChooser::choose_particle_filter() {
  if (candidates_.size() == 1 && options_.particles != 0 && !exact_cost_) {
    return {.method = candidates_[0].found.method, .particles = options_.particles, .reason = reason(candidates_[0])};
  }
  run_first_pilots();
  while (PilotFilters* const pilots = in_doubt()) {
    const std::size_t particles = pilot_growth * pilots->found.particles;
    const double job_work = options_.passes * best().found.cost.of(particles_for(best()));
    const double work = pilots_work_ + PilotFilters::replicates * pilots->found.cost.of(particles);
    if (particles > options_.most_particles || work > pilots_share * job_work) break;
    run(*pilots, particles);
    look_for_lost_modes();
  }
  const PilotFilters& chosen = best();
  MethodChoice choice = {.method = chosen.found.method, .particles = particles_for(chosen), .reason = reason(chosen)};
  choice.variance = unit_variance(chosen) / static_cast<double>(choice.particles);
  if (options_.particles == 0) confirm_few_particles(chosen, choice);
  for (const PilotFilters& pilots : candidates_) choice.pilots.push_back(pilots.found);
  return choice;
}

}  // namespace

std::optional<std::string> lost_mode_warning(const BoundModel& model, std::span<const double> parameters,
                                             const MethodChoiceOptions& options) {
  MethodChoiceOptions pilots = options;
  pilots.methods = {FilterMethod::Bootstrap, FilterMethod::Auto, FilterMethod::Twisted};
  pilots.passes = INFINITY;  // The twisted filter is to be tried whatever it costs.
  const std::optional<std::string> sign = MethodChooser(model, parameters, pilots).sign_of_lost_mode();
  if (!sign) return std::nullopt;
  return fmt::format(
      "the twisted filter follows one mode of the states, and this model seems to have several: in trial runs, {}. The "
      "log-likelihood may be far too low whatever its standard error, and the states wrong: use {}",
      *sign, option_name("method", "bootstrap"));
}

// Every rank runs the same pilots. Ranks with different instruction sets round differently, so the first one decides.
MethodChoice choose_method(const BoundModel& model, std::span<const double> parameters,
                           const MethodChoiceOptions& options) {
  MethodChoice choice = MethodChooser(model, parameters, options).choose();
  const Communicator& ranks = Communicator::current();
  choice.method = ranks.agreed(choice.method), choice.particles = ranks.agreed(choice.particles);
  choice.variance = ranks.agreed(choice.variance), choice.reason = ranks.agreed(choice.reason);
  return choice;
}

}  // namespace shoal
