// The command line of each model that breadth.py times a feature of the language on: bench_features stiff filter ...

#include "models/features.hpp"

#include "named_models.hpp"

int main(int argc, char** argv) {
  using namespace shoal::bench::features;
  using shoal::bench::program_of;
  return shoal::bench::run_named_model({{"stiff", program_of<Stiff>},
                                        {"seasons", program_of<Seasons>},
                                        {"repeats", program_of<Repeats>},
                                        {"groups", program_of<Groups>},
                                        {"correlated", program_of<Correlated>}},
                                       argc, argv);
}
