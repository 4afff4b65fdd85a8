#include "compiler/spread/sections.hpp"

#include <algorithm>
#include <map>

namespace shoal {
namespace {

// A loop is worth running in parallel if each pass makes a draw, and has an inner loop or this many operations. Such a
// pass takes far longer than reading and writing its variables.
constexpr std::size_t least_operations_in_a_pass = 200;

class SectionFinder {
 public:
  SectionFinder(const Tape& tape, const TapeSurvey& survey, std::size_t passes)
      : tape_(tape), survey_(survey), passes_(passes) {}

  std::vector<Section> run() const {
    std::vector<Section> all = cut(0, tape_.instructions.size());
    const auto is_costly = [&](const Section& section) { return has_costly_loop(section); };
    const auto first = std::ranges::find_if(all, is_costly);
    if (first == all.end()) return {};
    const auto last = std::find_if(all.rbegin(), all.rend(), is_costly).base();
    std::vector<Section> sections(first, last);
    const std::size_t begin = sections.front().first, end = sections.back().last;
    sections.insert(sections.begin(), Section{.first = 0, .last = begin});
    sections.push_back({.first = end, .last = tape_.instructions.size()});

    // The tape cannot be split if a result is set before its last section, or if a section other than the first and the
    // last reads the particle's columns, parent or weight.
    const auto is_own = [](Op op) { return op == Op::Column || op == Op::Parent || op == Op::LogWeight; };
    if (has_operation(0, end, is_result) || has_operation(begin, end, is_own)) return {};
    for (Section& section : sections) find_accesses(section);
    std::set<Slot> live;
    find_kept(sections, live);
    return keeps_work_array(sections) ? std::vector<Section>() : sections;
  }

 private:
  template <class Test>
  std::size_t count_operations(std::size_t first, std::size_t last, Test test) const {
    std::size_t count = 0;
    for (std::size_t at = first; at < last; ++at) count += survey_.is_needed(at) && test(tape_.instructions[at].op);
    return count;
  }
  template <class Test>
  bool has_operation(std::size_t first, std::size_t last, Test test) const {
    return count_operations(first, last, test) > 0;
  }

  bool has_costly_loop(const Section& section) const {
    if (section.kind != Section::Kind::Parallel) {
      return std::ranges::any_of(section.inner, [&](const Section& inner) { return has_costly_loop(inner); });
    }
    const auto loops = [](Op op) { return op == Op::BeginCounted || op == Op::BeginUntil; };
    return has_operation(section.first, section.last, is_draw) &&
           (has_operation(section.first + 1, section.last, loops) ||
            count_operations(section.first, section.last, is_arithmetic) >= least_operations_in_a_pass);
  }

  // The Section for the branch or loop at instruction `begin`, if it is a loop of independent passes or encloses one.
  std::optional<Section> region_section(std::size_t begin) const {
    const Instruction& header = tape_.instructions[begin];
    Section section = {Section::Kind::Parallel, begin, std::size_t{header.index} + 1};
    if (survey_.has_independent_passes(begin, passes_)) return section;
    if (header.op == Op::BeginUntil || survey_.source(header.in[0]) != TapeSurvey::Source::Row) return std::nullopt;
    section.kind = Section::Kind::Enclosing;
    section.inner = cut(begin + 1, header.index);
    return has_costly_loop(section) ? std::optional(section) : std::nullopt;
  }

  std::vector<Section> cut(std::size_t first, std::size_t last) const {
    std::vector<Section> sections;
    for (std::size_t at = first; at < last; ++at) {
      if (!begins_region(tape_.instructions[at].op)) continue;
      if (std::optional<Section> section = region_section(at)) {
        sections.push_back({.first = first, .last = at});
        first = section->last;
        sections.push_back(std::move(*section));
      }
      at = tape_.instructions[at].index;
    }
    sections.push_back({.first = first, .last = last});
    return sections;
  }

  void find_accesses(Section& section) const {
    for (Section& inner : section.inner) find_accesses(inner);
    if (section.kind == Section::Kind::Enclosing) return;
    const bool parallel = section.kind == Section::Kind::Parallel;
    // Whether a variable may need handing on. One that is declared inside a parallel loop does not outlive its pass.
    const auto lasts = [&](Slot slot) {
      return slot != none && survey_.source(slot) == TapeSurvey::Source::Particle &&
             (!parallel || tape_.declared_at[slot] < section.first);
    };
    std::set<Slot> set;                     // The elements that have certainly been set so far.
    std::map<Slot, std::size_t> set_count;  // How many of each variable's elements are in `set`.
    const auto note_read = [&](Slot slot, bool whole) {
      const Slot variable = survey_.variable_of(slot);
      const bool is_new = tape_.declared_at[slot] >= section.first || section.replaced.contains(variable);
      if (!is_new && (whole || !set.contains(slot))) section.read.insert(variable);
    };
    std::size_t depth = 0;
    for (std::size_t place = section.first + parallel; place + parallel < section.last; ++place) {
      const Instruction& at = tape_.instructions[place];
      depth += begins_region(at.op), depth -= at.op == Op::End;
      if (!survey_.is_needed(place)) continue;
      for (const Slot slot : at.in) {
        if (lasts(slot)) note_read(slot, false);
      }
      if (const Slot array = uses_array(at) ? tape_.arrays[at.index][0] : none; lasts(array)) {
        if (at.op != Op::Store) note_read(array, true);
        if (at.op != Op::Load) section.written.insert(array);
        if (at.op == Op::Store && parallel && depth == 0) section.replaced.insert(array);
      }
      if (!lasts(at.out)) continue;
      const Slot variable = survey_.variable_of(at.out);
      section.written.insert(variable);
      if (depth > 0 || !set.insert(at.out).second) continue;
      if (++set_count[variable] == survey_.size_of(variable)) section.replaced.insert(variable);
    }
  }

  // The usual backward analysis of live variables. `live` holds those that are read after the sections, and becomes
  // those that are read in or after them.
  static void find_kept(std::vector<Section>& sections, std::set<Slot>& live) {
    for (auto section = sections.rbegin(); section != sections.rend(); ++section) {
      for (std::size_t known = SIZE_MAX; section->kind == Section::Kind::Enclosing && known != live.size();) {
        known = live.size();
        std::set<Slot> at_start = live;
        find_kept(section->inner, at_start);
        live.merge(at_start);
      }
      for (const Slot variable : section->written) {
        if (live.contains(variable)) section->kept.insert(variable);
      }
      for (const Slot variable : section->replaced) live.erase(variable);
      live.insert(section->read.begin(), section->read.end());
    }
  }

  bool keeps_work_array(const std::vector<Section>& sections) const {
    return std::ranges::any_of(sections, [&](const Section& section) {
      return keeps_work_array(section.inner) ||
             std::ranges::any_of(section.kept, [&](Slot variable) { return survey_.is_work_array(variable); });
    });
  }

  const Tape& tape_;
  const TapeSurvey& survey_;
  std::size_t passes_;
};

}  // namespace

std::vector<Section> find_sections(const Tape& tape, const TapeSurvey& survey, std::size_t passes) {
  return SectionFinder(tape, survey, passes).run();
}

}  // namespace shoal
