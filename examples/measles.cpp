#include "models/measles.hpp"

int main(int argc, char** argv) { return shoal::run_cli<shoal::examples::Measles>(argc, argv); }
