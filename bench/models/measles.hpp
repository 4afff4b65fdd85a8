#pragma once

#include "../../examples/models/measles.hpp"

namespace shoal::bench {

// The measles model with the likelihood as pomp and the other peers compute it, which has a floor of 1e-18.
struct Measles : examples::Measles {
  void observe() override {
    const Real mean = rho * recovered, scale = sqrt(2 * mean * (1 - rho + psi * psi * mean)) + 1e-18;
    const Real below = select(cases > 0, erfc((mean - cases + 0.5) / scale), 0);
    factor(log(max(erfc((mean - cases - 0.5) / scale) - below, 0) / 2 + 1e-18));
  }
};

}  // namespace shoal::bench
