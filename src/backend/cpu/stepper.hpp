#pragma once
// Runs a script's ticks on one filter at a time: resample if needed, run the stage, and sum the weights. One thread may
// do this alone, or a team of threads may share the filter's particles.

#include "backend/cpu/counter.hpp"
#include "backend/cpu/script_run.hpp"

namespace shoal::cpu {

// The most blocks in a span, which is the range of blocks that a thread takes at one time.
inline constexpr std::size_t max_span = 16;

// One thread's scratch memory.
template <class real>
struct alignas(cache_line) Workspace {
  explicit Workspace(const Kernels<real>& kernels) : machine(kernels) {}

  void reserve(const CpuPlan& program);

  alignas(cache_line) real weights[max_tile];  // holds a tile's log factors, and then its weights
  std::uint32_t parents[max_span * block_size + granule];
  Machine<real> machine;
  Scratch<typename Weights<real>::Moments> moments;  // [monitor][block of the span]
  // The largest exponent of the blocks that this thread has weighed.
  alignas(cache_line) real largest = 0;
};

// Threads take a filter's blocks in spans to run the stage, and in sections (several spans) to sum the weights. Both
// sizes are powers of two, so each is a subtree of the balanced tree in which moments are merged, and no result depends
// on them.
template <class real>
class alignas(cache_line) Stepper {
 public:
  // Allocates what the filters of `run` need. There is one workspace for each of the team's workers.
  void prepare(ScriptRun<real>& run, std::span<const std::unique_ptr<Workspace<real>>> workspaces);
  // Runs the whole script on a filter.
  void advance(std::size_t filter, Team& team);

 private:
  using W = Weights<real>;
  using Moments = typename W::Moments;

  struct alignas(cache_line) Section {
    Masses sums;
  };
  struct Totals {
    std::uint64_t mass, mass_through;  // the whole filter's mass, and the mass on this rank and earlier ones
    real largest, ess, log_mean;
  };
  // Whether the current tick resamples, and the systematic grid if it does.
  struct Resampling {
    bool wanted;
    typename W::Grid grid;
    std::uint64_t offset;
  };

  void quantise_afresh(Team& team);
  real largest_exponent() const;
  // Sums the weights and merges the moments. Returns false if a particle has failed on any rank.
  bool sum_up(Team& team, real largest, std::size_t monitors);
  Masses sum_sections(Team& team, real largest, std::size_t monitors);
  bool sum_slices(Team& team, real largest, std::size_t monitors);
  void set_totals(const Masses& all, std::uint64_t mass_through, real largest);
  void plan(const Tick& tick, Team& team);
  void descend(Families& families, Team& team);
  void begin_moving(std::size_t begin, std::size_t end, Workspace<real>& workspace);
  void move_share(std::size_t share, std::size_t worker);
  void run_span(std::size_t span, std::size_t worker);
  void find_own_parents(std::size_t first, std::size_t count, std::uint32_t* parents) const;
  void find_parents(std::size_t first, std::size_t count, std::uint32_t* parents) const;
  void run_stage(std::size_t first, std::size_t count, const std::uint32_t* parents, real* log_factors,
                 Workspace<real>& workspace);
  Reweighing<real> reweighing(std::size_t side, std::size_t first, std::size_t count, Workspace<real>& workspace) const;
  void record();

  Summed<real> summed() const;
  Slice* slice() const { return run_->store.slice.get(); }
  std::uint64_t start_of(std::size_t block) const;
  std::size_t block_with_child(std::size_t child) const;
  typename Store<real>::State& state() const { return run_->store.states[filter_]; }
  const Stage& stage() const { return run_->program.plan.stages[run_->script.ticks[tick_].stage]; }

  ScriptRun<real>* run_ = nullptr;
  std::span<const std::unique_ptr<Workspace<real>>> workspaces_;
  std::uint32_t particles_ = 0, whole_ = 0;  // held here, and in the whole filter; they differ in a slice
  std::size_t blocks_ = 0, span_blocks_ = 0, spans_ = 0, section_count_ = 0, section_shift_ = 0;
  Scratch<Section> sections_;
  Scratch<std::uint64_t> mass_before_;  // by section
  Scratch<Moments> moments_;            // [span][monitor]
  bool counted_ = false;                // whether the resampler is one that counts each parent's children first
  Counter<real> counter_;
  std::vector<std::uint32_t> child_starts_;

  // A filter of few blocks does not divide evenly among the threads. If its stage is costly, the threads first move
  // equal shares of the particles, ignoring the blocks' bounds, and then weigh by blocks.
  // The size of such a share, and how many particles it saves the busiest thread.
  std::size_t even_share_ = 0, particles_spared_ = 0;
  bool moved_ahead_ = false;   // whether the current tick moves the particles in such shares
  Scratch<real> log_factors_;  // what the stage adds to each particle's log weight

  std::size_t filter_ = 0, tick_ = 0;
  const BlockWeights<real>* given_blocks_ = nullptr;
  Totals totals_ = {};
  Resampling resampling_ = {};
  TickContext<real> context_ = {};
};

}  // namespace shoal::cpu
