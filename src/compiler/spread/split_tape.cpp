#include "compiler/spread/split_tape.hpp"

#include <algorithm>
#include <map>

#include "compiler/spread/sections.hpp"
#include "trace/failure_tally.hpp"
#include "trace/many_states_mark.hpp"

namespace shoal {
namespace {

// Writes a new tape from some of the instructions of another. Variables, arrays, tables and messages keep their
// numbers.
class TapeWriter {
 public:
  TapeWriter(const Tape& source, std::size_t row_shift)
      : tape_{source.precision, {}, {}, source.arrays, source.tables, source.messages, source.calls},
        row_shift_(static_cast<std::uint32_t>(row_shift)) {
    tape_.declared_at.assign(source.declared_at.size(), none);
  }

  void add(const Instruction& at) {
    const auto place = static_cast<std::uint32_t>(tape_.instructions.size());
    if (at.out != none && tape_.declared_at[at.out] == none) tape_.declared_at[at.out] = place;
    if (begins_region(at.op)) open_.push_back(place);
    if (at.op == Op::End) tape_.instructions[open_.back()].index = place, open_.pop_back();
    tape_.instructions.push_back(at);
  }

  // Copies an instruction from the source tape, renumbering any row input to allow for the added ones.
  void copy(Instruction at) {
    at.index += at.op == Op::RowValue ? row_shift_ : 0;
    add(at);
  }

  // Adds an instruction whose result goes in the variable `out`, or else in a new one.
  Slot value(Op op, std::size_t index = 0, Slot a = none, Slot b = none, Slot out = none) {
    if (out == none) out = new_slot();
    add({.op = op, .out = out, .in = {a, b, none}, .index = static_cast<std::uint32_t>(index)});
    return out;
  }
  void statement(Op op, std::size_t index, Slot a, Slot b = none) {
    add({.op = op, .in = {a, b, none}, .index = static_cast<std::uint32_t>(index)});
  }
  void assign(Slot to, Slot from) { value(Op::Copy, 0, from, none, to); }
  Slot constant(std::size_t number) {
    add({.op = Op::Constant, .out = new_slot(), .value = static_cast<double>(number)});
    return tape_.instructions.back().out;
  }

  std::shared_ptr<Tape> finish() {
    std::ranges::replace(tape_.declared_at, none, 0);
    return std::make_shared<Tape>(std::move(tape_));
  }

 private:
  Slot new_slot() {
    tape_.declared_at.push_back(none);
    return static_cast<Slot>(tape_.declared_at.size() - 1);
  }

  Tape tape_;
  std::uint32_t row_shift_;
  std::vector<std::uint32_t> open_;
};

// While a part is written, its filter inputs are numbered as the stage's are. After those come the number of its pass,
// and then its own element of each of the tape's arrays.
constexpr std::uint32_t pass_number = 1U << 31, first_own_element = pass_number + 1;

// With up to this many passes, computing an array for all of them in each takes less time than handing it on.
constexpr std::size_t few_passes = 32;

class Splitter {
 public:
  Splitter(const Tape& tape, const TapeSurvey& survey, std::size_t passes, std::size_t column, std::size_t first_slot)
      : tape_(tape), survey_(survey), passes_(passes), column_(column), first_slot_(first_slot) {}

  SplitTape run(const std::vector<Section>& sections) {
    const std::span middle(sections.begin() + 1, sections.end() - 1);
    const std::size_t depth = place_changing(middle);
    if (std::ranges::any_of(tape_.instructions, is_failure_tally)) {
      failures_ = split_.variables.size();
      split_.variables.push_back({take_slots(3 * passes_), passes_});
    }
    split_.added_inputs = split_.pass_input(depth);
    for (const Slot variable : sections.front().kept) {
      if (!changing_.contains(variable)) fixed_[variable] = take_slots(survey_.size_of(variable));
    }

    TapeWriter before(tape_, 0);
    write_serial(before, sections.front(), [&](Slot variable) {
      const auto found = changing_.find(variable);
      return before.constant(found != changing_.end() ? split_.variables[found->second].first_slot : fixed_[variable]);
    });
    if (failures_) start_tallies(before);
    split_.before = before.finish();
    split_.items = items_of(middle);
    TapeWriter after = start(sections.back().first);
    write_serial(after, sections.back(), {});
    if (failures_) check_tallies(after);
    split_.after = after.finish();
    return std::move(split_);
  }

 private:
  using SlotOf = std::function<Slot(Slot variable)>;

  std::size_t take_slots(std::size_t count) { return first_slot_ + (split_.slots += count) - count; }

  // Finds room for the variables that the sections keep. It returns how deeply the enclosing sections nest.
  std::size_t place_changing(std::span<const Section> sections) {
    std::size_t depth = 0;
    for (const Section& section : sections) {
      if (section.kind == Section::Kind::Enclosing) depth = std::max(depth, 1 + place_changing(section.inner));
      for (const Slot variable : section.kept) {
        if (!changing_.emplace(variable, split_.variables.size()).second) continue;
        split_.variables.push_back({take_slots(3 * survey_.size_of(variable)), survey_.size_of(variable)});
      }
    }
    return depth;
  }

  bool is_stored(Slot slot) const { return slot != none && survey_.source(slot) == TapeSurvey::Source::Particle; }

  // Flags the variables that feed the counts and conditions of the loops and branches around instruction `end`.
  std::vector<bool> behind_counts(std::size_t end) const {
    std::vector<bool> behind(tape_.declared_at.size());
    for (std::size_t place = end; place-- > 0;) {
      const Instruction& at = tape_.instructions[place];
      if (begins_region(at.op) ? at.index < end : at.out == none || !behind[at.out]) continue;
      for (const Slot slot : at.in) {
        if (slot != none) behind[slot] = true;
      }
    }
    return behind;
  }

  // Starts a tape with the values that do not depend on the particle, as they are just before instruction `end`. The
  // host has made the checks behind the counts, such as that of a substep's length. They are left out, because the
  // compiler would not move an array of values that depend on them to the host.
  TapeWriter start(std::size_t end) const {
    const std::vector<bool> checked = behind_counts(end);
    TapeWriter writer(tape_, split_.added_inputs);
    for (std::size_t place = 0, depth = 0; place < end; ++place) {
      const Instruction& at = tape_.instructions[place];
      if (begins_region(at.op) && at.index < end) {
        place = at.index;
      } else if (begins_region(at.op)) {
        writer.value(Op::RowValue, split_.pass_input(depth++), none, none, at.out);
      } else if (is_many_states_mark(at)) {
        writer.copy(at);
      } else if (survey_.is_needed(place) && at.out != none && !is_stored(at.out)) {
        at.op == Op::Guard&& checked[at.out] ? writer.assign(at.out, at.in[0]) : writer.copy(at);
      }
    }
    return writer;
  }

  // Sets `out` to an element of a variable as earlier sections left it. One that none of them kept is never used.
  Slot recall(TapeWriter& writer, Slot variable, Slot position, Slot out = none) const {
    const auto found = changing_.find(variable);
    if (found == changing_.end() && !fixed_.contains(variable)) return writer.value(Op::Constant, 0, none, none, out);
    const Slot first = found != changing_.end() ? writer.value(Op::RowValue, SplitTape::read_input(found->second))
                                                : writer.constant(fixed_.at(variable));
    return writer.value(Op::Recall, column_, writer.value(Op::Add, 0, first, position), writer.value(Op::Particle),
                        out);
  }

  void keep(TapeWriter& writer, Slot first, Slot position, Slot value) const {
    writer.statement(Op::Keep, column_, writer.value(Op::Add, 0, first, position), value);
  }

  Slot copy_to_write(TapeWriter& writer, Slot variable) const {
    return writer.value(Op::RowValue, SplitTape::write_input(changing_.at(variable)));
  }

  // In a stage that calls tally_failures(), each pass counts the particle's failures in the sections that it runs, and
  // the first pass starts from those of the first section. The last section fails if any were counted.
  void tally(TapeWriter& writer, Slot slot, Slot earlier) const {
    writer.add(
        {.op = Op::Keep, .in = {slot, earlier, writer.constant(1)}, .index = static_cast<std::uint32_t>(column_)});
  }
  Slot tally_slot(TapeWriter& writer, std::size_t input, Slot pass) const {
    return writer.value(Op::Add, 0, writer.value(Op::RowValue, input), pass);
  }
  Slot recall_tally(TapeWriter& writer, Slot pass) const {
    return writer.value(Op::Recall, column_, tally_slot(writer, SplitTape::read_input(*failures_), pass),
                        writer.value(Op::Particle));
  }
  void start_tallies(TapeWriter& writer) const {
    const Slot first = writer.constant(split_.variables[*failures_].first_slot), zero = writer.constant(0);
    tally(writer, first, zero);
    for (std::size_t pass = 1; pass < passes_; ++pass) keep(writer, first, writer.constant(pass), zero);
  }
  void continue_tally(TapeWriter& writer) const {
    const Slot pass = writer.value(Op::FilterValue, pass_number), earlier = recall_tally(writer, pass);
    tally(writer, tally_slot(writer, SplitTape::write_input(*failures_), pass), earlier);
  }
  void check_tallies(TapeWriter& writer) const {
    for (std::size_t pass = 0; pass < passes_; ++pass) {
      const Slot count = recall_tally(writer, writer.constant(pass));
      writer.statement(Op::Check, 0, writer.value(Op::Equal, 0, count, writer.constant(0)));
    }
  }

  // Writes the code of a serial section. `destination(variable)` gives the position in the history at which to keep a
  // variable.
  void write_serial(TapeWriter& writer, const Section& section, const SlotOf& destination) const {
    std::set<Slot> used = section.read;
    used.insert(section.written.begin(), section.written.end());
    for (const Slot variable : used) {
      if (tape_.declared_at[variable] >= section.first) continue;
      const std::vector<Slot> elements = survey_.elements(variable);
      for (std::size_t i = 0; i < elements.size(); ++i) recall(writer, variable, writer.constant(i), elements[i]);
    }
    for (std::size_t place = section.first; place < section.last; ++place) {
      if (survey_.is_needed(place)) writer.copy(tape_.instructions[place]);
    }
    for (const Slot variable : section.kept) {
      const std::vector<Slot> elements = survey_.elements(variable);
      const Slot first = destination(variable);
      for (std::size_t i = 0; i < elements.size(); ++i) keep(writer, first, writer.constant(i), elements[i]);
    }
  }

  // The tape for a serial section. Of the filters that run the passes, only the first runs it.
  TapeWriter serial_part(const Section& section) const {
    TapeWriter writer = start(section.first);
    writer.value(Op::BeginBranch, 0,
                 writer.value(Op::Equal, 0, writer.value(Op::FilterValue, pass_number), writer.constant(0)));
    write_serial(writer, section, [&](Slot variable) { return copy_to_write(writer, variable); });
    writer.statement(Op::End, 0, none);
    return writer;
  }

  // The tape for one pass of a parallel loop. It holds its element of each array that it changes in a single variable,
  // and reads other values from the history as it needs them.
  TapeWriter parallel_part(const Section& section) const {
    TapeWriter writer = start(section.first);
    const Slot pass = writer.value(Op::FilterValue, pass_number, none, none, tape_.instructions[section.first].out);
    std::map<Slot, Slot> own;
    for (const Slot array : section.written) own[array] = recall(writer, array, pass);
    const auto is_outer = [&](Slot slot) { return is_stored(slot) && tape_.declared_at[slot] < section.first; };
    std::set<Slot> named;
    for (std::size_t place = section.first + 1; place + 1 < section.last; ++place) {
      if (survey_.is_needed(place))
        std::ranges::copy_if(tape_.instructions[place].in, std::inserter(named, named.end()), is_outer);
    }
    for (const Slot variable : section.read) {
      const std::vector<Slot> elements = survey_.elements(variable);
      for (std::size_t i = 0; i < elements.size(); ++i) {
        if (named.contains(elements[i])) recall(writer, variable, writer.constant(i), elements[i]);
      }
    }

    for (std::size_t place = section.first + 1; place + 1 < section.last; ++place) {
      const Instruction& at = tape_.instructions[place];
      if (!survey_.is_needed(place)) continue;
      const Slot array = uses_array(at) ? tape_.arrays[at.index][0] : none;
      if (at.op == Op::Load && !survey_.filter_inputs_in(at.index).empty() &&
          survey_.all_equal_pass(section.first, passes_, {at.in[0]})) {
        writer.value(Op::FilterValue, first_own_element + at.index, none, none, at.out);
      } else if (!is_outer(array)) {
        writer.copy(at);
      } else if (at.op == Op::Store) {
        writer.assign(own.at(array), at.in[1]);
      } else if (own.contains(array)) {
        writer.assign(at.out, own[array]);
      } else {
        recall(writer, array, at.in[0], at.out);
      }
    }
    for (const Slot array : section.kept) keep(writer, copy_to_write(writer, array), pass, own.at(array));
    return writer;
  }

  // Adds a part, with the filter inputs that it needs renumbered as SplitTape::filter_inputs lists them. Giving every
  // pass all of the stage's inputs would take time in the square of the passes, if each has parameters of its own.
  void add_part(TapeWriter writer) {
    if (failures_) continue_tally(writer);
    const std::shared_ptr<Tape> part = writer.finish();
    const TapeSurvey survey(*part);
    for (std::size_t place = 0; place < part->instructions.size(); ++place) {
      Instruction& at = part->instructions[place];
      if (at.op != Op::FilterValue) continue;
      if (!survey.is_needed(place) || at.index == pass_number) {
        at.index = 0;
        continue;
      }
      const auto [entry, added] = input_places_.emplace(at.index, 1 + split_.filter_inputs.size());
      if (added)
        split_.filter_inputs.push_back(at.index < pass_number ? std::vector{at.index}
                                                              : survey_.filter_inputs_in(at.index - first_own_element));
      at.index = entry->second;
    }
    split_.parts.push_back(part);
  }

  bool has_check(const Section& section) const {
    const Instruction* all = tape_.instructions.data();
    return std::any_of(all + section.first, all + section.last, [](const auto& at) { return at.op == Op::Check; });
  }

  std::vector<SplitTape::Item> items_of(std::span<const Section> sections) {
    std::vector<SplitTape::Item> items;
    for (const Section& section : sections) {
      if (section.kind == Section::Kind::Enclosing) {
        TapeWriter count = start(section.first);
        count.statement(Op::Output, 0, tape_.instructions[section.first].in[0]);
        items.push_back({.count = count.finish(), .inner = items_of(section.inner)});
      } else if (!section.kept.empty() || has_check(section)) {
        items.push_back({.part = split_.parts.size()});
        for (const Slot variable : section.kept) items.back().changes.push_back(changing_.at(variable));
        if (failures_) items.back().changes.push_back(*failures_);
        add_part(section.kind == Section::Kind::Serial ? serial_part(section) : parallel_part(section));
      }
    }
    return items;
  }

  const Tape& tape_;
  const TapeSurvey& survey_;
  std::size_t passes_, column_, first_slot_;
  std::map<Slot, std::size_t> changing_;  // The index in SplitTape::variables of each variable that the middle keeps.
  std::map<Slot, std::size_t> fixed_;     // The position in the history of each that only the first section keeps.
  std::map<std::uint32_t, std::uint32_t> input_places_;  // What add_part() renumbers each filter input to.
  std::optional<std::size_t> failures_;  // The index in SplitTape::variables of the passes' counts of failures, if any.
  SplitTape split_;
};

// Moves any tally_failures() to the end of a tape, since only the last section may set a result.
Tape with_tally_last(const Tape& tape) {
  TapeWriter writer(tape, 0);
  for (const bool tallies : {false, true}) {
    for (const Instruction& at : tape.instructions) {
      if (is_failure_tally(at) == tallies) writer.add(at);
    }
  }
  return std::move(*writer.finish());
}

}  // namespace

std::optional<SplitTape> split_tape(const Tape& stage, std::size_t passes, std::size_t column, std::size_t first_slot) {
  const Tape tape = with_tally_last(stage);
  TapeSurvey survey(tape);
  if (passes > few_passes) survey.store_computed_arrays(passes);
  const std::vector<Section> sections = find_sections(tape, survey, passes);
  if (sections.empty()) return std::nullopt;
  SplitTape split = Splitter(tape, survey, passes, column, first_slot).run(sections);
  return split.parts.empty() ? std::nullopt : std::optional(std::move(split));
}

}  // namespace shoal
