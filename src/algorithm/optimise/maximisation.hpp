#pragma once
// What if2() and mle() share around their searches: the checks, the starts, the saved state, the report of the
// estimate, and the slices and profiles.

#include "algorithm/optimise/probe.hpp"
#include "algorithm/optimise/profile.hpp"

namespace shoal::fit {

// The saved states of searches that run one after another. A resumed run goes through them again in the same order, and
// each picks up where it was, so those that had finished cost nothing.
class SavedSearches {
 public:
  explicit SavedSearches(RunDriver& driver) : driver_(driver) {}

  // Restores `search`, or else calls `begin`. Then it calls `work`, during which any save includes `search`.
  template <class Search>
  void run(Search& search, const std::function<void()>& begin, const std::function<void()>& work) {
    saved_.resize(std::max(++begun_, saved_.size()));
    saved_[begun_ - 1].empty() ? begin() : Archive{saved_[begun_ - 1]}(search);
    save_current_ = [&](Archive& archive) { archive(search); };
    work();
    driver_.save();
    save_current_ = {};
  }

  // Saves or restores them, as two fields. They are dropped if `purpose`, a digest of what they depend on, has changed.
  void transfer(Archive::Record& record, const std::string& purpose);

 private:
  RunDriver& driver_;
  std::vector<std::string> saved_;
  std::size_t begun_ = 0;
  Checkpoint::Transfer save_current_;
};

// Where searches begin.
struct SearchStarts {
  std::vector<double> cells;            // [search][unit][coordinate]
  std::vector<double> log_likelihoods;  // By search, from one filter.
};

// A point, and an estimate of its log-likelihood that played no part in choosing it.
struct Maximum {
  VectorXd point;
  PooledLikelihood log_likelihood;
};

class Maximisation {
 public:
  // Runs the searches of a profile in `space`, which holds one more parameter. They begin at `cells`, and `held` has
  // the held values of each of their cells. Returns the cells at which they end.
  using ProfileSearch = std::function<std::vector<double>(
      SearchSpace& space, std::size_t profile, const std::vector<double>& cells, const std::vector<double>& held)>;

  Maximisation(const BoundModel& bound, const If2Options& given, RunDriver& run_driver, If2Result& outcome);

  // Makes the evaluator use filters of this design.
  FilterSurface& use_filters(const FilterDesign& design, const RunOptions& run);
  // Tells the checkpoint what identifies the run.
  void identify(const std::string& command, const Sampler& sampler);
  // Saves or restores the searches of the profiles, as two fields of `record`.
  void transfer_profiles(Archive::Record& record);

  // How many searches to run, if `wanted` would do for starts that are drawn at random. 0 means the usual number.
  std::size_t search_count(std::size_t wanted = 0) const;
  // Each search starts at its first draw whose likelihood is not 0. Each `set` of starts is drawn afresh. With
  // `avoids_hopeless`, a start whose log-likelihood is orders of magnitude below another's, or that of the defaults, is
  // drawn again, each time nearer to the best of those.
  SearchStarts find_starts(std::size_t count, std::uint32_t set = 0, bool avoids_hopeless = false);
  // Evaluates the cells at which the searches ended, and adds the searches to the result. Returns the best end.
  Maximum compare_ends(const SearchStarts& starts, const std::vector<double>& ends);
  // The searches whose ends are about as good as `best`.
  std::vector<std::size_t> searches_near(const PooledLikelihood& best) const;
  // Warns if only one of several searches reached the maximum.
  void warn_if_alone(std::size_t reached);
  Maximum evaluated(const VectorXd& point);
  // Puts the estimate in the result, with its warnings. Returns its coordinates that are on bounds.
  std::vector<ReachedBound> report(const Maximum& maximum);
  // Adds the slices and the profiles through the estimate to the result. A profile has `searches` at each value.
  void add_curves(const VectorXd& estimate, std::size_t searches, const ProfileSearch& search);
  // Completes the result.
  void finish();

  const If2Options& options;
  RunDriver& driver;
  If2Result& result;
  SearchSpace space;
  ReplicatedLikelihood evaluator;
  SavedSearches profile_searches;

 private:
  SearchStarts start_at_defaults();

  std::vector<ParameterGrid> slices_, profiles_;
};

}  // namespace shoal::fit
