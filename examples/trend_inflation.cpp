#include "models/trend_inflation.hpp"

int main(int argc, char** argv) { return shoal::run_cli<shoal::examples::TrendInflation>(argc, argv); }
