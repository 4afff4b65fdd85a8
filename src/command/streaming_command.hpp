#pragma once
// A command that can also read its rows from standard input, and answer each as it arrives.

#include "command/command.hpp"

namespace shoal::command {

class StreamingCommand : public Command {
 public:
  StreamingCommand(std::string command, const std::string& what_it_does, std::vector<Capability> model_needs)
      : Command(std::move(command), what_it_does + "; " + option_name("data", "-") + " answers each row as it arrives",
                std::move(model_needs)) {}

 protected:
  // What is shown for one row.
  struct Answer {
    double time;
    bool dates;
    std::vector<std::pair<std::string, double>> values;
    RunInfo run;
    std::vector<std::string> warnings;
  };

  bool has_stream() const { return data_source.path == "-"; }
  // Answers every row of standard input, saving after each. It fills in the algorithm's options at the first row.
  void answer_stream(DataOptions& data, RunOptions& run);

  // Sets up the algorithm, tells the checkpoint what identifies it, and gives the model as the algorithm reads it.
  virtual const BoundModel& open_stream(Checkpoint& checkpoint, const Data& first_row) = 0;
  virtual Answer take_row(const Data& row) = 0;
  virtual std::size_t rows_taken() const = 0;
  virtual void transfer_stream(Archive& archive) = 0;

 private:
  void show_answer(const Answer& answer, bool first);
};

}  // namespace shoal::command
