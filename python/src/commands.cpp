// Python as a front end of the commands: their tables of options, and running one without the interpreter's lock.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <shoal/algorithm/filter/filter.hpp>

#include "cli/progress_line.hpp"
#include "command/command.hpp"
#include "parts.hpp"
#include "python_model.hpp"
#include "support/prompt_stop.hpp"

namespace shoal::python {
namespace {

namespace nb = nanobind;
using command::Command;
using command::Summary;

// Passes a run's progress and warnings to Python. An exception there, such as Ctrl-C's, is kept until the run has
// stopped of its own accord, so that it saves its checkpoint first.
class Listener {
 public:
  explicit Listener(nb::handle console)
      : console_(console),
        line_([this](const std::string& text) { tell("write", text); }, nb::cast<bool>(console.attr("redraws"))) {}

  command::FrontEnd front_end(nb::handle model, std::string& shown) {
    return {.construct = [model] { return construct_model(model); },
            .progress = [this](const Progress& progress) { line_.show(progress); },
            .should_stop = [this] { return should_stop(); },
            .warn =
                [this](const std::string& warning) {
                  line_.clear();
                  tell("warn", warning);
                },
            .show = [&shown](const Summary&, const std::string& text, const std::string&) { shown = text; },
            .show_profile = [this](const std::string& text) { tell("write", text); }};
  }

  void run_unlocked(const std::function<void()>& work) {
    try {
      const nb::gil_scoped_release unlock;
      PromptStop::run([this] { return should_stop(); }, work);
    } catch (const Interrupted& stopped) {
      if (!raised_) throw;
      raised_->value().attr("add_note")(stopped.what());
    }
    line_.clear();
    if (raised_) throw std::move(*raised_);
  }

 private:
  void in_python(const std::function<void()>& work) {
    const nb::gil_scoped_acquire lock;
    try {
      work();
    } catch (nb::python_error& error) {
      if (!raised_) raised_.emplace(std::move(error));
    }
  }
  void tell(const char* method, const std::string& text) {
    in_python([&] { console_.attr(method)(nb::bytes(text.data(), text.size())); });
  }

  // Taking the lock may mean waiting for another thread, so it is done only now and then.
  bool should_stop() {
    constexpr double interval = 0.05;
    if (clock_.seconds() >= next_look_) {
      in_python([] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
      });
      next_look_ = clock_.seconds() + interval;
    }
    return raised_.has_value();
  }

  nb::handle console_;
  std::optional<nb::python_error> raised_;
  Stopwatch clock_;
  double next_look_ = 0;
  cli::ProgressLine line_;
};

std::string run(Command& command, nb::handle model, nb::handle console) {
  Listener listener(console);
  std::string shown;
  listener.run_unlocked([&] {
    command.read_options();
    command.run(listener.front_end(model, shown));
  });
  return shown;
}

template <class... Types>
bool is_one_of(const Option& option) {
  return (std::holds_alternative<Types*>(option.member) || ...);
}

// The Python type of an option's value, from the type of its member.
const char* type_of(const Option& option) {
  if (is_one_of<bool>(option)) return "bool";
  if (is_one_of<std::size_t, std::optional<std::size_t>>(option)) return "int";
  if (is_one_of<double, std::optional<double>>(option)) return "float";
  if (is_one_of<std::vector<double>>(option)) return "numbers";
  if (is_one_of<std::vector<Option::Texts>>(option)) return "lists";
  return option.repeatable() ? "repeated" : "str";
}

nb::list options_of(Command& command) {
  nb::list list;
  for (const Option& option : command.table) {
    const auto* custom = std::get_if<Option::Custom>(&option.member);
    nb::dict entry;
    entry["name"] = option.name;
    entry["type"] = type_of(option);
    entry["placeholder"] = option.placeholder;
    entry["help"] = option.help;
    entry["default"] = option.text();
    entry["choices"] = custom != nullptr ? custom->choices : Option::Texts();
    entry["takes_table"] = std::ranges::any_of(
        std::array{&command.data_source, &command.inputs_source, &command.future_source, &command.from_source},
        [&](const Command::Source* source) { return option.address() == &source->path; });
    list.append(entry);
  }
  return list;
}

struct SummaryValue {
  nb::object operator()(const Summary::Grid& grid) const {
    nb::dict rows;
    for (const auto& [name, values] : grid.rows) {
      nb::dict row;
      for (std::size_t i = 0; i < values.size(); ++i) row[grid.columns[i].c_str()] = values[i];
      rows[name.c_str()] = row;
    }
    return rows;
  }
  template <class Value>
  nb::object operator()(const std::vector<std::pair<std::string, Value>>& pairs) const {
    nb::dict named;
    for (const auto& [name, value] : pairs) named[name.c_str()] = value;
    return named;
  }
  nb::object operator()(const auto& value) const { return nb::cast(value); }
};

nb::dict summary_of(const Command& command) {
  nb::dict entries;
  for (const Summary::Entry& entry : command.summary.entries) {
    entries[entry.key.c_str()] = std::visit(SummaryValue(), entry.value);
  }
  return entries;
}

// Reads filter's options as its command does, and makes an OnlineFilter from them.
struct OnlineCommand : Command {
  FilterOptions options;
  Data example;  // A table whose times are of the kind to come, which decides whether `start` is a date.
  std::optional<OnlineFilter> online;

  OnlineCommand() : Command("OnlineFilter", "Filter rows as they arrive", {}) { add_algorithm(options); }

  void execute() override {
    options.data = data_options(example);
    online.emplace(model(), options);
  }
};

void bind_online_filter(nb::module_& module) {
  nb::class_<OnlineCommand, Command>(module, "OnlineCommand")
      .def(nb::init<>())
      .def_rw("example", &OnlineCommand::example)
      .def("filter", [](const OnlineCommand& command) { return command.online.value(); })
      .def("renamed", [](OnlineCommand& command, Data rows) {
        command.apply_columns(rows, true);
        return rows;
      });

  nb::class_<OnlineFilter>(module, "OnlineFilter")
      .def("update",
           [](OnlineFilter& online, const Data& rows, nb::handle console) {
             FilterResult result;
             Listener(console).run_unlocked([&] { result = online.update(rows); });
             return std::pair(result.dataset(), result.warnings);
           })
      .def("fork", &OnlineFilter::fork)
      .def("set", &OnlineFilter::set)
      .def("undo_update", &OnlineFilter::undo_update)
      .def("restart", &OnlineFilter::restart)
      .def("dataset", &OnlineFilter::dataset)
      .def("set_weights", &OnlineFilter::set_weights)
      .def("set_particles", [](OnlineFilter& online, const std::string& state, const std::vector<double>& values,
                               std::size_t replicate) { online.set_particles(state, values, replicate); })
      .def("covariance",
           [](const OnlineFilter& online) {
             const StateCovariance found = online.covariance();
             return nb::make_tuple(found.names, found.means, found.matrix);
           })
      .def("log_likelihood", &OnlineFilter::log_likelihood)
      .def("rows", &OnlineFilter::rows)
      .def("particles", [](const OnlineFilter& online, const std::string& name,
                           std::size_t replicate) { return online.particles(name, replicate); })
      .def("weights", &OnlineFilter::weights)
      .def("save",
           [](OnlineFilter& online) {
             Archive archive;
             online.serialize(archive);
             return nb::bytes(archive.bytes().data(), archive.bytes().size());
           })
      .def("restore", [](OnlineFilter& online, const nb::bytes& saved) {
        Archive archive(std::string(saved.c_str(), saved.size()));
        online.serialize(archive);
      });
}

}  // namespace

void bind_commands(nb::module_& module) {
  nb::class_<Command>(module, "Command", "The options and the result of one run.")
      .def_prop_ro("name", [](const Command& command) { return command.name; })
      .def_ro("description", &Command::description)
      .def("options", options_of)
      .def("set", &Command::set)
      .def("set_table", &Command::set_table)
      .def("set_fit", &Command::set_fit)
      .def("run", run)
      .def("summary", summary_of)
      .def("dataset", [](Command& command) { return command.dataset(); });

  nb::dict makers;
#define SHOAL_COMMAND(name) \
  makers[#name] = nb::cpp_function([] { return command::name##_command().release(); }, nb::rv_policy::take_ownership);
#include "command/command_list.inl"  // NOLINT(readability-duplicate-include)
#undef SHOAL_COMMAND
  module.attr("commands") = makers;
  bind_online_filter(module);
}

}  // namespace shoal::python
