// The tests' models in one program: result_models MODEL COMMAND [OPTIONS]

#include "models.hpp"

int main(int argc, char** argv) {
  using namespace shoal;
  const std::string model = argc > 1 ? argv[1] : "";
  if (model == "Growth") return run_cli<test::Growth>(argc - 1, argv + 1);
  if (model == "Walk") return run_cli<test::Walk>(argc - 1, argv + 1);
  if (model == "Brownian") return run_cli<test::Brownian>(argc - 1, argv + 1);
  if (model == "Mean") return run_cli<test::Mean>(argc - 1, argv + 1);
  return run_cli<test::Named>(argc - 1, argv + 1);
}
