// Detects damage in a fit that version 0.1 wrote. Such a file has no checksum, so its parts are checked for agreement.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/formats.hpp"
#include "support/recorded_options.hpp"

namespace shoal::io {

bool is_from_version_0_1(const Dataset& result) {
  const std::string* version = text_attribute(result, "inference_library_version");
  return version != nullptr && version->starts_with("0.1.");
}

void check_unsealed_fit(const Dataset& fit, const std::string& path) {
  const auto has = [&](const char* name) { return std::ranges::count(fit.groups(), name, &Dataset::Group::name) > 0; };
  if (text_attribute(fit, "estimated") == nullptr) return;
  // Every kind of fit wrote one of these groups after its draws or its estimate, so a file with none was cut short.
  if (!has("sample_stats") && !has("sequence") && !has("stages") && !has("starts"))
    fail_damaged(path, "it is cut short");
  if (!has("summary") || !has("posterior") || !has("sample_stats")) return;
  const std::vector<std::string>& names = fit.group("summary").dimension("parameter").labels;
  const std::vector<double>& means = fit.group("summary").variable("mean").values;
  for (const Dataset::Variable& draws : fit.group("posterior").variables()) {
    const std::size_t place = std::ranges::find(names, draws.name) - names.begin();
    // A thinned copy also has a different mean, so only a difference together with blank draws counts as damage.
    if (place == names.size() || std::ranges::count(draws.values, 0.0) == 0) continue;
    const double mean =
        std::reduce(draws.values.begin(), draws.values.end()) / static_cast<double>(draws.values.size());
    if (std::abs(mean - means[place]) > 1e-9 * std::abs(mean))
      fail_damaged(path, "its draws do not match their summary");
  }
}

}  // namespace shoal::io
