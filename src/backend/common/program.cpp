#include "backend/common/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <shoal/support/archive.hpp>

#include "backend/common/weights.hpp"
#include "compiler/passes.hpp"

namespace shoal {
namespace {

void expect(bool condition, const char* message) {
  if (!condition) throw InputError(message);
}

std::vector<Graph> compiled(const Plan& plan, Precision precision) {
  expect(!plan.stages.empty(), "a plan needs a stage");
  std::vector<Graph> graphs;
  for (const Stage& stage : plan.stages) {
    expect(stage.tape && stage.tape->precision == precision, "a stage must be traced in the backend's precision");
    graphs.push_back(compile(*stage.tape));
  }
  return graphs;
}

}  // namespace

double Tally::log_z() const { return collapsed_at ? -INFINITY : log_z_parts[2] + log_z_parts[1] + log_z_parts[0]; }

std::vector<double> History::read_slots(std::size_t column, std::size_t count) const {
  std::vector<double> all;
  for (std::size_t slot = 0; slot < count; ++slot) {
    const std::vector<double> values = read(column, slot);
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

void History::transfer(Archive& archive, std::size_t column, std::size_t slot) {
  std::vector<double> values =
      archive.reading() ? std::vector<double>(shape.filters * shape.particles) : read(column, slot);
  archive.bulk(values);
  if (archive.reading()) write(column, slot, values);
}

std::vector<double> Population::read(std::size_t column, std::size_t filter) const {
  const FilterRange range = check_access(shape, column, filter);
  std::vector<double> values(range.count * shape.particles);
  read_at(column, range.first * shape.particles, values);
  return values;
}

void Population::write(std::size_t column, std::span<const double> values, std::size_t filter) {
  write_at(column, check_access(shape, column, filter, values).first * shape.particles, values);
}

void Population::transfer(Archive& archive, std::size_t column) {
  const std::size_t total = shape.filters * shape.particles;
  std::vector<double> piece;
  for (std::size_t first = 0; first < total; first += piece.size()) {
    piece.resize(std::min(Archive::piece_size, total - first));
    if (!archive.reading()) read_at(column, first, piece);
    archive.bulk(piece);
    if (archive.reading()) write_at(column, first, piece);
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the overrides keep the slice
std::unique_ptr<Population> Backend::slice(std::shared_ptr<Slice>) const {
  throw InputError("a filter cannot be split among ranks on " + name());
}

Program::Program(const Plan& plan, Precision precision)
    : plan(plan), graphs(compiled(plan, precision)), row_values(graphs) {
  for (const Stage& stage : plan.stages) {
    const Graph& graph = graphs[weighs.size()];
    std::vector<std::size_t> outputs;
    int factors = 0;
    for_nodes(graph, 0, [&](Id id) {
      const auto [op, index] = std::pair(graph[id].op, std::size_t{graph[id].index});
      if (op == Op::Column || op == Op::Output) columns = std::max(columns, index + 1);
      if (op == Op::Keep || op == Op::Recall) history_columns = std::max(history_columns, index + 1);
      if (op == Op::Output) outputs.push_back(index);
      if (op == Op::Weigh) ++factors;
    });
    std::ranges::sort(outputs);
    expect(factors <= 1 && std::ranges::adjacent_find(outputs) == outputs.end(),
           "a stage sets its weight or a column twice");
    expect(std::ranges::all_of(stage.monitored, [&](std::size_t c) { return std::ranges::binary_search(outputs, c); }),
           "a stage monitors a column that it does not set");
    weighs.push_back(factors == 1);
    monitors = std::max(monitors, stage.monitored.size());
    filter_offsets.push_back(filter_values);
    filter_values += graph.per_filter.results.size();
  }
}

BoundScript::BoundScript(const Program& program, const Script& script, const Shape& shape) {
  expect(program.columns <= shape.columns, "the plan uses a column that the population lacks");
  expect(script.streams.size() == shape.filters, "a script needs one stream for each filter");
  expect(script.data_sets.empty() || script.data_sets.size() == shape.filters,
         "a script needs one data set for each filter, or none");
  expect(script.filters.size() == shape.filters * script.filter_inputs, "a script needs inputs for each filter");
  expect(program.history_columns == 0 || (script.history != nullptr && script.history->shape.filters == shape.filters &&
                                          script.history->shape.columns >= program.history_columns),
         "the plan needs a history with its columns and the population's filters");
  if (script.lines != nullptr) {
    check_lines(shape, *script.lines);
    expect(program.plan.resampler == Resampler::Multinomial, "lines of descent need the multinomial resampler");
  }

  rows = program.row_values.of(script);

  // Replicates all have the first filter's inputs, and so its values.
  const std::size_t others = script.filters.size() - script.filter_inputs;
  const bool alike = others == 0 || std::memcmp(script.filters.data(), &script.filters[script.filter_inputs],
                                                others * sizeof(double)) == 0;
  filter_values.resize(shape.filters * program.filter_values);
  for (std::size_t stage = 0; stage < program.graphs.size(); ++stage) {
    const Graph& graph = program.graphs[stage];
    expect(graph.per_filter.inputs <= script.filter_inputs, "a stage reads a filter input that the script lacks");
    graph.per_filter.run(alike ? 1 : shape.filters, script.filters.data(), script.filter_inputs,
                         filter_values.data() + program.filter_offsets[stage], program.filter_values);
    for (const Id id : graph.regions[0].body) {
      expect(graph[id].op != Op::Keep || script.history->shape.particles >= shape.particles,
             "the history has too few particles for the population to keep its values there");
    }
  }
  for (std::size_t done = program.filter_values; alike && done < filter_values.size(); done *= 2) {
    std::copy_n(filter_values.data(), std::min(done, filter_values.size() - done), &filter_values[done]);
  }
  keys.reserve(shape.filters);
  for (const std::uint64_t stream : script.streams) keys.push_back(stream_key(script.seed, stream));
}

BoundScript::BoundScript(const Population& from, const Population& to, const Script& script) {
  expect(&from != &to && typeid(from) == typeid(to) && from.shape.filters == to.shape.filters &&
             from.shape.columns == to.shape.columns,
         "a population is resampled from another of the same backend, filters and columns");
  expect(script.ticks.size() == 1 && script.streams.size() == to.shape.filters,
         "resampling needs one tick, and one stream for each filter");
  for (const std::uint64_t stream : script.streams) keys.push_back(stream_key(script.seed, stream));
}

Records blank_records(const Program& program, const Script& script, const Shape& shape) {
  const std::size_t count = script.record ? script.ticks.size() * shape.filters : 0;
  return {.filters = shape.filters,
          .monitors = program.monitors,
          .entries = std::vector<Records::Entry>(count, {NAN, NAN, false}),
          .moments = std::vector<Records::Moments>(count * program.monitors, {NAN, NAN})};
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

void check_shape(const Shape& shape) {
  expect(shape.particles > 0, "the number of particles must be at least 1");
  expect(shape.filters > 0, "the number of filters must be at least 1");
  if (shape.particles > max_particles) {
    throw InputError(fmt::format("{} particles are past the limit of {} in a filter", shape.particles, max_particles));
  }
}

void check_memory(const std::string& what, const Shape& shape, double needed, double available,
                  const std::string& device) {
  if (needed <= available) return;
  throw InputError(fmt::format(
      "{} of {}{} particles with {} values each needs {:.0f} bytes ({:.3g} GiB), but {} has {:.0f} ({:.3g} GiB) "
      "available: use fewer particles{}, or single precision",
      what, shape.filters == 1 ? "" : fmt::format("{} filters of ", shape.filters), shape.particles, shape.columns,
      needed, needed / 0x1p30, device, available, available / 0x1p30,
      shape.filters == 1 ? "" : " or filters (replicates, chains, starts or draws)"));
}

FilterRange check_access(const Shape& shape, std::size_t column, std::size_t filter) {
  expect(column < shape.columns || column == Population::log_weights, "there is no such column");
  expect(filter < shape.filters || filter == Population::all_filters, "there is no such filter");
  return filter == Population::all_filters ? FilterRange{0, shape.filters} : FilterRange{filter, 1};
}

FilterRange check_access(const Shape& shape, std::size_t column, std::size_t filter, std::span<const double> values) {
  const FilterRange range = check_access(shape, column, filter);
  if (values.size() != range.count * shape.particles) {
    throw InputError(
        fmt::format("{} values were given for {} particles", values.size(), range.count * shape.particles));
  }
  check_written(shape, column, range.first * shape.particles, values);
  return range;
}

void check_places(const Shape& shape, std::size_t column, std::size_t first, std::size_t count) {
  const std::size_t total = check_access(shape, column, Population::all_filters).count * shape.particles;
  expect(first <= total && count <= total - first, "there are no such particles");
}

void check_written(const Shape& shape, std::size_t column, std::size_t first, std::span<const double> values) {
  check_places(shape, column, first, values.size());
  for (std::size_t i = 0; column == Population::log_weights && i < values.size(); ++i) {
    if (values[i] <= FLT_MAX) continue;
    throw InputError(fmt::format("particle {}: a log weight must be a number below 3.4e38, but it is {}",
                                 (first + i) % shape.particles, values[i]));
  }
}

void check_lines(const Shape& shape, const Lineages& lines) {
  expect(shape.filters == 1 && lines.starts.size() == (shape.particles + 31) / 32,
         "lines of descent are those of a lone filter of as many particles");
}

void check_slot(const History& history, std::size_t column, std::size_t slot) {
  expect(column < history.shape.columns && slot < history.slots, "the history has no such column or slot");
}

std::vector<Population::Transfer> lasting_transfers(const Population& from, const Population& to,
                                                    std::span<const Population::Transfer> transfers) {
  expect(&from != &to && typeid(from) == typeid(to) && from.shape.particles == to.shape.particles &&
             from.shape.columns == to.shape.columns,
         "filters are copied between two populations of the same backend, particles and columns");
  std::vector<Population::Transfer> lasting(to.shape.filters, {SIZE_MAX, 0});
  for (const Population::Transfer& transfer : transfers) {
    expect(transfer.from < from.shape.filters && transfer.to < to.shape.filters, "there is no such filter");
    lasting[transfer.to] = transfer;
  }
  std::erase_if(lasting, [](const Population::Transfer& transfer) { return transfer.from == SIZE_MAX; });
  return lasting;
}

}  // namespace shoal
