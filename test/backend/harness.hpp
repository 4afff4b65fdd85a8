#pragma once
// Short ways to write the plans and scripts of the backends' tests.

#include <boost/test/unit_test.hpp>
#include <functional>
#include <map>
#include <numeric>

#include "common/backends.hpp"

namespace shoal::test {

using Values = std::vector<double>;

inline Stage traced_stage(Precision precision, const std::function<void(Trace&)>& code,
                          std::vector<std::size_t> monitored = {}) {
  Trace trace(precision);
  code(trace);
  return {trace.finish(), std::move(monitored)};
}

/// A plan's program, compiled once for each backend.
template <Plan (*make_plan)(Precision)>
const CompiledPlan& program_for(const TestBackend& backend) {
  static std::map<std::shared_ptr<const Backend>, std::shared_ptr<const CompiledPlan>> programs;
  auto& program = programs[backend];
  if (!program) program = backend->compile(make_plan(backend->precision()));
  return *program;
}

/// Filter k has stream k.
inline Script script_of(std::vector<Tick> ticks, std::size_t filters = 1) {
  Script script = {.ticks = std::move(ticks), .seed = 0x1234567890, .streams = std::vector<std::uint64_t>(filters)};
  std::iota(script.streams.begin(), script.streams.end(), 0);
  return script;
}

inline Values tabulate(std::size_t count, const std::function<double(std::size_t)>& value) {
  Values values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = value(i);
  return values;
}

}  // namespace shoal::test
