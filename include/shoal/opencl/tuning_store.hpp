#pragma once
/// \file
/// \ingroup opencl
/// The fastest launch sizes that the tuner has found, kept on disk for later runs.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/opencl/device.hpp"

namespace shoal::opencl {

/// One way to launch a kernel.
struct Candidate {
  std::size_t local_size = 0;     ///< Work-items in a group.
  std::size_t work_per_item = 1;  ///< Elements that each work-item handles.

  /// Whether both members are equal.
  bool operator==(const Candidate&) const = default;
};

/// The device, kernel and problem size that a stored result applies to.
struct TuningKey {
  std::string device;  ///< The device's name.
  std::string driver;  ///< Its platform and driver version.
  std::string kernel;  ///< From kernel_identity(), or any text that changes when the kernel does.
  int size_class = 0;  ///< It covers from 2^size_class elements to just under twice as many.

  /// Whether all members are equal.
  bool operator==(const TuningKey&) const = default;
};

/// The key for a kernel that is run over `elements` on a device.
TuningKey tuning_key(const Device& device, std::string_view kernel, std::uint64_t elements);

/// One entry of the store.
struct StoredTuning {
  TuningKey key;   ///< What was tuned.
  Candidate best;  ///< The winner.
};

/// `$SHOAL_CACHE_DIR`, or else `$XDG_CACHE_HOME/shoal`, or else `$HOME/.cache/shoal`; empty if none is set.
std::string cache_folder();

/// A folder with one small file for each key. Any number of threads and processes may use it at once. An entry that
/// is damaged counts as absent, so the store can cost speed but never a run.
class TuningStore {
 public:
  /// The store in cache_folder().
  TuningStore() : folder_(cache_folder()) {}
  /// The folder is made at the first save. With an empty name, nothing is kept.
  explicit TuningStore(std::string folder) : folder_(std::move(folder)) {}

  /// Where it is kept.
  const std::string& folder() const { return folder_; }
  /// The winner for a key, at the cost of opening one file. Check it against the kernel's constraints before use.
  std::optional<Candidate> find(const TuningKey& key) const;
  /// Adds or replaces an entry. Returns false, with the store as it was, if the folder cannot be written.
  [[nodiscard]] bool save(const TuningKey& key, const Candidate& best) const;
  /// Every undamaged entry, sorted by key.
  std::vector<StoredTuning> entries() const;
  /// Removes the store's own files and no others, and returns how many. One that cannot be removed is an Error.
  std::size_t clear() const;

 private:
  std::string folder_;
};

}  // namespace shoal::opencl
