// The kernels of both filters do not grow with the units, and compute what the CPU does.

#if SHOAL_WITH_OPENCL
#include <shoal/backend/opencl/backend.hpp>

#include "many_states/ring.hpp"

using namespace shoal;

namespace {

// A grid in C++ loops, whose edges have fewer neighbours. It has substeps, a sum over all the cells, and a parameter
// and a constant for each cell.
struct Lattice : Model {
  int side = option<int>("side", 10), cells = side * side;
  Parameters level = parameters("level", cells, 0.1);
  States x = states("x", cells);
  Observations y = observations("y", cells);

  Lattice() { start_at(0); }
  void initial() override { draw(x, Normal(0, 1)); }
  void move() override {
    substeps(dt(), 0.5, [&](const Real& h) {
      const Vector before = x;
      const Real average = sum(before) / cells;
      for (int u = 0; u < cells; ++u) {
        Real pull = average + level[u] - 3 * before[u];
        if (u % side > 0) pull += before[u - 1];
        if (u >= side) pull += before[u - side];
        x[u] = before[u] + 0.2 * h * pull + draw(Normal(0, 0.3 + 0.001 * u));
      }
    });
  }
  void observe() override {
    for (int u = 0; u < cells; ++u) draw(y[u], Poisson(exp(x[u])));
  }
};

Lattice lattice_of(int side) { return make_model<Lattice>({{"side", std::to_string(side)}}); }

double localisation_for(FilterMethod method) { return method == FilterMethod::Ensemble ? 2 : 0; }

double source_length(const Model& model, FilterMethod method) {
  const BoundModel bound(model, {}, {}, DataUse::Stream);
  BatchFilter batch(bound,
                    {.particles = 100, .method = method, .moments = true, .localisation = localisation_for(method)},
                    test::on_cpu());
  return static_cast<double>(opencl::generated_source(batch.sampler().plan(), batch.sampler().info().precision).size());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernel_size)

BOOST_AUTO_TEST_CASE(it_does_not_grow_with_the_units) {
  for (const FilterMethod method : {FilterMethod::Block, FilterMethod::Ensemble}) {
    BOOST_TEST_INFO_SCOPE(name_of(method));
    BOOST_TEST(source_length(test::ring_of(1200), method) < 1.1 * source_length(test::ring_of(600), method));
    BOOST_TEST(source_length(lattice_of(38), method) < 1.1 * source_length(lattice_of(20), method));
  }
}

BOOST_AUTO_TEST_CASE(a_rolled_stage_agrees_with_the_cpu_at_every_tick) {
  const Lattice model = lattice_of(20);
  const Data data = test::with_gaps(test::simulated(model, 3), 5);
  for (const FilterMethod method : {FilterMethod::Block, FilterMethod::Ensemble}) {
    BOOST_TEST_INFO_SCOPE(name_of(method));
    const Validation found = validate(model, data,
                                      {.particles = 100,
                                       .method = method,
                                       .localisation = localisation_for(method),
                                       .run = test::on(test::backends().back())});
    for (const Comparison* part : found.parts()) BOOST_TEST(part->failure == "");
    BOOST_TEST(found.move.compared >= 3 * 100);
  }
}

BOOST_AUTO_TEST_SUITE_END()
#endif
