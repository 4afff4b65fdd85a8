#include "models/coupled_measles.hpp"

int main(int argc, char** argv) { return shoal::run_cli<shoal::examples::CoupledMeasles>(argc, argv); }
