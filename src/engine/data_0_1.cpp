// Checks data against a checkpoint of shoal 0.1, which stored a digest of the rows in that version's memory layout.

#include "engine/model_probe.hpp"

#include <algorithm>
#include <bit>
#include <shoal/support/archive.hpp>

namespace shoal {
namespace {

// The rows as 0.1 laid them out. A row had its index, two times, observations, inputs and any previous observations.
// Then came three numbers for each input that was interpolated, and a short unit was padded with its last row under the
// index -1. Of the `spans` inputs that this version interpolates, input k had those numbers if bit k of `had_span` is
// set. The highest bit stands for all later inputs too.
std::vector<double> values_in_0_1(const Rows& rows, std::size_t spans, std::uint64_t had_span) {
  std::vector<double> values;
  for (std::size_t unit = 0; unit < rows.units.size(); ++unit) {
    for (std::size_t r = 0; r < rows.count; ++r) {
      const double* row = rows.row(std::min(r, rows.lengths[unit] - 1), unit).data();
      values.push_back(r < rows.lengths[unit] ? static_cast<double>(r) : -1);
      values.insert(values.end(), row + RowLayout::from, row + rows.layout.spans);
      for (std::size_t k = 0; k < spans; ++k) {
        const double* span = row + rows.layout.spans + k * RowLayout::span_width;
        if ((had_span >> std::min<std::size_t>(k, 63) & 1) != 0) values.insert(values.end(), span, span + 3);
      }
    }
  }
  return values;
}

// 0.1 may have interpolated only some of the inputs that this version does, so each subset is tried, up to a limit.
template <class Matches>
bool any_layout_of_0_1(const BoundModel& model, const Matches& matches) {
  constexpr std::size_t most_layouts = 256;
  const std::size_t spans = std::ranges::count(model.outline().interpolated, true);
  bool found = matches(values_in_0_1(model.rows(), spans, UINT64_MAX));
  for (std::uint64_t subset = 0; !found && subset < most_layouts && std::bit_width(subset + 1) <= spans; ++subset) {
    found = matches(values_in_0_1(model.rows(), spans, subset));
  }
  return found;
}

}  // namespace

bool is_data_digest_of_0_1(const std::string& digest, const BoundModel& model) {
  return any_layout_of_0_1(model, [&](const std::vector<double>& values) {
    return digest == fingerprint_of(values) || digest == fingerprint_of(values, model.rows().units);
  });
}

bool is_rows_digest_of_0_1(const std::string& digest, const BoundModel& model, std::size_t count) {
  return count <= model.rows().count && any_layout_of_0_1(model, [&](const std::vector<double>& values) {
           const std::size_t bytes = values.size() / model.rows().count * count * sizeof(double);
           return digest == checksum_of({reinterpret_cast<const char*>(values.data()), bytes});
         });
}

}  // namespace shoal
