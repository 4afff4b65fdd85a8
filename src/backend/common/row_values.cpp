#include "backend/common/row_values.hpp"

#include <shoal/support/error.hpp>

namespace shoal {
namespace {

constexpr double most_values_at_once = 1 << 22;
constexpr std::size_t most_bytes_kept = 48 << 20;

std::size_t bytes_in_results(const RowResults& results) { return results.values.size() * sizeof(double); }

std::vector<bool> data_sets_in_use(const Script& script) {
  std::vector<bool> used(script.data_sets.empty() ? 1 : std::size_t{1} + std::ranges::max(script.data_sets));
  for (const std::uint32_t data_set : script.data_sets) used[data_set] = true;
  if (script.data_sets.empty()) used[0] = true;
  return used;
}

// For each of `count` rows, the loop's number of passes, followed by the other inputs that its passes share.
std::vector<double> loop_inputs(const PassTable& table, const Script& script, std::size_t row, std::size_t count) {
  const std::size_t size = table.per_row.results.size();
  std::vector<double> inputs(count * size);
  table.per_row.run(count, script.rows.data() + row * script.row_inputs, script.row_inputs, inputs.data(), size);
  return inputs;
}

// Appends the pass tables of some rows to `results`. Row k's offset is stored at first_start + k * width.
void append_passes(RowResults& results, const PassTable& table, const std::vector<double>& inputs,
                   std::size_t first_start, std::size_t width) {
  constexpr std::size_t passes_at_once = 1024;
  std::vector<double>& values = results.values;
  const std::size_t size = table.per_row.results.size(), stride = table.stride();
  std::size_t done = (values.size() + 3) / 4 * 4, end = done;
  for (std::size_t at = 0, start = first_start; at < inputs.size(); at += size, start += width) {
    const std::size_t high = end / start_radix;
    values[start] = static_cast<double>(high), values[start + 1] = static_cast<double>(end % start_radix);
    const auto passes = static_cast<std::size_t>(inputs[at]);
    results.most_passes = std::max(results.most_passes, passes);
    end += passes * stride;
  }
  values.resize(end);

  std::vector<double> waiting;
  const auto run_waiting = [&] {
    table.per_pass.run(waiting.size() / size, waiting.data(), size, values.data() + done, stride);
    done += waiting.size() / size * stride;
    waiting.clear();
  };
  for (std::size_t at = 0; at < inputs.size(); at += size) {
    for (std::size_t pass = 0; pass < static_cast<std::size_t>(inputs[at]); ++pass) {
      waiting.push_back(static_cast<double>(pass));
      waiting.insert(waiting.end(), inputs.data() + at + 1, inputs.data() + at + size);
      if (waiting.size() == passes_at_once * size) run_waiting();
    }
  }
  run_waiting();
}

// Everything in a script that the row values depend on, as the key of the cache.
CacheKey key_of_rows(const Script& script) {
  std::vector<std::size_t> layout = {script.ticks.size(), script.row_inputs};
  for (const Tick& tick : script.ticks) layout.push_back(tick.stage);
  for (const bool used : data_sets_in_use(script)) layout.push_back(used ? 1 : 0);
  return CacheKey().add_all(layout).add_all(script.rows);
}

}  // namespace

RowValues::RowValues(const std::vector<Graph>& graphs) : graphs_(graphs), recent_(most_bytes_kept, bytes_in_results) {
  for (const Graph& graph : graphs) {
    width = std::max(width, place_of_start(graph, graph.pass_tables.size()));
    has_tables_ |= !graph.pass_tables.empty();
  }
}

// Calls visit(graph, first row, count) for each run of ticks of one stage, in each data set that a filter has.
template <class Visit>
void RowValues::for_runs(const Script& script, const Visit& visit) const {
  const std::vector<bool> used = data_sets_in_use(script);
  const std::size_t ticks = script.ticks.size();
  if (script.rows.size() < used.size() * ticks * script.row_inputs)
    throw InputError("a script needs a row for each tick");
  for (std::size_t first = 0, last = 0; first < ticks; first = last) {
    const std::uint32_t stage = script.ticks[first].stage;
    if (stage >= graphs_.size()) throw InputError("a tick names a stage that the plan lacks");
    const Graph& graph = graphs_[stage];
    const auto fits = [&](const Prologue& prologue) { return prologue.inputs <= script.row_inputs; };
    if (!fits(graph.per_row) || !std::ranges::all_of(graph.pass_tables, fits, &PassTable::per_row)) {
      throw InputError("a stage reads a row input that the script lacks");
    }
    while (last < ticks && script.ticks[last].stage == stage) ++last;
    for (std::size_t data_set = 0; data_set < used.size(); ++data_set) {
      if (used[data_set]) visit(graph, data_set * ticks + first, last - first);
    }
  }
}

RowResults RowValues::computed(const Script& script) const {
  RowResults results = {std::vector<double>(data_sets_in_use(script).size() * script.ticks.size() * width)};
  std::vector<double>& values = results.values;
  for_runs(script, [&](const Graph& graph, std::size_t row, std::size_t count) {
    graph.per_row.run(count, script.rows.data() + row * script.row_inputs, script.row_inputs,
                      values.data() + row * width, width);
    for (std::size_t k = 0; k < graph.pass_tables.size(); ++k) {
      const PassTable& table = graph.pass_tables[k];
      append_passes(results, table, loop_inputs(table, script, row, count), row * width + place_of_start(graph, k),
                    width);
    }
  });
  return results;
}

std::shared_ptr<const RowResults> RowValues::of(const Script& script) const {
  const auto compute = [&] { return std::make_shared<const RowResults>(computed(script)); };
  return has_tables_ ? recent_.get(key_of_rows(script), compute) : compute();
}

std::size_t RowValues::ticks_at_once(const Script& script) const {
  if (!has_tables_) return script.ticks.size();
  std::vector<double> sizes(script.ticks.size());
  for_runs(script, [&](const Graph& graph, std::size_t row, std::size_t count) {
    for (const PassTable& table : graph.pass_tables) {
      const std::vector<double> inputs = loop_inputs(table, script, row, count);
      for (std::size_t k = 0; k < count; ++k) {
        sizes[row % sizes.size() + k] += inputs[k * table.per_row.results.size()] * static_cast<double>(table.stride());
      }
    }
  });
  const double largest = std::max(std::ranges::max(sizes), 1.0);
  return std::clamp<std::size_t>(static_cast<std::size_t>(most_values_at_once / largest), 1, sizes.size());
}

}  // namespace shoal
