// The tuner's results on disk: one small text file for each key, with a checksum.

#include "shoal/opencl/tuning_store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <tuple>

#include "opencl/text.hpp"
#include "shoal/support/digest.hpp"
#include "shoal/support/error.hpp"
#include "support/environment.hpp"
#include "support/whole_file.hpp"

namespace shoal::opencl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view extension = ".shoal-tuning";
constexpr std::size_t longest_entry = 4096;

std::string one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

std::string key_lines(const TuningKey& key) {
  return fmt::format("device {}\ndriver {}\nkernel {}\nsize_class {}\n", one_line(key.device), one_line(key.driver),
                     one_line(key.kernel), key.size_class);
}

std::string entry_text(const StoredTuning& entry) {
  const std::string body = fmt::format("{}local_size {}\nwork_per_item {}\n", key_lines(entry.key),
                                       entry.best.local_size, entry.best.work_per_item);
  return fmt::format("{}digest {:016x}\n", body, digest_of(body));
}

std::string path_for(const std::string& folder, const TuningKey& key) {
  return fmt::format("{}/{:016x}{}", folder, digest_of(key_lines(key)), extension);
}

// Reads one stored result, or gives nothing if it is damaged. It is intact if writing it out again gives the same text,
// digest included.
std::optional<StoredTuning> read_entry(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(longest_entry, '\0');
  text.resize(file.read(text.data(), longest_entry).gcount());
  std::vector<std::string> values = split(text, "\n");
  if (values.size() != 7) return std::nullopt;
  for (std::string& value : values) value.erase(0, value.find(' ') + 1);
  const auto number = [&](std::size_t line) { return std::strtoul(values[line].c_str(), nullptr, 10); };
  const StoredTuning entry{{values[0], values[1], values[2], static_cast<int>(number(3))}, {number(4), number(5)}};
  const bool sound = entry_text(entry) == text && entry.best.local_size > 0 && entry.best.work_per_item > 0;
  return sound ? std::optional(entry) : std::nullopt;
}

// The store's files in a folder: its entries, and the temporary files of writers that were killed.
std::vector<std::string> own_files(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(folder, ignored)) {
    const std::string name = file.path().filename();
    if (name.ends_with(extension) || name.starts_with(WholeFile::draft_mark)) paths.push_back(file.path());
  }
  return paths;
}

}  // namespace

TuningKey tuning_key(const Device& device, std::string_view kernel, std::uint64_t elements) {
  return {.device = device.name(),
          .driver = fmt::format("{} {}", device.properties().platform, device.properties().driver_version),
          .kernel = std::string(kernel),
          .size_class = static_cast<int>(std::bit_width(elements | 1)) - 1};
}

std::string cache_folder() {
  if (std::string chosen = environment("SHOAL_CACHE_DIR"); !chosen.empty()) return chosen;
  // The XDG specification says to ignore a relative path.
  if (const std::string xdg = environment("XDG_CACHE_HOME"); xdg.starts_with('/')) return xdg + "/shoal";
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/shoal";
}

std::optional<Candidate> TuningStore::find(const TuningKey& key) const {
  const auto entry = folder_.empty() ? std::nullopt : read_entry(path_for(folder_, key));
  return entry && key_lines(entry->key) == key_lines(key) ? std::optional(entry->best) : std::nullopt;
}

bool TuningStore::save(const TuningKey& key, const Candidate& best) const {
  const std::string text = entry_text({key, best});
  if (folder_.empty() || text.size() > longest_entry) return false;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  try {
    WholeFile file(path_for(folder_, key));
    file.write(text);
    file.commit();
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::vector<StoredTuning> TuningStore::entries() const {
  std::vector<StoredTuning> all;
  for (const std::string& path : own_files(folder_)) {
    const auto entry = read_entry(path);
    if (entry && fs::path(path) == path_for(folder_, entry->key)) all.push_back(*entry);
  }
  std::ranges::sort(all, {}, [](const StoredTuning& entry) {
    return std::tie(entry.key.device, entry.key.driver, entry.key.kernel, entry.key.size_class);
  });
  return all;
}

std::size_t TuningStore::clear() const {
  std::size_t removed = 0;
  for (const std::string& path : own_files(folder_)) {
    std::error_code error;
    if (fs::remove(path, error)) ++removed;
    if (error) throw Error(fmt::format("cannot remove {}: {}", path, error.message()));
  }
  return removed;
}

}  // namespace shoal::opencl
