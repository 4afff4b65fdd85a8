#pragma once
// Lets code that traces a model supply the values of its draws, in place of the distributions' samplers.

#include <functional>
#include <shoal/trace/vector.hpp>

namespace shoal {

struct Support;

// What is known of a draw from a distribution, as opposed to a bare standard_uniform() or standard_normal().
struct DrawSite {
  const Support* support = nullptr;
  SourceLine where = {"", 0};
};

class DrawHook {
 public:
  using Sample = std::function<Vector()>;
  using LogDensity = std::function<Real(const Vector&)>;

  // This thread's hook, or null.
  static DrawHook*& current() {
    thread_local DrawHook* hook = nullptr;
    return hook;
  }

  virtual ~DrawHook() = default;
  // Gives the `size` values of one draw. `log_density` throws a ModelError if the distribution has no density.
  virtual Vector draw(std::size_t size, const Sample& sample, const LogDensity& log_density, const DrawSite& site) = 0;
};

// Draws one number through this thread's hook or, if there is none, by calling `sample()`.
template <class Sample, class LogDensity>
Real hooked_draw(const Sample& sample, const LogDensity& log_density, const DrawSite& site = {}) {
  DrawHook* const hook = DrawHook::current();
  if (hook == nullptr) return sample();
  return hook->draw(
      1, [&] { return Vector{sample()}; }, [&](const Vector& x) { return log_density(x[0]); }, site)[0];
}

}  // namespace shoal
