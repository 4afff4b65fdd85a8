#include "common/compiled.hpp"

#include <cstdlib>
#include <shoal/backend/cpu/backend.hpp>
#include <shoal/trace/control.hpp>

namespace shoal::test {

const std::vector<TestBackend>& backends_for_large_programs() {
  static const std::vector<TestBackend> cpu = {{cpu_backend(Precision::Double)}, {cpu_backend(Precision::Single)}};
  return std::getenv("SHOAL_SLOW_TESTS") != nullptr ? backends() : cpu;
}

Compiled::Compiled(const TestBackend& backend, const std::vector<Code>& pieces, std::size_t arguments,
                   std::size_t results)
    : backend_(backend), arguments_(arguments), results_(results) {
  Trace trace(backend->precision());
  Reals in, out(results);
  for (std::size_t k = 0; k < arguments; ++k) in.push_back(trace.column(k + 1));
  in.push_back(trace.filter_input(0));
  in.push_back(trace.row_input(0));
  for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
    branch(trace.column(0) == static_cast<double>(piece), [&] {
      const Reals found = pieces[piece](in);
      for (std::size_t k = 0; k < found.size(); ++k) out.at(k) = found[k];
    });
  }
  for (std::size_t k = 0; k < results; ++k) trace.output(k, out[k]);
  program_ = backend->compile({.stages = {{trace.finish()}}});
}

Rows Compiled::run(std::size_t piece, std::size_t count, const std::function<Values(std::size_t)>& column) const {
  const auto population = backend_->population({.particles = count, .columns = std::max(arguments_ + 1, results_)});
  population->write(0, Values(count, static_cast<double>(piece)));
  for (std::size_t k = 0; k < arguments_; ++k) population->write(k + 1, column(k));
  population->advance(*program_, {.ticks = {{}},
                                  .row_inputs = 1,
                                  .rows = {row_input},
                                  .filter_inputs = 1,
                                  .filters = {filter_input},
                                  .seed = runs_++,
                                  .streams = {0}});
  Rows results;
  for (std::size_t k = 0; k < results_; ++k) results.push_back(population->read(k));
  return results;
}

Rows Compiled::operator()(std::size_t piece, const Rows& arguments) const {
  const Rows columns = run(piece, arguments.size(), [&](std::size_t k) {
    Values column;
    for (const Values& row : arguments) column.push_back(k < row.size() ? row[k] : 0);
    return column;
  });
  Rows rows(arguments.size());
  for (const Values& column : columns) {
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(column[i]);
  }
  return rows;
}

Rows Compiled::draws(std::size_t piece, const Values& arguments, std::size_t count) const {
  return run(piece, count, [&](std::size_t k) { return Values(count, k < arguments.size() ? arguments[k] : 0); });
}

}  // namespace shoal::test
