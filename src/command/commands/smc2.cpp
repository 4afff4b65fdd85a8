#include <shoal/algorithm/smc2/smc2.hpp>

#include "command/streaming_command.hpp"

namespace shoal::command {
namespace {

struct Smc2Command : StreamingCommand {
  Smc2Options options;
  Smc2Result result;
  std::optional<OnlineSmc2> online;

  Smc2Command()
      : StreamingCommand("smc2", "Find the posterior and the evidence after each row by SMC^2",
                         {States, Likelihood, PriorDensity, StartingValues}) {
    add_algorithm(options);
  }

  void execute() override {
    if (has_stream()) return answer_stream(options.data, options.run);
    prepare(options);
    result = smc2(model(), data(), options);
    summary.add("log_evidence", result.log_evidence).add("standard_error", result.standard_error);
    summary.add(result.estimation).add("rows", result.times.size()).add("draws", options.draws);
    summary.add("method", name_of(result.method))
        .add("particles", result.particles)
        .add("rejuvenations", result.rejuvenations);
    summary.add("posterior", grid_of(result.summary));
    finish_with(result);
  }

  const BoundModel& open_stream(Checkpoint& checkpoint, const Data& first_row) override {
    online.emplace(model(), options).identify(checkpoint, first_row);
    return online->model();
  }

  Answer take_row(const Data& row) override {
    const Smc2Result update = online->update(row);
    Answer answer = {update.times[0],
                     update.dates,
                     {{"log_evidence", update.log_evidence}, {"standard_error", update.standard_error}},
                     update.run,
                     update.warnings};
    const Dataset all = update.dataset();
    for (const Dataset::Variable& variable : all.group("sequence").variables()) {
      if (variable.name != "log_evidence" && variable.name != "acceptance")
        answer.values.emplace_back(variable.name, variable.values[0]);
    }
    return answer;
  }

  std::size_t rows_taken() const override { return online->rows(); }
  void transfer_stream(Archive& archive) override { archive(*online); }
};

}  // namespace

std::unique_ptr<Command> smc2_command() { return std::make_unique<Smc2Command>(); }

}  // namespace shoal::command
