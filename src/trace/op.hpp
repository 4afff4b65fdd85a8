#pragma once
// The operations of tapes and graphs. Every value is a real; a condition is 0 or 1.

#include <array>
#include <cstddef>
#include <cstdint>

namespace shoal {

// clang-format off
enum class Op : std::uint8_t {
  // Pure functions of one operand, then of two, then of three.
  Neg, Abs, Sqrt, Cbrt, Exp, Expm1, Log, Log1p, Log1pExp, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Erf, Erfc,
  Lgamma, Floor, Ceil, Trunc, Round, Not, IsFinite,
  Rsqrt,  // 1 / sqrt(a). Only the compiler makes it.
  Add, Sub, Mul, Div, Min, Max, Pow, Atan2, Fmod, Hypot, Less, LessEqual, Equal, NotEqual, And, Or,
  Fma,     // a * b + c
  Fms,     // a * b - c
  Fnma,    // c - a * b
  Select,  // a ? b : c
  // clang-format on

  Constant,     // The number in `value`.
  Column,       // Column `index` of the particle's ancestor.
  FilterValue,  // On a tape, filter input `index`. In a graph, result `index` of the per-filter prologue.
  RowValue,     // On a tape, row input `index`. In a graph, result `index` of the per-row prologue.
  Particle,
  Parent,
  LogWeight,
  Lookup,  // (row, column): an entry of table `index`. Both operands are in range.
  Recall,  // (stored step, particle): an entry of column `index` of the history.
  Uniform,
  Normal,  // In a graph, a Uniform or Normal is set by the Random node that is its operand.
  Load,    // (position): an element of array `index`. The position is in range.

  // Statements, which have no value.
  Store,   // (position, value): sets an element of array `index`.
  Call,    // Calls the host function of array `index`, which may read and change all of the array.
  Output,  // (value): sets the particle's column `index`.
  Weigh,   // (log factor): adds to the particle's log weight.
  Keep,    // (stored step, value): sets an entry of column `index` of the history.
  Check,   // (valid, needed, shown): fails with message `index` where `needed` holds and `valid` does not.

  // On tapes only.
  Copy,          // (value). No derivative passes through a Copy whose `index` is detached_copy.
  Guard,         // (value, valid, shown): gives the value, and fails if it is used where `valid` does not hold.
  BeginBranch,   // (condition). The `index` of any Begin is the number of its End instruction.
  BeginCounted,  // (count). Its result is the number of the pass.
  BeginUntil,
  End,  // Closes a region. For BeginUntil, its operand is the condition that ends the loop.

  // In graphs only.
  Region,      // Runs region `index`.
  Carried,     // A variable that its region changes: see Carried in graph.hpp.
  Pass,        // The number of a counted loop's pass, from 0.
  Random,      // (iteration): computes random block `index`.
  PassValue,   // (pass): column `index` of the loop's PassTable.
  SharedLoad,  // (position, constant offset): an element of shared array `index`. The sum is in range.
};

inline constexpr std::uint32_t detached_copy = 1;

namespace op_table {

enum Trait : std::uint16_t {
  Plain = 0,
  Arithmetic = 1 << 0,    // A pure function of its operands, which evaluate() defines.
  Commutes = 1 << 1,      // Its two operands may be exchanged.
  Comparison = 1 << 2,    // Gives 0 or 1 from numbers.
  Logic = 1 << 3,         // Gives 0 or 1 from conditions.
  Rounding = 1 << 4,      // Gives a whole number.
  Given = 1 << 5,         // Its value is known as the stage starts.
  Varying = 1 << 6,       // May differ between particles whatever its operands.
  Draw = 1 << 7,          // Gives a fresh random number.
  Statement = 1 << 8,     // Has no value.
  Ordered = 1 << 9,       // Keeps its written order among the other Ordered operations.
  WritesArray = 1 << 10,  // Changes the array `index`.
  Result = 1 << 11,       // Writes one of the stage's results.
  BeginsRegion = 1 << 12,
  TapeOnly = 1 << 13  // Never appears in a finished graph.
};

struct Entry {
  Op op;
  const char* name;
  int arity;  // The most operands that it takes.
  int traits;
  double cost;  // Its rough cost, in additions.
};

inline constexpr auto entries = std::to_array<Entry>({
    {Op::Neg, "neg", 1, Arithmetic, 1},
    {Op::Abs, "abs", 1, Arithmetic, 1},
    {Op::Sqrt, "sqrt", 1, Arithmetic, 1},
    {Op::Cbrt, "cbrt", 1, Arithmetic, 8},
    {Op::Exp, "exp", 1, Arithmetic, 8},
    {Op::Expm1, "expm1", 1, Arithmetic, 8},
    {Op::Log, "log", 1, Arithmetic, 8},
    {Op::Log1p, "log1p", 1, Arithmetic, 8},
    {Op::Log1pExp, "log1p_exp", 1, Arithmetic, 8},
    {Op::Sin, "sin", 1, Arithmetic, 8},
    {Op::Cos, "cos", 1, Arithmetic, 8},
    {Op::Tan, "tan", 1, Arithmetic, 8},
    {Op::Asin, "asin", 1, Arithmetic, 8},
    {Op::Acos, "acos", 1, Arithmetic, 8},
    {Op::Atan, "atan", 1, Arithmetic, 8},
    {Op::Sinh, "sinh", 1, Arithmetic, 8},
    {Op::Cosh, "cosh", 1, Arithmetic, 8},
    {Op::Tanh, "tanh", 1, Arithmetic, 8},
    {Op::Erf, "erf", 1, Arithmetic, 8},
    {Op::Erfc, "erfc", 1, Arithmetic, 8},
    {Op::Lgamma, "lgamma", 1, Arithmetic, 8},
    {Op::Floor, "floor", 1, Arithmetic | Rounding, 1},
    {Op::Ceil, "ceil", 1, Arithmetic | Rounding, 1},
    {Op::Trunc, "trunc", 1, Arithmetic | Rounding, 1},
    {Op::Round, "round", 1, Arithmetic | Rounding, 1},
    {Op::Not, "not", 1, Arithmetic | Logic, 1},
    {Op::IsFinite, "is_finite", 1, Arithmetic | Comparison, 1},
    {Op::Rsqrt, "rsqrt", 1, Arithmetic, 2},
    {Op::Add, "add", 2, Arithmetic | Commutes, 1},
    {Op::Sub, "sub", 2, Arithmetic, 1},
    {Op::Mul, "mul", 2, Arithmetic | Commutes, 1},
    {Op::Div, "div", 2, Arithmetic, 1},
    {Op::Min, "min", 2, Arithmetic, 1},
    {Op::Max, "max", 2, Arithmetic, 1},
    {Op::Pow, "pow", 2, Arithmetic, 8},
    {Op::Atan2, "atan2", 2, Arithmetic, 8},
    {Op::Fmod, "fmod", 2, Arithmetic, 8},
    {Op::Hypot, "hypot", 2, Arithmetic, 8},
    {Op::Less, "less", 2, Arithmetic | Comparison, 1},
    {Op::LessEqual, "less_equal", 2, Arithmetic | Comparison, 1},
    {Op::Equal, "equal", 2, Arithmetic | Comparison | Commutes, 1},
    {Op::NotEqual, "not_equal", 2, Arithmetic | Comparison | Commutes, 1},
    {Op::And, "and", 2, Arithmetic | Logic, 1},
    {Op::Or, "or", 2, Arithmetic | Logic, 1},
    {Op::Fma, "fma", 3, Arithmetic, 1},
    {Op::Fms, "fms", 3, Arithmetic, 1},
    {Op::Fnma, "fnma", 3, Arithmetic, 1},
    {Op::Select, "select", 3, Arithmetic, 1},
    {Op::Constant, "constant", 0, Given, 0},
    {Op::Column, "column", 0, Given | Varying, 1},
    {Op::FilterValue, "filter_value", 0, Given, 1},
    {Op::RowValue, "row_value", 0, Given, 1},
    {Op::Particle, "particle", 0, Varying, 1},
    {Op::Parent, "parent", 0, Varying, 1},
    {Op::LogWeight, "log_weight", 0, Varying, 1},
    {Op::Lookup, "lookup", 2, Plain, 1},
    {Op::Recall, "recall", 2, Varying, 1},
    {Op::Uniform, "uniform", 1, Varying | Draw, 1},
    {Op::Normal, "normal", 1, Varying | Draw, 1},
    {Op::Load, "load", 1, Varying | Ordered, 1},
    {Op::Store, "store", 2, Statement | Ordered | WritesArray, 1},
    {Op::Call, "call", 0, Statement | Ordered | WritesArray | Varying, 1},
    {Op::Output, "output", 1, Statement | Result, 1},
    {Op::Weigh, "weigh", 1, Statement | Ordered | Result, 1},
    {Op::Keep, "keep", 2, Statement | Ordered | Result, 1},
    {Op::Check, "check", 3, Statement | Ordered, 1},
    {Op::Copy, "copy", 1, TapeOnly, 0},
    {Op::Guard, "guard", 3, TapeOnly, 0},
    {Op::BeginBranch, "begin_branch", 1, TapeOnly | BeginsRegion, 0},
    {Op::BeginCounted, "begin_counted", 1, TapeOnly | BeginsRegion, 0},
    {Op::BeginUntil, "begin_until", 0, TapeOnly | BeginsRegion, 0},
    {Op::End, "end", 1, TapeOnly | Statement, 0},
    {Op::Region, "region", 0, Statement | Ordered, 0},
    {Op::Carried, "carried", 1, Plain, 0},
    {Op::Pass, "pass", 0, Plain, 0},
    {Op::Random, "random", 1, Varying, 16},
    {Op::PassValue, "pass_value", 1, Plain, 1},
    {Op::SharedLoad, "shared_load", 2, Plain, 1},
});

constexpr bool in_order() {
  for (std::size_t k = 0; k < entries.size(); ++k) {
    if (static_cast<std::size_t>(entries[k].op) != k) return false;
  }
  return entries.back().op == Op::SharedLoad;
}
static_assert(in_order(), "each operation needs one entry, in the order of the enum");

constexpr const Entry& of(Op op) { return entries[static_cast<std::size_t>(op)]; }
constexpr bool has(Op op, int traits) { return (of(op).traits & traits) != 0; }

}  // namespace op_table

constexpr const char* name_of(Op op) { return op_table::of(op).name; }
constexpr int arity(Op op) { return op_table::of(op).arity; }
constexpr double cost_of(Op op) { return op_table::of(op).cost; }
constexpr bool is_arithmetic(Op op) { return op_table::has(op, op_table::Arithmetic); }
constexpr bool commutes(Op op) { return op_table::has(op, op_table::Commutes); }
constexpr bool is_comparison(Op op) { return op_table::has(op, op_table::Comparison); }
constexpr bool is_logic(Op op) { return op_table::has(op, op_table::Logic); }
constexpr bool is_condition(Op op) { return is_comparison(op) || is_logic(op); }
constexpr bool is_rounding(Op op) { return op_table::has(op, op_table::Rounding); }
constexpr bool is_given(Op op) { return op_table::has(op, op_table::Given); }
constexpr bool always_varies(Op op) { return op_table::has(op, op_table::Varying); }
constexpr bool is_draw(Op op) { return op_table::has(op, op_table::Draw); }
constexpr bool is_statement(Op op) { return op_table::has(op, op_table::Statement); }
constexpr bool is_ordered(Op op) { return op_table::has(op, op_table::Ordered); }
constexpr bool writes_array(Op op) { return op_table::has(op, op_table::WritesArray); }
constexpr bool is_result(Op op) { return op_table::has(op, op_table::Result); }
constexpr bool begins_region(Op op) { return op_table::has(op, op_table::BeginsRegion); }
constexpr bool is_tape_only(Op op) { return op_table::has(op, op_table::TapeOnly); }

// The definition of each arithmetic operation. Every backend agrees with this to rounding.
double evaluate(Op op, double a, double b = 0, double c = 0);
// Evaluates one operation for `count` sets of operands.
void evaluate(Op op, std::size_t count, double* out, const double* a, const double* b, const double* c);

}  // namespace shoal
