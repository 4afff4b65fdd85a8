// The command line of each model of posteriordb: bench_posteriordb kidiq sample --data kidiq.csv

#include "models/posteriordb.hpp"

#include "named_models.hpp"

int main(int argc, char** argv) {
  using namespace shoal::bench::posteriordb;
  using shoal::bench::program_of;
  return shoal::bench::run_named_model({{"schools", program_of<Schools>},
                                        {"centred", program_of<CentredSchools>},
                                        {"ark", program_of<Autoregression>},
                                        {"garch", program_of<Garch>},
                                        {"kidiq", program_of<Kidiq>},
                                        {"gp", program_of<PoissonProcess>},
                                        {"mix", program_of<TwoNormals>},
                                        {"hmm", program_of<HiddenMarkov>},
                                        {"lv", program_of<LotkaVolterra>},
                                        {"onecomp", program_of<OneCompartment>},
                                        {"diamonds", program_of<Diamonds>},
                                        {"radon", program_of<Radon>}},
                                       argc, argv);
}
