// The text that precedes a user's own kernel. DevicePopulation::run_kernel() launches such a kernel.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "backend/opencl/population.hpp"
#include "backend/opencl/source.hpp"
#include "embedded/shoal_backend_opencl.inc"

namespace shoal::opencl {
namespace {

// `cov[0,1]` gives cov_0_1.
std::string identifier(std::string name) {
  if (name.ends_with(']')) name.pop_back();
  const auto allowed = [](char c) { return (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z'); };
  std::ranges::replace_if(name, std::not_fn(allowed), '_');
  return name;
}

// Whether `name` would clash with one of OpenCL C's own functions, such as get_global_id.
bool is_reserved(const std::string& name) {
  static const std::set<std::string> taken = {"work_dim",   "global_size", "global_id", "local_size",   "local_id",
                                              "num_groups", "group_id",    "fence",     "global_offset"};
  return taken.contains(name);
}

}  // namespace

std::string particle_header(const std::vector<std::string>& columns) {
  std::string text = fmt::format("#define COLUMNS {}\n{}\n", columns.size(), embedded::particle);
  std::set<std::string> used;
  for (std::size_t first = 0, size = 1; first < columns.size(); first += size) {
    const bool array = columns[first].ends_with("[0]");
    const std::string base = columns[first].substr(0, columns[first].size() - (array ? 3 : 0));
    for (size = 1; array && first + size < columns.size(); ++size) {
      if (columns[first + size] != fmt::format("{}[{}]", base, size)) break;
    }
    std::string name = identifier(base);
    while (is_reserved(name) || !used.insert(name).second) name += '_';
    text += fmt::format(
        "INLINE real get_{0}(const Particle* p{1}) {{ return *column_at(p, {2}{3}); }}\n"
        "INLINE void set_{0}(const Particle* p{1}, real x) {{ *column_at(p, {2}{3}) = x; }}\n",
        name, array ? ", uint i" : "", first, array ? " + i" : "");
  }
  return text;
}

void DevicePopulation::run_kernel(const KernelCode& code, std::uint32_t site, const Script& script) {
  std::vector<std::array<std::uint32_t, 4>> keys;
  for (std::size_t filter = 0; filter < shape.filters; ++filter) {
    const PhiloxKey key = stream_key(script.seed, script.streams[filter]);
    keys.push_back({key[0], key[1], tallies_[filter].collapsed_at ? 0U : 1U});
  }
  DeviceRows inputs;
  if (!script.filters.empty()) {
    inputs = DeviceRows(queue.device(), precision, 1, script.filters.size());
    inputs.write_at(queue, 0, script.filters);
  }
  const auto narrowed = [](std::size_t count) { return static_cast<std::uint32_t>(count); };
  const Tick& tick = script.ticks[0];

  Kernel kernel(built(queue.device(), numbers_source(queue.device(), precision) + code.source), code.name, queue);
  kernel.set("even_columns", columns_[side_][0].buffer)
      .set("odd_columns", columns_[side_][1].buffer)
      .set("filter_keys", ByteBuffer(queue.upload(keys)))
      .set("filter_inputs", inputs.buffer)
      .set("batch_shape", std::array{narrowed(shape.particles), narrowed(padded(shape.particles)),
                                     narrowed(shape.filters), narrowed(script.filter_inputs)})
      .set("tick_address", std::array{tick.step, site_word(tick.substream, site)})
      .set("iteration", RealValue{script.rows.empty() ? NAN : script.rows[0], precision})
      .over_items(shape.filters * padded(shape.particles), code.local_size);
  if (code.set_arguments) code.set_arguments(kernel);
  kernel();
}

}  // namespace shoal::opencl
