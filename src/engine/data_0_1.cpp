#include "engine/data_0_1.hpp"

#include <algorithm>
#include <shoal/support/archive.hpp>

namespace shoal {
namespace {

// The rows as 0.1 laid them out. A row had its index, two times, observations, inputs and any previous observations.
// Then came three numbers for each input that was interpolated, and a short unit was padded with its last row under the
// index -1.
std::vector<double> values_in_0_1(const Rows& rows, const std::vector<bool>& had_span) {
  std::vector<double> values;
  for (std::size_t unit = 0; unit < rows.units.size(); ++unit) {
    for (std::size_t r = 0; r < rows.count; ++r) {
      const double* row = rows.row(std::min(r, rows.lengths[unit] - 1), unit).data();
      values.push_back(r < rows.lengths[unit] ? static_cast<double>(r) : -1);
      values.insert(values.end(), row + RowLayout::from, row + rows.layout.spans);
      for (std::size_t k = 0; k < had_span.size(); ++k) {
        const double* span = row + rows.layout.spans + k * RowLayout::span_width;
        if (had_span[k]) values.insert(values.end(), span, span + 3);
      }
    }
  }
  return values;
}

// 0.1 may have interpolated only some of the inputs that this version does, so each subset is tried, up to a limit.
template <class Matches>
bool any_layout_of_0_1(const BoundModel& model, const Matches& matches) {
  constexpr std::size_t most_layouts = 256;
  std::vector<bool> had_span(std::ranges::count(model.outline().interpolated, true));
  if (matches(values_in_0_1(model.rows(), std::vector<bool>(had_span.size(), true)))) return true;
  for (std::size_t layout = 0; layout < most_layouts; ++layout) {
    if (std::ranges::count(had_span, false) == 0) break;
    if (matches(values_in_0_1(model.rows(), had_span))) return true;
    const auto carry = std::find(had_span.begin(), had_span.end(), false);
    std::fill(had_span.begin(), carry, false);
    *carry = true;
  }
  return false;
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
