#pragma once
/// \file
/// Handing part of a model to plain C++, such as an existing simulator or likelihood.

#include <functional>
#include <shoal/distribution/random_stream.hpp>
#include <shoal/trace/vector.hpp>
#include <span>

namespace shoal {

/// From one particle's `arguments`, sets each of `results`.
using HostFunction = std::function<void(std::span<const double> arguments, std::span<double> results)>;

/// The same, with draws of its own.
using HostSimulator =
    std::function<void(std::span<const double> arguments, std::span<double> results, RandomStream& random)>;

/// In traced code, the `results` numbers that `function` gives for each particle's `arguments`.
///
/// It is called as the particles run, on many threads at once, so it must change nothing that they share, and what it
/// refers to must last. If it throws, using a result is an error. The code then runs on the CPU only, and has no
/// derivative.
Vector call_host(HostFunction function, const Vector& arguments, std::size_t results, SourceLine where = {});

/// The same for a simulator. Its results are random, so they have no density.
Vector call_host(HostSimulator simulator, const Vector& arguments, std::size_t results, SourceLine where = {});

}  // namespace shoal
