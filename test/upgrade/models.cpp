// The models of the stored checkpoints. It must compile with every version that made any of them.
//
// `upgrade_models MODEL COMMAND ...` runs one. The variable EDIT names a change to its source, as a user might make
// between two runs. With STOP set, the run is interrupted at its first chance to save.

#include <cstdio>
#include <cstdlib>
#include <shoal/shoal.hpp>

using namespace shoal;

namespace {

// NOLINTNEXTLINE(concurrency-mt-unsafe)
std::string variable(const char* name) { return std::getenv(name) != nullptr ? std::getenv(name) : ""; }

double edited(const char* name, double before, double after) { return variable("EDIT") == name ? after : before; }

struct Level : Model {
  Parameter mean = parameter("mean", 1), noise = parameter("noise", 0.5, Support::positive());
  State x = state("x");
  Observed y = observed("y");
  Derived excess = derived("excess");
  double persistence = option<double>("persistence", 0.7);

  void prior() override {
    draw(mean, Normal(edited("prior", 1, 1.01), 1));
    draw(noise, LogNormal(-0.7, 0.3));
  }
  void initial() override { draw(x, Normal(mean, 1)); }
  void move() override {
    draw(x, Normal(mean + persistence * (x - mean), edited("move", 0.6, 2.5) * edited("move slightly", 1, 1.01)));
  }
  void observe() override { draw(y, Normal(x, noise * edited("observe", 1, 3))); }
  void derive() override { excess = x - mean; }
};

// It has an interpolated covariate, a loop of draws, a counter and a previous observation.
struct Visits : Model {
  Parameter rate = parameter("rate", 3, Support::positive());
  State level = state("level"), visits = counter("visits");
  Observed y = observed("y");
  Input demand = input("demand");

  Visits() { start_at(0); }
  void prior() override { draw(rate, Gamma(9, 3)); }
  void initial() override { draw(level, Normal(0, 0.3)); }
  void move() override {
    level = 0.5 * level + draw(Normal(0, 0.3));
    repeat(2, [&](const Real& half) {
      visits += draw(Poisson(edited("move", 1, 3) * rate * exp(level) * demand.after(half * dt() / 2) * dt() / 2));
    });
  }
  void observe() override { draw(y, Normal(0.3 * visits + 0.1 * previous(y, 0), 1)); }
};

// Its state and its observation are angles.
struct Heading : Model {
  State x = state("x");
  Observed y = observed("y");

  void initial() override { draw(x, VonMises(2.5, 4)); }
  void move() override { draw(x, VonMises(x, 2)); }
  void observe() override { draw(y, VonMises(x, 3)); }
};

struct Mean : Model {
  Parameter mean = parameter("mean"), sd = parameter("sd", 1, Support::positive());
  Observed y = observed("y");

  void prior() override {
    draw(mean, Normal(edited("prior", 0, 0.01), 3));
    draw(sd, LogNormal(0, 1));
  }
  void observe() override { draw(y, Normal(mean, sd * edited("observe", 1, 1.01))); }
};

// Its move and its likelihood are plain C++.
struct Hosted : Model {
  Parameter mean = parameter("mean", 1);
  State x = state("x");
  Observed y = observed("y");

  void prior() override { draw(mean, Normal(1, 1)); }
  void initial() override { x = mean; }
  void move() override {
    const auto simulator = [sd = edited("move", 0.6, 0.61)](std::span<const double> in, std::span<double> out,
                                                            RandomStream& random) {
      out[0] = 0.7 * in[0] + 0.3 * in[1] + sd * random.normal();
    };
    x = call_host(simulator, {x, mean}, 1)[0];
  }
  void observe() override {
    const auto function = [shift = edited("observe", 0, 0.01)](std::span<const double> in, std::span<double> out) {
      out[0] = in[0] + shift;
    };
    draw(y, Normal(call_host(function, {x}, 1)[0], 0.5));
  }
};

// A program's own loop over a Sampler, as in the manual. It prints how far it has come, and an early log Z.
int own_loop(const std::string& path) {
  Sampler sampler({.particles = 64, .columns = {"x"}, .run = {.device = "cpu", .seed = 1}});
  sampler.set_initializer(sampler.add_step([](Particle& p) { p["x"] = draw(Normal(0, 1)); }));
  sampler.add_move(sampler.add_step([](Particle& p) {
    p["x"] = 0.5 * p["x"] + draw(Normal(0, 1));
    p.weigh(-square(p["x"]) / 8);
  }));
  sampler.add_monitor("x", [](Particle& p) { return p["x"]; });
  sampler.initialize();
  int done = 0;
  const auto state = [&](Archive& archive) { archive(done, sampler); };
  Checkpoint checkpoint(path, 60, true);
  checkpoint.identify("code", sampler.fingerprint()).restore(state);
  for (const int last = done + 3; done < last; ++done) sampler.iterate();
  checkpoint.save(state);
  std::printf("%d %zu %.17g\n", done, sampler.iterations().size(), sampler.iterations()[3].log_z);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string model = argc > 2 ? argv[1] : "";
  if (!variable("STOP").empty()) request_stop();
  if (model == "Level") return run_cli<Level>(argc - 1, argv + 1);
  if (model == "Visits") return run_cli<Visits>(argc - 1, argv + 1);
  if (model == "Heading") return run_cli<Heading>(argc - 1, argv + 1);
  if (model == "Mean") return run_cli<Mean>(argc - 1, argv + 1);
  if (model == "Hosted") return run_cli<Hosted>(argc - 1, argv + 1);
  return model == "loop" ? own_loop(argv[2]) : 2;
}
