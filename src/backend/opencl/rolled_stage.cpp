#include "backend/opencl/rolled_stage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <unordered_set>

#include "compiler/passes.hpp"
#include "trace/many_states_mark.hpp"

namespace shoal::opencl {
namespace {

// A stage of many states is rolled if it has more operations than this, and so is a branch or loop in it. Such a stage
// moves one particle at a time: see longest_run() in geometry.cpp.
constexpr std::size_t longest_unrolled_states = 1500;
// Any other stage is rolled only if it has more than this. In full it runs faster, but takes a minute or so to compile.
constexpr std::size_t longest_unrolled_stage = 40'000;
constexpr std::size_t longest_passage = 64;  // A passage ends after this many nodes, even with no statement among them.
constexpr std::size_t least_shortening = 5;  // Rolling must divide the length of the text by this.

// The passages of one text.
struct Form {
  const Passage* first;
  std::vector<bool> differs;  // For each of their numbers, whether it differs among them, and so is in the table.
};

class Roller {
 public:
  Roller(const Graph& graph, const PassagePrinter& print) : graph_(graph), print_(print) {
    add_body(graph.regions[0], 0);
    hand_on_values();
  }

  std::optional<std::string> print(std::vector<double>& tables) {
    std::vector<double> table;
    std::string text = fmt::format("  real handed_on[{}];\n  int laps;\n", std::max<std::size_t>(places_, 1));
    std::size_t first = 0, whole_length = 0;
    for (const Passage& passage : passages_) whole_length += passage.text.size();
    boundaries_.emplace_back(passages_.size(), "");
    for (const auto& [last, boundary] : boundaries_) {
      text += print_loop(std::span(passages_).subspan(first, last - first), tables.size(), table) + boundary;
      first = last;
    }
    if (text.size() * least_shortening > whole_length) return std::nullopt;
    tables.insert(tables.end(), table.begin(), table.end());
    return text;
  }

 private:
  struct Life {
    std::size_t first = 0, last = 0;  // The first and last passages that set or read a value.
    bool handed_on = false;
    std::size_t place = 0;  // Its index in the array `handed_on`.
  };

  bool is_long_region(Id id) const {
    if (graph_[id].op != Op::Region || graph_.regions[graph_[id].index].kind == Region::Kind::Until) return false;
    std::size_t length = 0;
    for_nodes(graph_, graph_[id].index, [&](Id) { ++length; });
    return length > longest_unrolled_states;
  }

  void add_extra(const ExtraStatement& statement) { passages_.push_back(print_({}, statement)); }

  void add_copy(Id to, Id from) {
    add_extra([&](Expressions& values) {
      const std::string value = values.real(from, 0);
      return fmt::format("{} = {};", values.declare(to, 0), value);
    });
  }

  // A passage ends at each statement, and at each new value of a variable that the region changes. So the same work is
  // cut alike wherever it lies.
  void add_body(const Region& region, std::size_t depth) {
    std::unordered_set<Id> new_values;
    for (const Carried& variable : region.carried) new_values.insert(variable.next);
    std::vector<Id> open;
    const auto end_passage = [&] {
      if (!open.empty()) passages_.push_back(print_(open, {}));
      open.clear();
    };
    for (const Id id : region.body) {
      const Node& node = graph_[id];
      if (is_given(node.op)) continue;  // Each passage reads such a value for itself.
      if (node.op == Op::Weigh) {
        end_passage();
        add_extra([&](Expressions& values) { return fmt::format("log_factor = {};", values.real(node.in[0], 0)); });
      } else if (is_long_region(id)) {
        end_passage();
        add_region(graph_.regions[node.index], depth);
      } else {
        open.push_back(id);
        if (is_statement(node.op) || new_values.contains(id) || open.size() == longest_passage) end_passage();
      }
    }
    end_passage();
  }

  // A branch is printed as a loop of one pass or none. As in a stage that is not rolled, each variable that the region
  // changes is held in its result.
  void add_region(const Region& region, std::size_t depth) {
    const bool loops = region.kind == Region::Kind::Counted;
    for (const Carried& variable : region.carried) add_copy(variable.result, variable.initial);
    add_extra([&](Expressions& values) {
      return fmt::format("laps = {};", loops ? values.whole(region.control, 0) : values.condition(region.control, 0));
    });
    const std::size_t first = passages_.size();
    boundaries_.emplace_back(
        first, fmt::format("  for (int lap{0} = 0, end{0} = laps; lap{0} < end{0}; ++lap{0}) {{\n", depth));
    if (loops)
      add_extra([&](Expressions& values) { return fmt::format("{} = lap{};", values.declare(region.pass, 0), depth); });
    for (const Carried& variable : region.carried) {
      if (variable.inside != none) add_copy(variable.inside, variable.result);
    }
    add_body(region, depth + 1);
    for (const Carried& variable : region.carried) add_copy(variable.result, variable.next);
    boundaries_.emplace_back(passages_.size(), "  }\n");
    if (loops) loops_.emplace_back(first, passages_.size() - 1);
  }

  // A value that enters or leaves a loop lives throughout the loop.
  std::vector<Life> find_lives() const {
    std::vector<Life> lives(graph_.nodes.size(), {.first = SIZE_MAX});
    for (std::size_t k = 0; k < passages_.size(); ++k) {
      for (const auto& [id, name] : passages_[k].values)
        lives[id].first = std::min(lives[id].first, k), lives[id].last = k;
      for (const auto& [id, declaration] : passages_[k].inputs) lives[id].last = k, lives[id].handed_on = true;
    }
    for (const auto& [first, last] : loops_) {
      for (Life& life : lives) {
        if (life.first < first && life.last >= first) life.last = std::max(life.last, last);
      }
    }
    return lives;
  }

  // Makes the passages hand their values on through the array `handed_on`, whose places are used again once they are
  // free.
  void hand_on_values() {
    std::vector<Life> lives = find_lives();
    std::vector<std::vector<std::size_t>> freed_after(passages_.size());
    std::vector<std::size_t> free;
    for (std::size_t k = 0; k < passages_.size(); ++k) {
      Passage& passage = passages_[k];
      const auto element = [&](Id id) {
        passage.numbers.push_back(static_cast<double>(lives[id].place));
        return fmt::format("handed_on[(int){}]", Expressions::placeholder(passage.numbers.size() - 1));
      };
      std::string loads;
      for (const auto& [id, declaration] : passage.inputs)
        loads += fmt::format("  {} = {};\n", declaration, element(id));
      passage.text.insert(0, loads);
      for (const auto& [id, name] : passage.values) {
        Life& life = lives[id];
        if (!life.handed_on) continue;
        if (life.first == k) {
          if (free.empty()) free.push_back(places_++);
          life.place = free.back();
          free.pop_back();
          freed_after[life.last].push_back(life.place);
        }
        passage.text += fmt::format("  {} = {};\n", element(id), name);
      }
      free.insert(free.end(), freed_after[k].begin(), freed_after[k].end());
    }
  }

  // Prints the loop over some passages. Each adds to `table` the index of its form, and then those of its numbers that
  // differ within the form. The table will start at `offset` in the device's buffer.
  std::string print_loop(std::span<const Passage> passages, std::size_t offset, std::vector<double>& table) const {
    if (passages.empty()) return "";
    std::unordered_map<std::string_view, std::size_t> indices;
    std::vector<Form> forms;
    for (const Passage& passage : passages) {
      const auto [entry, added] = indices.emplace(passage.text, forms.size());
      if (added) forms.push_back({&passage, std::vector<bool>(passage.numbers.size())});
      Form& form = forms[entry->second];
      for (std::size_t k = 0; k < form.differs.size(); ++k) {
        const auto bits = [k](const Passage& of) { return std::bit_cast<std::uint64_t>(of.numbers[k]); };
        if (bits(passage) != bits(*form.first)) form.differs[k] = true;
      }
    }
    const std::size_t start = offset + table.size();
    for (const Passage& passage : passages) {
      const std::size_t index = indices.at(passage.text);
      table.push_back(static_cast<double>(index));
      for (std::size_t k = 0; k < passage.numbers.size(); ++k) {
        if (forms[index].differs[k]) table.push_back(passage.numbers[k]);
      }
    }
    std::string text = fmt::format(
        "  #pragma unroll 1\n"
        "  for (global const real* entry = tables + {}ul; entry < tables + {}ul;) switch ((int)*entry++) {{\n",
        start, offset + table.size());
    for (std::size_t index = 0; index < forms.size(); ++index) text += print_case(forms[index], index);
    return text + "  }\n";
  }

  std::string print_case(const Form& form, std::size_t index) const {
    std::vector<std::string> numbers;
    std::size_t entries = 0;
    for (std::size_t k = 0; k < form.differs.size(); ++k) {
      numbers.push_back(form.differs[k] ? fmt::format("entry[{}]", entries++)
                                        : literal(form.first->numbers[k], graph_.precision));
    }
    return fmt::format("  case {}: {{\n{}  entry += {};\n  }} break;\n", index,
                       Expressions::filled(form.first->text, numbers), entries);
  }

  const Graph& graph_;
  const PassagePrinter& print_;
  std::vector<Passage> passages_;
  // The text that starts or ends each long branch or loop, with the index of the passage that it comes before.
  std::vector<std::pair<std::size_t, std::string>> boundaries_;
  std::vector<std::pair<std::size_t, std::size_t>> loops_;  // The first and last passages of each long loop.
  std::size_t places_ = 0;                                  // The length of the array `handed_on`.
};

}  // namespace

bool may_be_rolled(const CompiledPlan& program, std::size_t stage) {
  const std::size_t length = program.graphs[stage].operations;
  return length > longest_unrolled_stage ||
         (length > longest_unrolled_states && has_many_states(*program.plan.stages[stage].tape));
}

std::optional<std::string> rolled_statements(const Graph& graph, const PassagePrinter& print,
                                             std::vector<double>& tables) {
  return Roller(graph, print).print(tables);
}

}  // namespace shoal::opencl
