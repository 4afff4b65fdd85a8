#pragma once
// The instructions of the CPU's interpreter. A run of cheap arithmetic is a chain, and each of its operations is a
// link. A chain keeps one running value, the accumulator, in vector registers for hundreds of particles at once, and
// each link updates it. So most intermediate values never touch memory.

#include <cstdint>

namespace shoal::cpu {

// Where an operand is: A, in the accumulator; V, in a slot (an array with a value for each particle of the tile); S, in
// a scalar that all particles share; or N, absent.
enum class Place : std::uint8_t { A, V, S, N };

// clang-format off
// What a link does.
enum class Act : std::uint8_t {
  Load, Abs, Sqrt, Floor, Add, Sub, Mul, Div, Min, Max, Less, LessEqual, Equal, NotEqual, Fma, Fms, Fnma, Select,
  // These leave the accumulator as it is.
  Store,        // to slot `a`
  Output,       // to column `a`
  Weigh,
  AddScaled,    // adds the accumulator times the scalar b to slot `a`
  RequireLess,  // a particle fails unless a < b, or the scalar c is 0
  RequireLessEqual,
  RequireEqual,
  RequireFinite
};

#define SHOAL_COMMUTING(X, act) X(act, V, A, N) X(act, S, A, N)
#define SHOAL_ORDERED(X, act) SHOAL_COMMUTING(X, act) X(act, A, V, N) X(act, A, S, N)
#define SHOAL_FUSED(X, act) \
  X(act, V, A, V) X(act, V, A, S) X(act, S, A, V) X(act, S, A, S) X(act, V, V, A) X(act, S, V, A)
#define SHOAL_REQUIRED(X, act) X(act, V, A, S) X(act, S, A, S) X(act, A, V, S) X(act, A, S, S)

// Every instruction that the interpreter has: its operation, and where each of its operands a, b and c is.
#define SHOAL_LINKS(X) \
  X(Load, V, N, N) X(Load, S, N, N) X(Store, A, N, N) X(Output, A, N, N) X(Weigh, A, N, N) \
  X(AddScaled, V, S, N) \
  X(Abs, A, N, N) X(Sqrt, A, N, N) X(Floor, A, N, N) \
  SHOAL_COMMUTING(X, Add) SHOAL_COMMUTING(X, Mul) X(Mul, A, A, N) SHOAL_ORDERED(X, Sub) SHOAL_ORDERED(X, Div) \
  SHOAL_COMMUTING(X, Min) SHOAL_COMMUTING(X, Max) SHOAL_COMMUTING(X, Equal) SHOAL_COMMUTING(X, NotEqual) \
  SHOAL_ORDERED(X, Less) SHOAL_ORDERED(X, LessEqual) \
  SHOAL_FUSED(X, Fma) SHOAL_FUSED(X, Fms) SHOAL_FUSED(X, Fnma) X(Fma, A, A, V) X(Fma, A, A, S) \
  X(Select, A, V, V) X(Select, A, V, S) X(Select, A, S, V) X(Select, A, S, S) \
  X(Select, V, A, V) X(Select, V, A, S) X(Select, V, V, A) X(Select, V, S, A) \
  X(Select, S, A, V) X(Select, S, A, S) X(Select, S, V, A) X(Select, S, S, A) \
  SHOAL_REQUIRED(X, RequireLess) SHOAL_REQUIRED(X, RequireLessEqual) X(RequireEqual, V, A, S) \
  X(RequireFinite, A, N, S)

enum class LinkKind : std::uint8_t {
#define SHOAL_NAME(act, a, b, c) act##a##b##c,
  SHOAL_LINKS(SHOAL_NAME)
#undef SHOAL_NAME
  End
};
// clang-format on

struct Link {
  LinkKind kind;
  std::uint32_t a, b, c;  // the operands' offsets in Tile::memory, counted in reals
};

}  // namespace shoal::cpu
