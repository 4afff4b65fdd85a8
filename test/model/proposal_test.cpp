// A proposal must cover what the model can give and the row allows.

#include "model/scripted.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

struct Windowed : Model {
  double window = option<double>("window", 1), first_window = option<double>("first_window", 50);
  bool rounded = option<bool>("rounded", false);
  State x = state("x");
  Observed y = observed("y");

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(x, 1)); }
  void observe() override { rounded ? draw(y, Uniform(x - 1, x + 1)) : draw(y, Normal(x, 1)); }
  void propose() override { draw(x, Uniform(y - window, y + window)); }
  void propose_initial() override { draw(x, Uniform(-first_window, first_window)); }
};

}  // namespace

BOOST_AUTO_TEST_CASE(a_proposal_that_leaves_out_likely_states_is_refused) {
  const auto run = [](const ModelOptions& options) {
    return filter(make_model<Windowed>(options), {{"y", {0.5, NAN, 1, -0.5}}}, {.particles = 1000, .run = on_cpu()});
  };
  check_error<ModelError>([&] { run({}); }, {"at time 3", "propose() cannot give", "method = bootstrap"});
  check_error<ModelError>([&] { run({{"window", "8"}, {"first_window", "1"}}); }, {"at time 1", "propose_initial()"});
  BOOST_CHECK_NO_THROW(run({{"window", "8"}}));
  BOOST_CHECK_NO_THROW(run({{"rounded", "true"}}));
}
