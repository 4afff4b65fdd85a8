#pragma once
// Traced code run by the plain interpreter, for tests that need no backend.

#include <functional>
#include <shoal/support/error.hpp>
#include <shoal/trace/trace.hpp>

#include "compiler/interpreter.hpp"

namespace shoal::test {

/// Code from a particle's columns to its new ones.
using Code = std::function<std::vector<Real>(const std::vector<Real>&)>;

inline std::shared_ptr<const Tape> trace_code(const Code& code, std::size_t columns, Precision precision) {
  Trace trace(precision);
  std::vector<Real> in;
  for (std::size_t k = 0; k < columns; ++k) in.push_back(trace.column(k));
  const std::vector<Real> out = code(in);
  for (std::size_t k = 0; k < out.size(); ++k) trace.output(k, out[k]);
  return trace.finish();
}

/// What `code` gives one particle. A fault is thrown as an Error with its message.
inline std::vector<double> interpreted(const Code& code, const std::vector<double>& columns,
                                       Precision precision = Precision::Double) {
  const auto tape = trace_code(code, columns.size(), precision);
  const ParticleOutputs out = interpret(compile(*tape), {.columns = columns});
  if (out.fault) throw Error(tape->messages[out.fault->message].text);
  std::vector<double> values;
  for (const auto& [column, value] : out.columns) values.push_back(value);
  return values;
}

}  // namespace shoal::test
