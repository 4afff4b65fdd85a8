#include "trace/work_array.hpp"

#include <fmt/core.h>

#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>

#include "trace/derivative_scope.hpp"

namespace shoal {

WorkArray::WorkArray(std::size_t size)
    : size_(size), name_(std::make_shared<const std::vector<Real>>(1)), derivative_(DerivativeScope::start()) {
  if (static_cast<double>(size) <= max_repeats) return;
  throw ModelError(
      fmt::format("a matrix operation needs {} numbers for each particle, past the limit of {}", size, max_repeats));
}

WorkArray::WorkArray(const Vector& values) : WorkArray(values.size()) {
  for (std::size_t i = 0; i < size_; ++i) set(static_cast<double>(i), values[i]);
}

std::uint32_t WorkArray::index() const {
  if (derivative_ == DerivativeScope::start()) return Recorder::active()->array(*name_);
  throw ModelError("a differentiated function reads a large matrix that was computed outside it: compute it inside");
}

Real WorkArray::operator[](const Real& position) const {
  return Recorder::current("a matrix operation").load(index(), position, static_cast<double>(size_));
}

void WorkArray::set(const Real& position, const Real& value) const {
  Recorder::current("a matrix operation").store(index(), position, value, static_cast<double>(size_));
}

Vector WorkArray::values() const {
  Vector all(size_);
  for (std::size_t i = 0; i < size_; ++i) all[i] = (*this)[static_cast<double>(i)];
  return all;
}

void for_each_index(const Real& count, const std::function<void(const Real&)>& body) {
  Recorder& recorder = Recorder::current("a matrix operation");
  if (recorder.is_only_compared()) return;
  const auto record = [&](const Real& pass) {
    body(pass);
    return none;
  };
  recorder.record_region({.op = Op::BeginCounted, .in = {recorder.read(count), none, none}}, record, {"", 0});
}

}  // namespace shoal
