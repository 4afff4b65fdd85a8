#pragma once
// Runs a stage's code for one tile of particles at a time. Each thread has a machine of its own.

#include <atomic>

#include "backend/cpu/code.hpp"
#include "backend/cpu/history.hpp"
#include "backend/cpu/kernels.hpp"

namespace shoal::cpu {

// What differs from lane to lane when a tile is a pack of tiny filters. Lane i belongs to filters[i % filters.size()].
template <class real>
struct PackLanes {
  std::span<const std::size_t> filters;
  const real* particles;              // each lane's index in its filter, as Words
  const real* keys[2];                // the halves of each lane's key, as Words
  const real* filter_values;          // [value][lane], with the columns' stride
  const std::size_t* history_starts;  // where each filter's values start in one step of the history
  FilterRuns history_runs;            // the same, by runs
};

// The inputs and outputs of one tick of one filter, which all its tiles share.
template <class real>
struct TickContext {
  const Graph* graph;
  const Code* code;
  const double *filter_values, *row_values;
  std::span<const double> all_row_values;
  PhiloxKey key;
  std::uint32_t step, substream;
  const real* columns;  // the columns that the parents are read from
  real* outputs;
  std::size_t column_stride;
  const real* log_weights;  // null after resampling
  real level;               // the log of the mean weight, which is subtracted from them
  CpuHistory<real>* history;
  std::size_t history_sharers;
  std::size_t filter;
  std::size_t origin;           // the index in the whole filter of this rank's first particle
  const PackLanes<real>* pack;  // null for a tile of one filter
};

// One tile of particles to run a stage for.
template <class real>
struct TileJob {
  std::size_t first, count;
  const std::uint32_t* parents;  // starts at the tile's first particle; null without resampling
  real* log_factors;             // starts at the tile's first particle
  // The tile leaves its loops once an earlier particle has failed a check, which is when `first_fault` falls below
  // `rank`. That is the tile's position in the order of work: see ScriptRun::rank().
  const std::atomic<std::uint64_t>* first_fault;
  std::uint64_t rank;
};

template <class real>
class Machine {
 public:
  explicit Machine(const Kernels<real>& kernels) : kernels_(kernels) {}

  // Allocates what is needed to run `code`. No other method allocates.
  void reserve(const Code& code);
  // Starts a tick, by loading the values that all its particles share.
  void begin(const TickContext<real>& context);
  // Returns the first lane to fail a check, if any does.
  std::optional<std::size_t> run(const TileJob<real>& job);

 private:
  // The particles that are inside a branch or a loop, packed side by side.
  struct Frame {
    alignas(64) real origins[max_tile + granule];    // in a loop, each particle's lane outside it, as Words
    alignas(64) real particles[max_tile + granule];  // their indices in the filter, as Words
    Selection selection;                             // the lanes that entered a branch, or stay in a loop
    Selection leavers;
    std::size_t count;
    bool loop, intact, knows_particles;  // an intact loop has lost no lane, and has no `origins` yet
  };

  std::optional<std::size_t> attempt(std::size_t count);
  std::size_t run_chain(const TileOp& tile_op, const Tile<real>& tile) const;
  void access(const TileOp& tile_op, Frame* frame);
  void call_host(const TileOp& tile_op, Frame* frame);
  void access_history(const TileOp& tile_op, Frame* frame);
  void access_array(const TileOp& tile_op, Frame* frame);
  struct Entries {
    std::span<const double> values;  // row after row
    std::size_t columns;
  };
  Entries entries_of(const TileOp& tile_op) const;
  void fetch(const TileOp& tile_op, double row, real* out) const;
  void look_up(const TileOp& tile_op, std::size_t count);
  void draw(const TileOp& tile_op, Frame* frame);
  void read_lanes(real* out, const real* source, const std::uint32_t* parents, Frame* frame);
  void access_in_pack(const TileOp& tile_op, Frame* frame);
  void access_history_in_pack(const TileOp& tile_op, Frame* frame);
  void draw_in_pack(Draws<real> draws, bool shared, Frame* frame);
  void retire(real* out, const real* in, const Frame& frame) const;
  void drop_leavers(Frame& frame) const;
  const real* particles_of(Frame* frame);
  std::size_t first_particle() const { return context_.origin + job_.first; }

  // An operand that can be read for each lane, whether it is one shared number or an array.
  struct Operand {
    const real* values;
    std::size_t stride;

    real operator[](std::size_t lane) const { return values[lane * stride]; }
  };
  Operand operand(std::uint32_t address) const {
    return {memory_.get() + address, address >= context_.code->first_slot ? 1U : 0U};
  }

  const Kernels<real>& kernels_;
  Scratch<real> memory_, shared_draws_;
  Scratch<Frame> frames_;
  TickContext<real> context_ = {};
  TileJob<real> job_ = {};
  std::atomic<Activity>* activity_ = nullptr;  // the profiler's variable for the thread that called begin()
};

}  // namespace shoal::cpu
