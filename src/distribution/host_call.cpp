// Records calls of plain C++ functions, which exchange their numbers with traced code through an array.

#include <algorithm>
#include <cmath>
#include <shoal/distribution/host_call.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/trace.hpp>

#include "trace/recorder.hpp"

namespace shoal {

// The array holds the arguments, then the results, and last a flag that is 1 if the function returned without throwing.
Vector call_host(HostFunction function, const Vector& arguments, std::size_t results, SourceLine where) {
  Recorder& recorder = Recorder::current("call_host()");
  const std::size_t given = arguments.size();
  std::vector<Real> elements(given + results + 1, NAN);
  std::ranges::copy(arguments, elements.begin());
  const std::uint32_t array = recorder.array(elements);
  std::vector<HostCall>& calls = recorder.tape().calls;
  calls.resize(array + 1);
  calls[array] = [function = std::move(function), given, results](std::span<double> values) -> std::string {
    try {
      function(values.first(given), values.subspan(given, results));
      values.back() = 1;
      return {};
    } catch (const std::exception& error) {
      return error.what();
    } catch (...) {
      return "it is no std::exception";
    }
  };
  recorder.statement({.op = Op::Call, .index = array});

  Vector out(results);
  for (std::size_t k = 0; k < results; ++k) {
    out[k] = checked(elements[given + k], elements.back() == 1, "a C++ function threw an exception", NAN, where);
  }
  return out;
}

// The stream's key and address are four of the particle's own draws, so the simulator is as reproducible as they are.
Vector call_host(HostSimulator simulator, const Vector& arguments, std::size_t results, SourceLine where) {
  constexpr std::size_t words = 4;
  Vector all(words + arguments.size());
  std::generate_n(all.begin(), words, standard_uniform);
  std::ranges::copy(arguments, all.begin() + words);
  const auto function = [simulator = std::move(simulator)](std::span<const double> in, std::span<double> out) {
    const auto word = [&](std::size_t k) { return static_cast<std::uint32_t>(in[k] * 0x1p32); };
    RandomStream random({word(0), word(1)}, {word(2), word(3), 0});
    simulator(in.subspan(words), out, random);
  };
  return call_host(function, all, results, where);
}

}  // namespace shoal
