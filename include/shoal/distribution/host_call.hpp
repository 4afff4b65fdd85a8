#pragma once
/// \file
/// \ingroup distributions
/// Handing part of a model to plain C++, such as an existing simulator or likelihood.

#include <functional>
#include <shoal/distribution/random_stream.hpp>
#include <shoal/trace/vector.hpp>
#include <span>

namespace shoal {

/// A C++ function that sets each of `results` from one particle's `arguments`.
using HostFunction = std::function<void(std::span<const double> arguments, std::span<double> results)>;

/// A HostFunction that also takes the particle's random numbers.
using HostSimulator =
    std::function<void(std::span<const double> arguments, std::span<double> results, RandomStream& random)>;

/// Calls `function` for each particle from traced code, and gives the `results` numbers that it sets.
///
/// It is called as the particles run, on many threads at once. So it must change nothing that the threads share, and
/// whatever it refers to must outlive the run. If it throws, using a result is an error. Code that calls it runs only
/// on the CPU, and cannot be differentiated.
Vector call_host(HostFunction function, const Vector& arguments, std::size_t results, SourceLine where = {});

/// Calls a simulator for each particle, under the same rules. Its results are random, so they have no density.
Vector call_host(HostSimulator simulator, const Vector& arguments, std::size_t results, SourceLine where = {});

}  // namespace shoal
