// A HostFunction is a Sampler with one step, whose particles are the points.

#include "algorithm/fit/host_function.hpp"

#include <shoal/backend/choice.hpp>

namespace shoal::fit {

HostFunction::HostFunction(std::size_t inputs, std::size_t outputs,
                           const std::function<Vector(const Vector&)>& function, std::uint64_t seed, Purpose purpose)
    : inputs_(inputs),
      sampler_({.particles = 1,
                .columns = std::vector<std::string>(std::max(inputs, outputs)),
                .run = {.seed = seed, .backend = host_backend()}}) {
  sampler_.add_step([&](Particle& point) {
    point.set(0, function(point.get(0, inputs)));
    if (inputs > outputs) point.discard(outputs, inputs - outputs);
  });
  sampler_.set_streams({UINT64_MAX - 1 - static_cast<std::uint64_t>(purpose)});
  fingerprint_ = sampler_.fingerprint();
}

void HostFunction::run(std::size_t points, std::span<const double> in, std::uint32_t round) {
  if (points != sampler_.options().particles) {
    const std::vector<std::uint64_t> streams = sampler_.streams();
    sampler_ = sampler_.resized(1, points);
    sampler_.set_streams(streams);
  }
  column_.resize(points);
  for (std::size_t k = 0; k < inputs_; ++k) {
    for (std::size_t i = 0; i < points; ++i) column_[i] = in[i * inputs_ + k];
    sampler_.population().write(k, column_);
  }
  try {
    sampler_.run({.ticks = {{.step = round}}, .record = false});
  } catch (const ParticleError& error) {
    const std::string message = error.what();
    throw Error("in prior()" + message.substr(message.find(':')));
  }
}

void HostFunction::read(std::size_t first, std::size_t count, std::vector<double>& out) const {
  out.resize(column_.size() * count);
  for (std::size_t k = 0; k < count; ++k) {
    const std::vector<double> values = sampler_.population().read(first + k);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < values.size(); ++i) out[i * count + k] = values[i];
  }
}

}  // namespace shoal::fit
