#pragma once
/// \file
/// \ingroup models
/// Making a model into a program.

#include <functional>
#include <memory>
#include <shoal/model/model.hpp>

namespace shoal {

/// Runs the command that the arguments name, on the model that `construct` makes, and gives the exit status: 0 for
/// success, 1 for a failed run, and 2 for bad usage or input. Under `mpirun`, or inside Communicator::run(), the ranks
/// share the command.
int run_cli(int argc, const char* const* argv, const std::function<std::unique_ptr<Model>()>& construct);

/// The whole of a model's program: `int main(int argc, char** argv) { return run_cli<LocalLevel>(argc, argv); }`
template <std::derived_from<Model> M>
int run_cli(int argc, const char* const* argv) {
  return run_cli(argc, argv, [] { return std::unique_ptr<Model>(new M); });
}

}  // namespace shoal
