#include "models/ring.hpp"

int main(int argc, char** argv) { return shoal::run_cli<shoal::examples::Ring>(argc, argv); }
