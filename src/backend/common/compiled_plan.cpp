#include "backend/common/compiled_plan.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <shoal/support/archive.hpp>

#include "backend/common/schemes.hpp"
#include "backend/common/weights.hpp"
#include "compiler/passes.hpp"

namespace shoal {
namespace {

std::vector<Graph> compile_stages(const Plan& plan, Precision precision) {
  require_input(!plan.stages.empty(), "a plan needs a stage");
  std::vector<Graph> graphs;
  for (const Stage& stage : plan.stages) {
    require_input(stage.tape && stage.tape->precision == precision,
                  "a stage must be traced in the backend's precision");
    graphs.push_back(compile(*stage.tape));
  }
  return graphs;
}

}  // namespace

CompiledPlan::CompiledPlan(const Plan& plan, Precision precision)
    : plan(plan), graphs(compile_stages(plan, precision)), row_values(graphs) {
  for (const Stage& stage : plan.stages) {
    const Graph& graph = graphs[weighs.size()];
    std::vector<std::size_t> outputs;
    int factors = 0;
    for_nodes(graph, 0, [&](Id id) {
      const auto [op, index] = std::pair(graph[id].op, std::size_t{graph[id].index});
      if (op == Op::Column || op == Op::Output) columns = std::max(columns, index + 1);
      if (op == Op::Keep || op == Op::Recall) history_columns = std::max(history_columns, index + 1);
      keeps_values |= op == Op::Keep;
      if (op == Op::Output) outputs.push_back(index);
      if (op == Op::Weigh) ++factors;
    });
    std::ranges::sort(outputs);
    require_input(factors <= 1 && std::ranges::adjacent_find(outputs) == outputs.end(),
                  "a stage sets its weight or a column twice");
    require_input(
        std::ranges::all_of(stage.monitored, [&](std::size_t c) { return std::ranges::binary_search(outputs, c); }),
        "a stage monitors a column that it does not set");
    weighs.push_back(factors == 1);
    if (stage.means) keeps_means = true, history_columns = std::max(history_columns, stage.means->column + 1);
    monitors = std::max(monitors, stage.monitored.size());
    filter_offsets.push_back(filter_values);
    filter_values += graph.per_filter.results.size();
  }
}

BoundScript::BoundScript(const CompiledPlan& compiled, const Script& script, const Shape& shape) {
  require_input(compiled.columns <= shape.columns, "the plan uses a column that the population lacks");
  require_input(script.streams.size() == shape.filters, "a script needs one stream for each filter");
  require_input(script.data_sets.empty() || script.data_sets.size() == shape.filters,
                "a script needs one data set for each filter, or none");
  require_input(script.filters.size() == shape.filters * script.filter_inputs, "a script needs inputs for each filter");
  require_input(compiled.history_columns == 0 ||
                    (script.history != nullptr && shape.filters % script.history->shape.filters == 0 &&
                     script.history->shape.columns >= compiled.history_columns),
                "the plan needs a history with its columns, and with the population's filters or a divisor of them");
  for (const Stage& stage : compiled.plan.stages) {
    require_input(!stage.means || (script.record && history_sharers(script, shape) == 1 &&
                                   stage.means->slot + stage.monitored.size() <= script.history->slots),
                  "a plan that keeps means needs Records, and a slot for each mean in a history that is not shared");
  }
  if (script.families != nullptr) {
    check_families(shape, *script.families);
    require_input(counts_children(compiled.plan.resampler),
                  "following families needs the multinomial, residual or residual-stratified resampler");
  }

  rows = compiled.row_values.of(script);

  // Replicate filters have equal inputs, so their values are computed once and copied.
  const std::size_t others = script.filters.size() - script.filter_inputs;
  const bool alike = others == 0 || std::memcmp(script.filters.data(), &script.filters[script.filter_inputs],
                                                others * sizeof(double)) == 0;
  filter_values.resize(shape.filters * compiled.filter_values);
  for (std::size_t stage = 0; stage < compiled.graphs.size(); ++stage) {
    const Graph& graph = compiled.graphs[stage];
    require_input(graph.per_filter.inputs <= script.filter_inputs,
                  "a stage reads a filter input that the script lacks");
    graph.per_filter.run(alike ? 1 : shape.filters, script.filters.data(), script.filter_inputs,
                         filter_values.data() + compiled.filter_offsets[stage], compiled.filter_values);
  }
  require_input(!compiled.keeps_values || script.history->shape.particles >= shape.particles,
                "the history has too few particles for the population to keep its values there");
  for (std::size_t done = compiled.filter_values; alike && done < filter_values.size(); done *= 2) {
    std::copy_n(filter_values.data(), std::min(done, filter_values.size() - done), &filter_values[done]);
  }
  keys.reserve(shape.filters);
  for (const std::uint64_t stream : script.streams) keys.push_back(stream_key(script.seed, stream));
}

BoundScript::BoundScript(const Population& from, const Population& to, const Script& script) {
  require_input(&from != &to && typeid(from) == typeid(to) && from.shape.filters == to.shape.filters &&
                    from.shape.columns == to.shape.columns,
                "a population is resampled from another of the same backend, filters and columns");
  require_input(script.ticks.size() == 1 && script.streams.size() == to.shape.filters,
                "resampling needs one tick, and one stream for each filter");
  for (const std::uint64_t stream : script.streams) keys.push_back(stream_key(script.seed, stream));
}

Records blank_records(const CompiledPlan& compiled, const Script& script, const Shape& shape) {
  const std::size_t count = script.record ? script.ticks.size() * shape.filters : 0;
  return {.filters = shape.filters,
          .monitors = compiled.monitors,
          .entries = std::vector<Records::Entry>(count, {NAN, NAN, false}),
          .moments = std::vector<Records::Moments>(count * compiled.monitors, {NAN, NAN})};
}

std::uint64_t grid_bits(const Tick& tick, const PhiloxKey& key) {
  if (tick.uniform) return static_cast<std::uint64_t>(std::clamp(*tick.uniform, 0.0, 1 - 0x1p-53) * 0x1p64);
  const PhiloxWords words = philox({0, tick.step, site_word(tick.substream, resampling_site), 0}, key);
  return std::uint64_t{words[1]} << 32 | words[0];
}

std::string code_of(const Plan& plan) {
  Archive archive;
  for (const Stage& stage : plan.stages) {
    for (Instruction instruction : stage.tape->instructions) {
      archive(instruction.op, instruction.out, instruction.in, instruction.index, instruction.value);
    }
    for (const Table& table : stage.tape->tables) {
      std::vector<double> values = table.values();
      archive(values);
    }
  }
  return archive.bytes();
}

std::size_t padded(std::size_t particles) { return (particles + block_size - 1) / block_size * block_size; }

}  // namespace shoal
