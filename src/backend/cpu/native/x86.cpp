// Chains as AVX2 or AVX-512 code, assembled by Xbyak. A loop takes several vectors of particles at a time, so that
// their chains of latency overlap, and each term has that many registers.

#include "backend/cpu/native/generator.hpp"

#if defined(__x86_64__)
#include <sys/mman.h>
#include <xbyak/xbyak.h>

#include <deque>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/native/registers.hpp"

namespace shoal::cpu {
namespace {

using Xbyak::Xmm;

// Emits the single-precision or the double-precision form of a vector instruction.
#define SHOAL_PACKED(name, ...) (single_ ? name##ps(__VA_ARGS__) : name##pd(__VA_ARGS__))

// The general registers are: rdi the Tile, rsi the machine's memory, rcx the offset of the loop's first particle in
// bytes, rdx the offset at which it ends, and r8 their sum with the memory; rax and r9 are scratch.
class ChainWriter : public Xbyak::CodeGenerator {
 public:
  ChainWriter(std::span<std::uint8_t> buffer, bool avx512, bool single)
      : CodeGenerator(buffer.size(), buffer.data()), avx512_(avx512), single_(single) {}

  std::span<const std::uint8_t> write(const Formulas& chain) {
    reset();
    chain_ = &chain;
    failures_.clear();
    const int for_terms = avx512_ ? 28 : 10;
    vectors_ = avx512_ && Registers::pressure(chain) <= 9 ? 4 : 2;
    Registers registers(chain, for_terms / vectors_, [&](int reg, Home home, bool load) { move(reg, home, load); });
    registers_ = &registers;

    Xbyak::Label top, done;
    push(rbp);
    mov(rbp, rsp);
    and_(rsp, -64);
    sub(rsp, 0x10000);
    const std::size_t stack_size_at = getSize() - 4;
    mov(rsi, ptr[rdi + offsetof(Tile<float>, memory)]);
    imul(rdx, ptr[rdi + offsetof(Tile<float>, count)], real_bytes());
    xor_(ecx, ecx);
    L(top);
    lea(r8, ptr[rsi + rcx]);
    for (const Formula& formula : chain.list) write(formula);
    add(rcx, vectors_ * vector_bytes());
    cmp(rcx, rdx);
    jb(top, T_NEAR);
    mov(rax, -1);
    L(done);
    vzeroupper();
    leave();
    ret();
    for (Failure& failure : failures_) write(failure, done);
    rewrite(stack_size_at, std::uint64_t{registers.stack_places} * vectors_ * vector_bytes(), 4);
    return {getCode(), getSize()};
  }

 private:
  // An operand's registers. A scalar has one for all the vectors.
  struct Source {
    int first = 0, step = 0;
  };
  struct Failure {
    Xbyak::Label entry, resume;
    int vector;
    std::uint32_t needed;
  };

  int real_bytes() const { return single_ ? 4 : 8; }
  int vector_bytes() const { return avx512_ ? 64 : 32; }
  Xmm reg(int number) const { return avx512_ ? Xmm(Xbyak::Zmm(number)) : Xmm(Xbyak::Ymm(number)); }
  Xmm at(Source source, int vector) const { return reg(source.first + source.step * vector); }
  Source group(int number) const { return {number * vectors_, 1}; }
  int scratch(int number) const { return (avx512_ ? 28 : 12) + number; }  // scratch 0 to 2 hold scalar operands
  Xmm spare() const { return reg(scratch(3)); }
  // Where a test's outcome is: for AVX-512 a mask register, and otherwise a vector of all ones or all zeros.
  Xbyak::Opmask mask(int vector) const { return Xbyak::Opmask(1 + vector); }
  Xmm wide_mask(int vector) const { return reg(10 + vector); }

  void move(int number, Home home, bool load) {
    for (int v = 0; v < vectors_; ++v) {
      const std::size_t offset = std::size_t{home.place} * (home.on_stack ? vectors_ * vector_bytes() : real_bytes());
      const Xbyak::Address address = ptr[(home.on_stack ? rsp : r8) + offset + v * vector_bytes()];
      load ? vmovups(at(group(number), v), address) : vmovups(address, at(group(number), v));
    }
  }

  Source read(Term term, int position) {
    if (term == none) return {};
    const Formulas::Source& source = chain_->terms[term];
    if (!source.scalar) return group(registers_->read(term));
    const Xbyak::Address address = ptr[rsi + std::size_t{source.address} * real_bytes()];
    const Xmm to = reg(scratch(position));
    single_ ? vbroadcastss(to, address) : vbroadcastsd(static_cast<const Xbyak::Ymm&>(to), address);
    return {scratch(position), 0};
  }

  static int predicate(const Comparison& comparison) {
    const int plain = comparison.act == Act::Equal       ? 0
                      : comparison.act == Act::Less      ? 1
                      : comparison.act == Act::LessEqual ? 2
                                                         : 4;
    return comparison.negated ? plain ^ 4 : plain;
  }

  void write(const Test& test) {
    for (const Comparison& comparison : test.all) {
      const bool first = &comparison == test.all.data();
      const Source a = read(comparison.a, 0), b = read(comparison.b, 1);
      for (int v = 0; v < vectors_; ++v) {
        if (avx512_) {
          SHOAL_PACKED(vcmp, first ? mask(v) : mask(v) | mask(v), at(a, v), at(b, v), predicate(comparison));
          continue;
        }
        SHOAL_PACKED(vcmp, first ? wide_mask(v) : spare(), at(a, v), at(b, v), predicate(comparison));
        if (!first) vandps(wide_mask(v), wide_mask(v), spare());
      }
      registers_->release();
    }
  }

  // Sets a bit of eax for each lane of a vector that failed the test, and the zero flag if there is none.
  void find_failures(int vector, bool negated) {
    avx512_ ? kmovw(eax, mask(vector)) : SHOAL_PACKED(vmovmsk, eax, wide_mask(vector));
    negated ? test(eax, eax) : xor_(eax, (1 << vector_bytes() / real_bytes()) - 1);
  }

  void require(const Formula& formula) {
    for (int v = 0; v < vectors_; ++v) {
      Failure& failure = failures_.emplace_back();
      failure.vector = v, failure.needed = formula.place;
      find_failures(v, formula.test.negated);
      jnz(failure.entry, T_NEAR);
      L(failure.resume);
    }
  }

  // Writes the code that runs when a check fails. It resumes the chain if the check does not apply, or if only padding
  // failed it.
  void write(Failure& failure, Xbyak::Label& done) {
    L(failure.entry);
    const std::size_t needed = std::size_t{failure.needed} * real_bytes();
    cmp(dword[rsi + needed + real_bytes() - 4], 0);
    je(failure.resume, T_NEAR);
    tzcnt(eax, eax);
    mov(r9, rcx);
    shr(r9, single_ ? 2 : 3);
    lea(rax, ptr[rax + r9 + failure.vector * vector_bytes() / real_bytes()]);
    cmp(rax, ptr[rdi + offsetof(Tile<float>, count)]);
    jae(failure.resume, T_NEAR);
    jmp(done, T_NEAR);
  }

  void store(const Formula& formula) {
    const Term term = formula.in[0];
    const bool in_place = formula.act == Act::Store && registers_->is_at(term, formula.place);
    const Source value = read(term, 0);
    if (formula.act == Act::Store) {
      registers_->claim_slot(term, formula.place);
      lea(rax, ptr[r8 + std::size_t{formula.place} * real_bytes()]);
    } else if (formula.act == Act::Output) {
      imul(rax, ptr[rdi + offsetof(Tile<float>, column_stride)], static_cast<int>(formula.place) * real_bytes());
      add(rax, ptr[rdi + offsetof(Tile<float>, outputs)]);
      add(rax, rcx);
    } else {
      mov(rax, ptr[rdi + offsetof(Tile<float>, log_factors)]);
      add(rax, rcx);
    }
    for (int v = 0; v < vectors_ && !in_place; ++v) {
      // The hardware prefetcher cannot follow so many columns, so each store asks for its next page.
      if (formula.act == Act::Output && v * vector_bytes() % 64 == 0) prefetcht1(ptr[rax + 4096 + v * vector_bytes()]);
      vmovups(ptr[rax + v * vector_bytes()], at(value, v));
    }
    registers_->release();
  }

  // The minimum or maximum, keeping a NaN. x86's instructions give their second operand if either is NaN, so the first
  // is tested too, unless it cannot be NaN.
  void extreme(bool least, const Xmm& out, const Xmm& a, const Xmm& b, bool a_may_be_nan) {
    const Xmm plain = a_may_be_nan ? spare() : out;
    least ? SHOAL_PACKED(vmin, plain, a, b) : SHOAL_PACKED(vmax, plain, a, b);
    if (!a_may_be_nan) return;
    constexpr int unordered = 3;
    avx512_ ? SHOAL_PACKED(vcmp, mask(0), a, a, unordered) : SHOAL_PACKED(vcmp, wide_mask(0), a, a, unordered);
    choose(0, out, a, plain);
  }

  void choose(int vector, const Xmm& out, const Xmm& if_true, const Xmm& if_false) {
    avx512_ ? SHOAL_PACKED(vblendm, out | mask(vector), if_false, if_true)
            : SHOAL_PACKED(vblendv, out, if_false, if_true, wide_mask(vector));
  }

  // A fused multiply-add. The instruction overwrites one of its operands, so its form is chosen to suit `out`.
  void fused(Act act, const Xmm& out, Xmm a, Xmm b, const Xmm& c) {
    if (out.getIdx() == c.getIdx()) {
      return act == Act::Fma   ? SHOAL_PACKED(vfmadd231, out, a, b)
             : act == Act::Fms ? SHOAL_PACKED(vfmsub231, out, a, b)
                               : SHOAL_PACKED(vfnmadd231, out, a, b);
    }
    if (out.getIdx() == b.getIdx()) std::swap(a, b);
    if (out.getIdx() != a.getIdx()) vmovaps(out, a);
    act == Act::Fma   ? SHOAL_PACKED(vfmadd213, out, b, c)
    : act == Act::Fms ? SHOAL_PACKED(vfmsub213, out, b, c)
                      : SHOAL_PACKED(vfnmadd213, out, b, c);
  }

  // Loads the mask that has every bit but the sign.
  void set_magnitude_bits(const Xmm& to) {
    avx512_ ? vpternlogd(to, to, to, 0xFF) : vpcmpeqd(to, to, to);
    single_ ? vpsrld(to, to, 1) : vpsrlq(to, to, 1);
  }

  void compute(const Formula& formula) {
    std::array<Term, 3> in = formula.in;
    const auto never_nan = [&](Term term) { return chain_->terms[term].never_nan; };
    const bool is_extreme = formula.act == Act::Min || formula.act == Act::Max;
    if (formula.test.negated || (is_extreme && never_nan(in[1]))) std::swap(in[0], in[1]);
    const std::array<Source, 3> sources = {read(in[0], 0), read(in[1], 1), read(in[2], 2)};
    registers_->release();
    int reused = -1;
    for (const Source source : sources) {
      if (source.step != 0 && registers_->is_free(source.first / vectors_)) reused = source.first / vectors_;
    }
    const Source result = group(registers_->write(formula.out, reused));
    if (formula.act == Act::Abs) set_magnitude_bits(spare());
    for (int v = 0; v < vectors_; ++v) {
      constexpr int round_down = 9;
      const Xmm out = at(result, v), a = at(sources[0], v), b = at(sources[1], v);
      switch (formula.act) {
        case Act::Abs: vandps(out, a, spare()); break;
        case Act::Sqrt: SHOAL_PACKED(vsqrt, out, a); break;
        case Act::Floor:
          avx512_ ? SHOAL_PACKED(vrndscale, out, a, round_down) : SHOAL_PACKED(vround, out, a, round_down);
          break;
        case Act::Add: SHOAL_PACKED(vadd, out, a, b); break;
        case Act::Sub: SHOAL_PACKED(vsub, out, a, b); break;
        case Act::Mul: SHOAL_PACKED(vmul, out, a, b); break;
        case Act::Div: SHOAL_PACKED(vdiv, out, a, b); break;
        case Act::Min:
        case Act::Max: extreme(formula.act == Act::Min, out, a, b, !never_nan(in[0])); break;
        case Act::Select: choose(v, out, a, b); break;
        default: fused(formula.act, out, a, b, at(sources[2], v));
      }
    }
  }

  void write(const Formula& formula) {
    write(formula.test);
    if (formula.out != none) return compute(formula);
    formula.act == Act::RequireEqual ? require(formula) : store(formula);
  }

  bool avx512_, single_;
  int vectors_ = 0;
  const Formulas* chain_ = nullptr;
  Registers* registers_ = nullptr;
  std::deque<Failure> failures_;
};

#undef SHOAL_PACKED

class X86Generator final : public ChainGenerator {
 public:
  X86Generator(bool avx512, bool single) : writer_({buffer_.get(), buffer_size}, avx512, single) {}

  std::uint32_t add(const Formulas& chain) override {
    constexpr std::uint8_t trap = 0xCC;
    const std::size_t start = (code_.size() + 63) / 64 * 64;
    const std::span<const std::uint8_t> bytes = writer_.write(chain);
    code_.resize(start, trap);
    code_.insert(code_.end(), bytes.begin(), bytes.end());
    return static_cast<std::uint32_t>(start);
  }

  // The pages are never writable and executable at once.
  std::shared_ptr<const std::byte> finish() override {
    const std::size_t size = code_.size() + 1;
    void* const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return nullptr;
    std::shared_ptr<const std::byte> code(static_cast<std::byte*>(pages),
                                          [=](const std::byte*) { munmap(pages, size); });
    std::ranges::copy(code_, static_cast<std::uint8_t*>(pages));
    return mprotect(pages, size, PROT_READ | PROT_EXEC) == 0 ? code : nullptr;
  }

 private:
  static constexpr std::size_t buffer_size = longest_generated_chain * 1024;

  std::unique_ptr<std::uint8_t[]> buffer_ = std::make_unique_for_overwrite<std::uint8_t[]>(buffer_size);
  ChainWriter writer_;
  std::vector<std::uint8_t> code_;
};

}  // namespace

std::unique_ptr<ChainGenerator> chain_generator(InstructionSet instructions, Precision precision) {
  if (instructions == InstructionSet::Baseline) return nullptr;
  return std::make_unique<X86Generator>(instructions == InstructionSet::Avx512, precision == Precision::Single);
}

}  // namespace shoal::cpu
#else
std::unique_ptr<shoal::cpu::ChainGenerator> shoal::cpu::chain_generator(InstructionSet, Precision) { return nullptr; }
#endif
