#pragma once
/// \file
/// The callbacks through which a long call reports its progress and its warnings, and learns that it should stop.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace shoal {

/// How far one phase of a call has come.
struct Progress {
  std::string_view unit;                ///< What is counted, in the plural: "rows", "iterations".
  std::uint64_t done = 0;               ///< Units finished.
  std::uint64_t total = 0;              ///< Units in all, or 0 when that is not known.
  std::optional<double> temperature{};  ///< The power of the likelihood that a tempering sampler has reached.
};

/// Called on the caller's thread between units of work. It may be empty, and may throw to end the call.
using ProgressCallback = std::function<void(const Progress&)>;

/// Called on the caller's thread with the text of a warning, as soon as the warning arises.
using WarningCallback = std::function<void(const std::string&)>;

/// Called on the caller's thread between units of work. If it returns true, the call saves its checkpoint and throws
/// Interrupted. It may be called very often, so it should do little more than read a flag.
using StopCallback = std::function<bool()>;

}  // namespace shoal
