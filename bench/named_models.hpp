#pragma once
// A program of several models, whose first argument names one.

#include <cstdio>
#include <map>
#include <shoal/shoal.hpp>
#include <string>

namespace shoal::bench {

template <class M>
int program_of(int argc, char** argv) {
  return run_cli<M>(argc, argv);
}

inline int run_named_model(const std::map<std::string, int (*)(int, char**)>& models, int argc, char** argv) {
  if (argc > 1 && models.contains(argv[1])) return models.at(argv[1])(argc - 1, argv + 1);
  std::fprintf(stderr, "usage: %s MODEL COMMAND [OPTIONS], where MODEL is one of:", argv[0]);
  for (const auto& [name, program] : models) std::fprintf(stderr, " %s", name.c_str());
  std::fputc('\n', stderr);
  return 2;
}

}  // namespace shoal::bench
