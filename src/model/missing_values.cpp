#include "model/missing_values.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <map>
#include <utility>

#include "model/sources.hpp"
#include "model/sum_terms.hpp"
#include "trace/tags.hpp"

namespace shoal {
namespace {

Slot record_op(const Instruction& at) { return Recorder::active()->read(Recorder::active()->value(at)); }
Slot record_op(Op op, Slot a, Slot b = none, Slot c = none) { return record_op({.op = op, .in = {a, b, c}}); }

// A condition that is recorded on the tape. One that is known to be false records nothing.
struct Flag {
  static Flag yes() { return {record_op({.op = Op::Constant, .value = 1})}; }
  bool never() const { return slot == none; }
  Slot recorded() const { return never() ? record_op({.op = Op::Constant}) : slot; }

  Slot slot = none;
};

Flag operator!(Flag a) { return a.never() ? Flag::yes() : Flag{record_op(Op::Not, a.slot)}; }
Flag operator&(Flag a, Flag b) { return a.never() || b.never() ? Flag() : Flag{record_op(Op::And, a.slot, b.slot)}; }
Flag operator|(Flag a, Flag b) {
  if (a.never() || b.never() || a.slot == b.slot) return a.never() ? b : a;
  return {record_op(Op::Or, a.slot, b.slot)};
}
Flag unless(Flag a, Flag b) { return a.never() || b.never() ? a : a & !b; }  // a and not b.

// Conditions that are recorded beside one of the model's values, and say what it was computed from.
struct Flags {
  enum Name {
    missing,  // A missing observation, so that the value is meaningless.
    present,  // An observation that is present.
    asked,    // missing() of a missing observation, which the model then handles itself.
    // The other flags describe the terms of a sum that becomes a factor.
    dropped,   // A term that has been left out.
    refused,   // A term that cannot be left out without losing an observation.
    by_hand,   // A hand-written term: it reads an observation, and is not a whole log_density().
    raw,       // A hand-written term that is made only of the row's numbers.
    divisor,   // A term that reads no observation and is minus a logarithm, as -log(sd) is.
    constant,  // Any other term that reads no observation and is not a whole log_density().
    count
  };

  Flag& operator[](int name) { return all[name]; }
  Flag operator[](int name) const { return all[name]; }
  // Whether the value reads a missing observation that the model does not handle itself.
  Flag lost() const { return unless(all[missing], all[asked]); }
  Flag incomplete() const { return all[missing] | all[dropped]; }

  // The flags that pass to an operation which uses this value whole, and not as a sum of terms.
  Flags as_operand() const { return {{incomplete(), all[present], all[asked]}}; }
  // The flags of this value as an arm of a choice. A sum whose observations have all been dropped counts as missing.
  Flags as_arm() const {
    Flags arm = *this;
    arm[missing] = all[missing] | unless(all[dropped], all[present]);
    return arm;
  }

  std::array<Flag, count> all;
};

Flags operator|(const Flags& a, const Flags& b) {
  Flags both;
  for (int name = 0; name < Flags::count; ++name) both[name] = a[name] | b[name];
  return both;
}

// Selects between two sets of flags: `a` where the condition holds, and `b` elsewhere.
Flags chosen(Slot condition, const Flags& a, const Flags& b) {
  Flags one;
  for (int name = 0; name < Flags::count; ++name) {
    if (a[name].slot == b[name].slot) {
      one[name] = a[name];
    } else {
      one[name] = {record_op({.op = Op::Select, .in = {condition, a[name].recorded(), b[name].recorded()}})};
    }
  }
  return one;
}

// The flags of a term that reads no observation, given its SumTerms::Part bits.
Flags flags_of_free_term(unsigned parts, bool subtracted) {
  const unsigned minus = subtracted ? SumTerms::logarithm : SumTerms::minus_logarithm;
  Flags found;
  if ((parts & minus) != 0) found[Flags::divisor] = Flag::yes();
  if ((parts & ~minus) != 0) found[Flags::constant] = Flag::yes();
  return found;
}

// Records a value that is 0 where the flag holds and `value` elsewhere, and returns its tape variable.
Slot zero_where(Flag flag, Slot value) {
  return flag.never() ? value : record_op(Op::Select, flag.slot, Flag().recorded(), value);
}

// What is known of one method's traced code. It is shared by each MissingWalk that records that code again.
struct MissingAnalysis {
  MissingAnalysis(TapePlace start, const RowSlots& row) : segment(start), terms(segment, row) {}

  TapeSegment segment;
  SumTerms terms;
  bool has_regions = std::ranges::any_of(segment.code, begins_region, &Instruction::op);
  // For each variable that is assigned more than once, the flags that it may have. The code is walked again until no
  // more are found.
  std::unordered_map<Slot, std::bitset<Flags::count>> raised;
  bool found_more = false;
};

// Records a method's code again, with Flags beside each value that say whether it comes from a missing observation.
class MissingWalk {
 public:
  enum class Output {
    Code,   // The method itself, with the missing terms left out of its factors.
    Flags,  // Only the flags, and the row's numbers that they need.
    Rules   // The flags, and the checks that no observation is lost.
  };

  MissingWalk(MissingAnalysis& shared, Output output, const MissingWalk* outer = nullptr)
      : shared_(shared),
        segment_(shared.segment),
        terms_(shared.terms),
        output_(output),
        outer_(outer),
        again_(segment_, outer != nullptr ? &outer->again_ : nullptr),
        scores_present_(Flag().recorded()) {}

  void walk_all() {
    for (Slot slot = 0; slot < terms_.exposed.size() && !segment_.is_inner(slot); ++slot) {
      if (segment_.is_reassigned(slot)) set_flags(slot, {});
    }
    walk(0, segment_.code.size(), {});
  }

 private:
  using enum Flags::Name;

  // Whether the value depends only on the row, and so is the same for every particle.
  bool is_of_row(Slot slot) const { return !terms_.varying[slot]; }

  Flags flags_of_observation(Slot value, bool current) const {
    const Flag absent = {record_op(Op::NotEqual, value, value)};
    // The previous row's observation was counted in its own row, so it is not one that could be lost here.
    Flags flags = {{absent, current ? !absent : Flag()}};
    flags[by_hand] = flags[raw] = Flag::yes();
    return flags;
  }

  Flags flags(Slot slot) const {
    Flags found;
    if (slot == none) return found;
    if (terms_.observed[slot] || terms_.previous[slot]) {
      return flags_of_observation(again_.name(slot), terms_.observed[slot]);
    }
    if (!terms_.exposed[slot]) return found;
    const auto own = flags_.find(slot);
    if (own == flags_.end()) return outer_->flags(slot);
    found = own->second;
    for (Flag& flag : found.all) {
      if (!flag.never() && segment_.is_reassigned(slot)) flag.slot = Recorder::active()->read(read_slot(flag.slot));
    }
    return found;
  }

  // The flags that the value `slot` has when it is a term of the sum `whole`.
  Flags flags_in(Slot whole, Slot slot, bool subtracted = false) const {
    if (!terms_.summed[whole] || terms_.exposed[slot]) return flags(slot);
    return flags_of_free_term(terms_.parts[slot], subtracted);
  }

  void set_flags(Slot slot, Flags value) {
    if (!terms_.exposed[slot]) return;
    if (!terms_.summed[slot]) value = value.as_operand();
    if (!segment_.is_reassigned(slot)) {
      flags_[slot] = value;
      return;
    }
    std::bitset<Flags::count>& raised = shared_.raised[slot];
    const auto [variables, declares] = flags_.emplace(slot, Flags());
    for (int name = 0; name < Flags::count; ++name) {
      if (!value[name].never() && !raised[name]) raised[name] = shared_.found_more = true;
      Flag& variable = variables->second[name];
      if (declares && raised[name]) variable = {Flag().recorded()};
      if (!variable.never()) write_slot(variable.slot, value[name].recorded());
    }
  }

  // Records the instructions from `first` to `last`. The condition `skipped` holds where a missing value decided
  // whether they run.
  void walk(std::size_t first, std::size_t last, Flag skipped) {
    for (std::size_t place = first; place < last; ++place) {
      const Instruction& at = segment_.code[place];
      if (!begins_region(at.op)) {
        follow(at, skipped);
        continue;
      }
      is_of_row(segment_.control_of(place)) ? walk_chosen_by_row(place, skipped)
                                            : walk_chosen_by_particle(place, skipped);
      place = at.index;
    }
  }

  // Walks the body of a branch or loop once, whether or not it would run, and changes nothing outside it. Returns the
  // flags that the variables it assigns may have afterwards, and whether it scores an observation that is present.
  std::pair<std::map<Slot, Flags>, Flag> dry_run(std::size_t begin, Output output, Flag skipped) {
    const Instruction& header = segment_.code[begin];
    const std::vector<Slot> assigned = segment_.assigned_in(begin);
    MissingWalk inner(shared_, output, this);
    for (const Slot slot : assigned) {
      if (is_of_row(slot)) inner.again_.assign(slot, again_.value(slot));
      inner.set_flags(slot, flags(slot));
    }
    if (is_of_row(header.out)) inner.again_.assign(header.out, 0);
    inner.set_flags(header.out, {});
    inner.walk(begin + 1, header.index, skipped);
    const Flags control = inner.flags(segment_.control_of(begin)).as_operand();
    std::map<Slot, Flags> after;
    for (const Slot slot : assigned) {
      if (terms_.exposed[slot]) after[slot] = (flags(slot) | inner.flags(slot)).as_arm() | control;
    }
    return {after, {inner.scores_present_}};
  }

  // Refuses a row in which an observation would go unscored because a test of another, missing one came out false.
  void check_nothing_skipped(std::size_t begin, Flag undecided) {
    if (output_ != Output::Rules || undecided.never()) return;
    const auto first = segment_.code.begin() + static_cast<std::ptrdiff_t>(begin),
               last = first + (first->index - begin);
    const auto scores = [](const Instruction& at) { return has_tag(at, Tag::Factor) || has_tag(at, Tag::Law); };
    const auto statement = std::find_if(first, last, scores);
    if (statement == last) return;
    std::vector<Message>& messages = Recorder::active()->tape().messages;
    messages.push_back(
        {"whether observe() scores an observation depends on another that is missing: test that one "
         "with missing()",
         messages[statement->index].where});
    refuse_where(undecided & dry_run(begin, Output::Flags, {}).second, messages.size() - 1);
  }

  // Records a branch or loop that every particle takes alike. The flags follow the path that is taken.
  void walk_chosen_by_row(std::size_t begin, Flag skipped) {
    const Instruction& header = segment_.code[begin];
    const std::vector<Slot> assigned = segment_.assigned_in(begin);
    const Flags entry = flags(header.in[0]);
    check_nothing_skipped(begin, entry.lost());
    again_.record_region(begin, [&] {
      set_flags(header.out, {});
      walk(begin + 1, header.index, skipped | entry.lost());
      const Flags control = header.op == Op::BeginUntil ? flags(segment_.control_of(begin)) : entry;
      for (const Slot slot : assigned) set_flags(slot, flags(slot) | Flags{{control.lost(), control[present]}});
    });
    if (entry.lost().never()) return;
    for (const Slot slot : assigned) set_flags(slot, flags(slot) | Flags{{entry.lost()}});
  }

  // Records a branch or loop that particles may take differently. The flags afterwards cover every path.
  void walk_chosen_by_particle(std::size_t begin, Flag skipped) {
    const Instruction& header = segment_.code[begin];
    const Flag undecided = flags(header.in[0]).lost();
    check_nothing_skipped(begin, undecided);
    skipped = skipped | undecided;
    const Output quiet = output_ == Output::Code ? Output::Flags : output_;
    std::map<Slot, Flags> before, after;
    for (const Slot slot : segment_.assigned_in(begin)) before[slot] = flags(slot);
    // A loop is walked twice, because its second pass may carry a flag from one variable to another.
    for (int pass = header.op == Op::BeginBranch ? 1 : 2; pass > 0; --pass) {
      Flag scored;
      std::tie(after, scored) = dry_run(begin, quiet, skipped);
      note_scored(scored);
      for (const auto& [slot, value] : after) set_flags(slot, value);
    }
    if (output_ != Output::Code) return;
    for (const auto& [slot, value] : before) set_flags(slot, value);
    again_.record_region(begin, [&] {
      set_flags(header.out, {});
      walk(begin + 1, header.index, skipped);
    });
    for (const auto& [slot, value] : after) set_flags(slot, value);
  }

  void note_scored(Flag is_present) const {
    if (!is_present.never()) write_slot(scores_present_, (Flag{scores_present_} | is_present).slot);
  }

  // Records a check that fails where `broken` holds, if checks are being recorded.
  void refuse_where(Flag broken, std::size_t message) const {
    if (output_ != Output::Rules || broken.never()) return;
    Recorder::active()->statement(
        {.op = Op::Check, .in = {(!broken).slot, none, none}, .index = static_cast<std::uint32_t>(message)});
  }

  // Records one instruction that is not a region, and sets the flags of its result.
  void follow(const Instruction& at, Flag skipped) {
    std::array<Flag, 2> left_out;  // Whether each of the first two operands is replaced by 0.
    Flags result;
    if (has_tag(at, Tag::Factor)) {
      const Flags value = flags(at.in[0]);
      refuse_where(value[refused] | (value.lost() & value[present]), at.index);
      note_scored(value[present]);
      left_out[0] = value.lost() | skipped;
    } else if (has_tag(at, Tag::Law)) {
      const Flag own = is_of_row(at.in[2]) ? Flag{again_.name(at.in[2])} : Flag::yes();
      refuse_where(flags(at.in[0]).as_operand().lost() & own, at.index);
      note_scored(own);
    } else if (has_tag(at, Tag::Reported) && output_ == Output::Code) {
      const Slot unknown = record_op({.op = Op::Constant, .value = NAN});
      set_flags(at.out, {});
      return again_.record(
          {.op = Op::Select, .out = at.out, .in = {flags(at.in[0]).lost().recorded(), unknown, again_.name(at.in[0])}});
    } else if (at.op == Op::Store) {
      follow_store(at);
    } else if (at.op == Op::Call) {
      Flags all;
      for (const Slot slot : segment_.array_of(at)) all = all | flags(slot).as_operand();
      for (const Slot slot : segment_.array_of(at)) set_flags(slot, all);
    } else if (terms_.is_exposed(at.out) && !terms_.observed[at.out] && !terms_.previous[at.out]) {
      const bool free = at.op != Op::Load && std::ranges::none_of(at.in, [&](Slot s) { return terms_.is_exposed(s); });
      const bool adds = (at.op == Op::Add || at.op == Op::Sub) && terms_.summed[at.out];
      result = free   ? flags_of_free_term(terms_.parts_of(at), false)
               : adds ? flags_of_sum(at, left_out)
                      : flags_of_result(at);
    }

    if (output_ == Output::Code) {
      Instruction renamed = again_.renamed(at);
      for (const int k : {0, 1}) renamed.in[k] = zero_where(left_out[k], renamed.in[k]);
      if (at.op == Op::Guard && shared_.has_regions) {
        // A value that enters or leaves a region is checked at the boundary, even if it is later dropped. So the check
        // is switched off where the value reads a missing observation.
        renamed.in[1] = (Flag{renamed.in[1]} | flags(at.in[0])[missing] | flags(at.in[1])[missing]).slot;
      }
      again_.record(renamed);
    } else if (at.out != none && is_of_row(at.out)) {
      again_.record_unchecked(at);
    }
    if (at.out != none) set_flags(at.out, result);
  }

  // The flags of an addition or subtraction within a factor, and which of its sides to leave out. A term that reads no
  // observation may be the normalising constant of the other side, and is then dropped with it. If such a term could
  // belong either to a present observation or to a missing one, the sum cannot be split and the row is refused.
  Flags flags_of_sum(const Instruction& at, std::array<Flag, 2>& left_out) const {
    const std::array<Flags, 2> sides = {flags_in(at.out, at.in[0]), flags_in(at.out, at.in[1], at.op == Op::Sub)};
    const std::array<Flag, 2> lost = {sides[0].lost(), sides[1].lost()};
    Flags sum = sides[0] | sides[1];
    sum[missing] = {};
    sum[dropped] = sum[dropped] | lost[0] | lost[1];
    for (const int k : {0, 1}) {
      const Flags &own = sides[k], &other = sides[1 - k];
      const Flag observes = own.incomplete() | own[present], other_gone = lost[1 - k] | other[dropped];
      const Flag goes_along = unless(own[divisor] | (own[constant] & other[by_hand]), observes) & other_gone;
      const Flag other_lacks_constant = unless(other[by_hand], other[divisor] | other[constant]);
      const Flag may_share = (own[divisor] | own[constant]) & observes & other_lacks_constant;
      left_out[k] = lost[k] | goes_along;
      sum[refused] = sum[refused] | (lost[k] & own[present]) | (goes_along & other[present]) |
                     (may_share & sum[dropped] & sum[present]);
    }
    return sum;
  }

  // The flags of any result other than an addition or subtraction within a factor.
  Flags flags_of_result(const Instruction& at) {
    const auto [a, b, c] = at.in;
    const bool summed = terms_.summed[at.out];
    if (terms_.tests_missing(at)) return {{Flag(), Flag(), asks_missing(at) ? flags(a).incomplete() : Flag()}};
    if (has_tag(at, Tag::Density) || has_tag(at, Tag::Tail)) return flags(a).as_operand();
    if (at.op == Op::Copy || at.op == Op::Guard || at.op == Op::Neg) return flags_in(at.out, a);
    if (at.op == Op::Load) return flags_of_load(at);
    if (at.op == Op::Select) {
      const Flags test = flags(a).as_operand(), yes = flags_in(at.out, b), no = flags_in(at.out, c);
      if (!is_of_row(a)) return test | yes.as_arm() | no.as_arm();
      const Flags arm = chosen(again_.name(a), yes, no);
      if (test[present].never()) return arm | Flags{{test.lost()}};
      return arm.as_arm() | Flags{{test.lost(), test[present]}};
    }
    if (const Slot scaled = terms_.scaled_by(at); summed && scaled != none) {
      // A difference such as y - previous(y) that is then scaled is one quantity, so it may not lose just one side.
      Flags product = flags_in(at.out, scaled);
      product[refused] = product[refused] | (product[raw] & product[dropped] & product[present]);
      if (!is_of_row(at.out)) product[raw] = {};
      return product;
    }
    Flags second = flags(b).as_operand();
    if (at.op == Op::And && is_of_row(a)) second = chosen(again_.name(a), second, {});
    if (at.op == Op::Or && is_of_row(a)) second = chosen(again_.name(a), {}, second);
    Flags result = flags(a).as_operand() | second | flags(c).as_operand();
    if (summed) result[by_hand] = Flag::yes();
    if (summed && is_of_row(at.out)) result[raw] = result[by_hand];
    return result;
  }

  Slot is_position(Slot position, std::size_t k) const {
    const Slot constant = record_op({.op = Op::Constant, .value = static_cast<double>(k)});
    return record_op(Op::Equal, again_.name(position), constant);
  }

  Flags flags_of_load(const Instruction& at) {
    const std::vector<Slot> array = segment_.array_of(at);
    const Flags position = flags(at.in[0]).as_operand();
    const auto all_in = [&](const SlotSet& set) { return std::ranges::all_of(array, [&](Slot s) { return set[s]; }); };
    if (is_of_row(at.in[0]) && (all_in(terms_.observed) || all_in(terms_.previous))) {
      return position | flags_of_observation(record_op(again_.renamed(at)), terms_.observed[array[0]]);
    }
    Flags element;
    for (std::size_t k = 0; k < array.size(); ++k) {
      if (!terms_.exposed[array[k]]) continue;
      const Flags own = flags(array[k]);
      element = is_of_row(at.in[0]) ? chosen(is_position(at.in[0], k), own, element) : element | own.as_arm();
    }
    return position | element;
  }

  void follow_store(const Instruction& at) {
    const std::vector<Slot> array = segment_.array_of(at);
    const Flags stored = flags_in(array[0], at.in[1]) | flags(at.in[0]).as_operand();
    for (std::size_t k = 0; k < array.size(); ++k) {
      if (!terms_.exposed[array[k]]) continue;
      const Flags old = flags(array[k]);
      set_flags(array[k], is_of_row(at.in[0]) ? chosen(is_position(at.in[0], k), stored, old) : stored | old);
    }
  }

  MissingAnalysis& shared_;
  const TapeSegment& segment_;
  const SumTerms& terms_;
  Output output_;
  const MissingWalk* outer_;
  Rerecording again_;
  std::unordered_map<Slot, Flags> flags_;  // If a variable is reassigned, so are its flags.
  Slot scores_present_;                    // Whether a factor or a draw has read an observation that is present.
};

// Rewrites the code traced since `start`. The walk is repeated until it finds no new flag for any reassigned variable.
void walk_until_settled(TapePlace start, const RowSlots& row, MissingWalk::Output output) {
  MissingAnalysis analysis(start, row);
  do {
    analysis.segment.erase();
    MissingWalk(analysis, output).walk_all();
  } while (std::exchange(analysis.found_more, false));
}

}  // namespace

void drop_missing_terms(TapePlace start, const RowSlots& row) {
  walk_until_settled(start, row, MissingWalk::Output::Code);
}

void keep_missing_value_rules(TapePlace start, const RowSlots& row) {
  walk_until_settled(start, row, MissingWalk::Output::Rules);
}

}  // namespace shoal
