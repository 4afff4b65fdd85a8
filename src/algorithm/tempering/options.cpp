#include <shoal/algorithm/tempering/sample.hpp>

#include "algorithm/common/option_tables.hpp"

namespace shoal {

constexpr EnumNames<SampleMethod, 4> sample_methods = {"method", {"waste-free", "tempering", "ibis", "auto"}};
constexpr EnumNames<MoveKind, 5> move_kinds = {"move", {"auto", "random-walk", "mala", "hmc", "none"}};
constexpr EnumNames<StepCriterion, 2> step_criteria = {"criterion", {"ess", "cess"}};

const char* name_of(SampleMethod method) { return sample_methods[method]; }
const char* name_of(MoveKind move) { return move_kinds[move]; }

void add_options(OptionTable& table, SampleOptions& o) {
  add_options(table, o.parameters);
  table.add("particles", &o.particles, "N", "the number of particles, such as 100000 or 1e5");
  table
      .add("method", choice_of(o.method, sample_methods), "M",
           "the sampler (auto starts from a pilot run; ibis adds rows in batches)")
      .identifies();
  table.add("islands", &o.islands, "K", "independent populations, for the standard errors; by default 16, or 8");
  const std::size_t first_of_schedule = table.size();
  table.add("criterion", choice_of(o.criterion, step_criteria), "C", "the kind of ESS that sets the next temperature");
  table.add("target", &o.target, "SHARE", "the share of the particles that the criterion falls to");
  table.add("temperatures", &o.temperatures, "LIST", "a fixed schedule, such as 0.01,0.1,0.5,1");
  table.add("batch", &o.batch, "ROWS", "the rows in each batch of ibis; by default a tenth of those so far");
  table.add("move", choice_of(o.move, move_kinds), "KIND", "the move (auto is hmc if the gradient is cheap)");
  table.add("moves", &o.moves, "K", "the moves at each stage; by default as many as the particles need to mix");
  const std::string schedule = fingerprint_of(o.temperatures, o.criterion, o.target, o.batch, o.move, o.moves);
  for (std::size_t k = first_of_schedule; k < table.size(); ++k) table[k].identifies("schedule and moves", schedule);
  table.add("blocks", &o.blocks, "NAMES", "parameters that move together, apart from the rest")
      .spelled("block")
      .identifies("blocks", fingerprint_of(o.blocks, o.custom_moves.size()));
  table.add("draws", &o.draws, "N", "the fewest posterior draws to give");
  add_resampling_options(table, o.resampler, o.threshold);
}

}  // namespace shoal
