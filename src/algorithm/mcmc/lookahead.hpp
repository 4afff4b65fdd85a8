#pragma once
// Filtering the proposals of many iterations at once, so that a few chains can keep many cores, ranks or a GPU busy.
//
// A step's random numbers and filters' streams depend only on its round. So its outcome is a function of where the
// chain then is, and the chain can be run ahead on guesses (Brockwell 2006). A pass goes through the planned steps, and
// takes each proposal that has not been filtered to be rejected. Those proposals that are likely to be the real ones
// are then filtered together, and the passes go on until no guess is left. An independence proposal is the same
// wherever the chain is, so all of them are filtered at the start. And once one is accepted, earlier wrong guesses no
// longer matter, so a long plan with a few random-walk steps takes only a few passes.
//
// The guesses decide only what is computed when. The chains take exactly the steps that they would one at a time.

#include "algorithm/fit/metropolis_chains.hpp"
#include "algorithm/mcmc/point_filters.hpp"

namespace shoal::fit {

class Lookahead {
 public:
  Lookahead(MetropolisChains& chains, PointFilters& filters) : chains_(chains), filters_(filters) {}

  // The fewest iterations that a plan needs to keep the machine busy, and the most that it should hold in memory.
  std::size_t least_iterations() const;
  std::size_t most_iterations() const;

  // Evaluates every proposal that the chains will make in these steps. The proposals must not change meanwhile.
  void plan(std::vector<MetropolisChains::Step> steps);
  // Takes the next planned step. `paths` has each chain's current path, if paths are kept.
  const MetropolisChains::Step& take_step(std::vector<double>& paths);

 private:
  struct PlannedStep {
    MetropolisChains::Step step;
    Flags filtered;                               // By chain: whether the step holds an evaluated proposal for it.
    std::vector<double> paths;                    // Of those proposals.
    std::map<std::size_t, std::string> failures;  // By cell.
  };

  // Where a chain is, or is guessed to be, before a step.
  struct Position {
    std::size_t step = 0;
    std::vector<double> coordinates, log_priors, log_likelihoods;
  };

  // A proposal that is yet to be filtered.
  struct Candidate {
    std::size_t step, chain;
    double chance;      // That the chain will really make it.
    std::size_t first;  // Of its coordinates in `coordinates_`.
    double log_jacobian;
  };

  bool is_fixed(const MetropolisChains::Step& step) const;
  double rejection_chance(const MetropolisChains::Step& step) const;
  bool add_if_unfiltered(std::size_t chain, const Position& at, double chance);
  bool pass_step(std::size_t chain, Position& at);
  void look_ahead(std::size_t chain, Position& known);
  void keep_likeliest();
  void filter_candidates();

  MetropolisChains& chains_;
  PointFilters& filters_;
  std::vector<PlannedStep> planned_;
  std::size_t taken_ = 0;
  std::vector<Candidate> candidates_;
  std::vector<double> coordinates_;
};

}  // namespace shoal::fit
