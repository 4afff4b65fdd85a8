#pragma once
/// \file
/// \ingroup support
/// A place in the user's source, for error messages.

#include <string>

namespace shoal {

/// As a default argument `SourceLine where = {}`, the caller's file and line. (Clang 14 lacks std::source_location.)
struct SourceLine {
  /// Takes the place of the expression that constructs it.
  SourceLine(const char* file = __builtin_FILE(), int line = __builtin_LINE()) : file(file), line(line) {}

  /// "model.cpp:12", without the folder; empty for line 0, which stands for no place.
  std::string text() const;

  const char* file;  ///< The path as the compiler saw it.
  int line;          ///< Counted from 1.
};

}  // namespace shoal
