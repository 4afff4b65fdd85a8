// Random programs, traced and compiled, against the same programs run directly on plain numbers. Their arithmetic is
// on small whole numbers, so every backend must agree exactly.

#include <boost/test/unit_test.hpp>
#include <deque>
#include <random>
#include <shoal/compiler/derivative.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "common/compiled.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

constexpr int columns = 3, inputs = columns + 2, results = 4;

// The kinds of number, then of condition, then of statement; a kind's children are listed in `shapes`.
// clang-format off
enum Kind {
  constant, variable, plus, minus, times, negated, absolute, least, most, halved, squared, chosen, truth, element, entry,
  guarded, drawn, risky,
  less, at_most, equal, negation, both, either,
  set, add_to, store, add_at, exchange, when, if_else, counted, fixed, loop_while, loop_until, local, local_array, block
};
const std::vector<std::string> shapes = {
  "", "", "nn", "nn", "nn", "n", "n", "nn", "nn", "n", "n", "cnn", "c", "n", "n",
  "cnn", "n", "n",
  "nn", "nn", "nn", "c", "cc", "cc",
  "n", "n", "nn", "nn", "", "cs", "css", "ns", "s", "cs", "cs", "nss", "nss", "sss"};
// clang-format on

struct Tree {
  Kind kind;
  unsigned k;
  std::vector<Tree> children;
};

Tree grow(std::mt19937& random, char sort, int depth, bool may_fail) {
  const auto from = [&](Kind first, Kind last) { return static_cast<Kind>(first + random() % (last - first + 1)); };
  const Kind leaf = random() % 4 == 0 ? constant : variable;
  const Kind kind = sort == 'n'   ? (depth <= 0 ? leaf : from(constant, may_fail ? risky : drawn))
                    : sort == 'c' ? from(less, depth <= 1 ? equal : either)
                                  : (depth <= 0 ? from(set, exchange) : from(depth > 2 ? when : set, block));
  Tree tree = {kind, static_cast<unsigned>(random() % 1000)};
  for (const char child : shapes[kind]) {
    tree.children.push_back(
        grow(random, child, sort == 's' && child != 's' ? 1 + static_cast<int>(random() % 3) : depth - 1, may_fail));
  }
  return tree;
}

Tree program(unsigned seed, bool may_fail) {
  std::mt19937 random(seed);
  Tree tree = {block};
  for (int i = 0; i < 3; ++i) tree.children.push_back(grow(random, 's', 4 - i, may_fail));
  return tree;
}

const Table table = {3, -1, 4, 1, -5, 9, 2};

// A plain number, with its derivatives by the columns, and whether it comes from a check that failed.
struct Plain {
  Plain(double value = 0) : value(value) {}
  static Plain linear(double value, double p, const Plain& a, double q = 0, const Plain& b = {}) {
    Plain y = value;
    for (int i = 0; i < columns; ++i) y.slopes[i] = p * a.slopes[i] + q * b.slopes[i];
    y.spoilt = a.spoilt || b.spoilt;
    return y;
  }
  friend Plain operator+(const Plain& a, const Plain& b) { return linear(a.value + b.value, 1, a, 1, b); }
  friend Plain operator-(const Plain& a, const Plain& b) { return linear(a.value - b.value, 1, a, -1, b); }
  friend Plain operator*(const Plain& a, const Plain& b) { return linear(a.value * b.value, b.value, a, a.value, b); }
  friend Plain operator%(const Plain& a, double b) { return linear(std::fmod(a.value, b), 1, a); }
  friend Plain operator-(const Plain& a) { return linear(-a.value, -1, a); }
  friend Plain abs(const Plain& a) { return a.value < 0 ? -a : a; }
  friend Plain floor(const Plain& a) { return linear(std::floor(a.value), 0, a); }
  friend Plain pow(const Plain& a, int /*two*/) { return a * a; }
  friend Plain min(const Plain& a, const Plain& b) { return -max(-a, -b); }
  friend Plain max(const Plain& a, const Plain& b) {
    const double share = a.value == b.value ? 0.5 : a.value > b.value;
    return linear(std::max(a.value, b.value), share, a, 1 - share, b);
  }
  friend Plain select(bool condition, const Plain& a, const Plain& b) { return condition ? a : b; }
  friend bool operator<(const Plain& a, const Plain& b) { return a.value < b.value; }
  friend bool operator<=(const Plain& a, const Plain& b) { return a.value <= b.value; }
  friend bool operator==(const Plain& a, const Plain& b) { return a.value == b.value; }

  double value;
  double slopes[columns] = {};
  bool spoilt = false;
};

using Body = std::function<void()>;

struct Direct {
  using Number = Plain;
  using Condition = bool;
  using Array = std::vector<Plain>;
  static std::size_t position(const Plain& x) { return static_cast<std::size_t>(x.value); }
  static Plain look_up(const Plain& row) { return table.values()[position(row)]; }
  static Plain one() { return 1; }
  static Plain guard(const Plain& x, bool /*valid where it is chosen*/) { return x; }
  Plain risk(Plain x, bool valid) {
    x.spoilt = x.spoilt || !valid;
    any_failed = any_failed || !valid;
    return x;
  }
  static void branch(bool condition, const Body& body, const Body& otherwise) { (condition ? body : otherwise)(); }
  static void repeat(const Plain& count, const std::function<void(const Plain&)>& body) {
    for (int i = 0; i < count.value; ++i) body(i);
  }
  static void repeat_while(const std::function<bool()>& condition, const Body& body) {
    while (condition()) body();
  }
  static void repeat_until(const std::function<bool()>& attempt) {
    while (!attempt()) continue;
  }
  bool any_failed = false;
};

struct Traced {
  using Number = Real;
  using Condition = Bool;
  using Array = Vector;
  static Position position(const Real& x) { return x; }
  static Real look_up(const Real& row) { return table[row]; }
  Real one() const { return may_draw ? Real(standard_uniform() < 1) : Real(1); }
  static Real guard(const Real& x, const Bool& valid) { return checked(x, valid, "not chosen", x); }
  static Real risk(const Real& x, const Bool& valid) { return checked(x, valid, "failed", x); }
  static void branch(const Bool& condition, const Body& body, const Body& otherwise) {
    shoal::branch(condition, body, otherwise);
  }
  static void repeat(const Real& count, const std::function<void(const Real&)>& body) { shoal::repeat(count, body); }
  static void repeat_while(const std::function<Bool()>& condition, const Body& body) {
    shoal::repeat_while(condition, body);
  }
  static void repeat_until(const std::function<Bool()>& attempt) { shoal::repeat_until(attempt); }
  bool may_draw = true;
};

template <class Language>
class Runner {
 public:
  using Number = typename Language::Number;
  using Condition = typename Language::Condition;
  using Array = typename Language::Array;

  Runner(const Tree& tree, const std::vector<Number>& in, Language language = {}) : language(language) {
    variables_.assign(in.begin(), in.end());
    for (const int size : {3, 11}) {
      Array& array = arrays_.emplace_back(size);
      for (int i = 0; i < size; ++i) array[i] = in[i % inputs] + i;
    }
    run(tree);
    out = {variables_[0], variables_[1] - 3 * variables_[2], variables_[3] + 5 * variables_[4], 0};
    for (Array& array : arrays_) {
      for (std::size_t i = 0; i < array.size(); ++i) out[3] = out[3] + array[i] * (1.0 + i);
    }
  }

  Language language;
  std::vector<Number> out;

 private:
  static Number small(const Number& x) { return x % 23; }
  Number below(std::size_t size, const Tree& tree) { return abs(number(tree) % static_cast<double>(size)); }
  Number& variable_of(unsigned k) { return variables_[k % variables_.size()]; }
  Array& array_of(unsigned k) { return arrays_[k % arrays_.size()]; }

  Number number(const Tree& t) {
    const auto n = [&](int i) { return number(t.children[i]); };
    switch (t.kind) {
      case constant: return static_cast<int>(t.k % 7) - 2;
      case variable: return variable_of(t.k);
      case plus: return n(0) + n(1);
      case minus: return n(0) - n(1);
      case times: return t.k % 2 == 0 ? small(n(0)) * n(1) : n(0) * small(n(1));
      case negated: return -n(0);
      case absolute: return abs(n(0));
      case least: return min(n(0), n(1));
      case most: return max(n(0), n(1));
      case halved: return floor(n(0) * 0.5);
      case squared: return pow(small(n(0)), 2);
      case chosen: return select(condition(t.children[0]), n(1), n(2));
      case truth: return select(condition(t.children[0]), Number(1), Number(0));
      case element: return array_of(t.k)[language.position(below(array_of(t.k).size(), t.children[0]))];
      case entry: return language.look_up(below(table.rows(), t.children[0]));
      case guarded: {
        const Condition valid = condition(t.children[0]);
        return select(valid, language.guard(n(1), valid) + 1, n(2));
      }
      case drawn: return n(0) * language.one();
      default: return language.risk(n(0), !(n(0) == static_cast<int>(t.k % 7)));
    }
  }

  Condition condition(const Tree& t) {
    const auto n = [&](int i) { return number(t.children[i]); };
    if (t.kind <= equal) return t.kind == less ? n(0) < n(1) : t.kind == at_most ? n(0) <= n(1) : n(0) % 3 == n(1) % 3;
    const Condition first = condition(t.children[0]);
    if (t.kind == negation) return !first;
    const Condition second = condition(t.children[1]);
    return t.kind == both ? first && second : first || second;
  }

  void run_with(const Number& value, const Tree& t) {
    variables_.push_back(value);
    for (const Tree& child : t.children) {
      if (child.kind >= set) run(child);
    }
    variables_.pop_back();
  }

  void run_loop(const Tree& t) {
    Number passes = 0;
    const auto pass = [&] {
      run_with(passes, t);
      passes = passes + 1;
    };
    const auto going = [&] { return passes < 3 && condition(t.children[0]); };
    if (t.kind == loop_while) return language.repeat_while(going, pass);
    language.repeat_until([&] {
      pass();
      return !going();
    });
  }

  void run(const Tree& t) {
    const auto n = [&](int i) { return number(t.children[i]); };
    const auto body = [&](std::size_t i) { return [&, i] { i < t.children.size() ? run(t.children[i]) : void(); }; };
    const auto pass = [&](const Number& i) { run_with(i, t); };
    Array& array = array_of(t.k);
    switch (t.kind) {
      case set: variable_of(t.k) = small(n(0)); break;
      case add_to: variable_of(t.k) = variable_of(t.k) + small(n(0)); break;
      case store: array[language.position(below(array.size(), t.children[0]))] = small(n(1)); break;
      case add_at: array[t.k / 7 % array.size()] = small(n(0) + n(1)); break;
      case exchange: std::swap(variable_of(t.k), variable_of(t.k / 10)); break;
      case when:
      case if_else: language.branch(condition(t.children[0]), body(1), body(2)); break;
      case counted: language.repeat(below(4, t.children[0]), pass); break;
      case fixed: language.repeat(t.k % 10 == 0 ? 12 : t.k % 5, pass); break;
      case loop_while:
      case loop_until: run_loop(t); break;
      case local: run_with(small(n(0)), t); break;
      case local_array:
        arrays_.emplace_back(2 + t.k % 10, small(n(0)));
        run_with(0, t);
        arrays_.pop_back();
        break;
      default: run_with(1, t);
    }
  }

  std::deque<Number> variables_;
  std::deque<Array> arrays_;
};

Values random_inputs(std::mt19937& random) {
  Values in;
  for (int i = 0; i < columns; ++i) in.push_back(static_cast<int>(random() % 21) - 10);
  in.insert(in.end(), {4, -3});
  return in;
}

Runner<Direct> run_directly(const Tree& tree, const Values& values) {
  std::vector<Plain> in(values.begin(), values.end());
  for (int i = 0; i < columns; ++i) in[i].slopes[i] = 1;
  return {tree, in};
}

Graph graph_of(const Code& code) {
  Trace trace(Precision::Double);
  const Reals out =
      code({trace.column(0), trace.column(1), trace.column(2), trace.filter_input(0), trace.row_input(0)});
  for (std::size_t k = 0; k < out.size(); ++k) trace.output(k, out[k]);
  return compile(*trace.finish(), Purpose::Run, [](const char*, const Graph& graph) { verify(graph); });
}

ParticleOutputs run_graph(const Graph& graph, const Values& in) {
  return interpret(graph, {.columns = in, .filter_inputs = {in[columns]}, .row_inputs = {in[columns + 1]}});
}

// SHOAL_RANDOM_PROGRAMS multiplies the number of programs, for a longer search.
unsigned programs(unsigned usual) {
  const char* factor = std::getenv("SHOAL_RANDOM_PROGRAMS");
  return factor == nullptr ? usual : usual * std::stoi(factor);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(random_programs)

BOOST_AUTO_TEST_CASE(every_backend_agrees_with_plain_numbers) {
  constexpr unsigned together = 12;
  for (unsigned first = 0; first < programs(together); first += together) {
    std::vector<Tree> trees;
    std::vector<Code> pieces;
    for (unsigned k = 0; k < together; ++k) {
      trees.push_back(program(first + k, false));
      pieces.emplace_back([&, k](const Reals& in) { return Runner<Traced>(trees[k], in).out; });
    }
    std::mt19937 random(first);
    Rows rows(150);
    for (Values& row : rows) row = random_inputs(random);
    std::vector<Rows> expected(together);
    for (unsigned k = 0; k < together; ++k) {
      for (const Values& row : rows) {
        Values& values = expected[k].emplace_back();
        for (const Plain& x : run_directly(trees[k], row).out) values.push_back(x.value);
      }
    }
    for (const auto& backend : backends()) {
      Compiled compiled(backend, pieces, columns, results);
      compiled.filter_input = rows[0][columns];
      compiled.row_input = rows[0][columns + 1];
      for (unsigned k = 0; k < together; ++k)
        BOOST_TEST((compiled(k, rows) == expected[k]), backend << ", program " << first + k);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_failed_check_is_an_error_if_a_result_comes_from_it) {
  int errors = 0, clean = 0;
  for (unsigned seed = 0; seed < programs(150); ++seed) {
    const Tree tree = program(seed, true);
    const Graph graph = graph_of([&](const Reals& in) { return Runner<Traced>(tree, in).out; });
    std::mt19937 random(seed);
    for (int particle = 0; particle < 8; ++particle) {
      const Values in = random_inputs(random);
      const Runner<Direct> expected = run_directly(tree, in);
      const ParticleOutputs found = run_graph(graph, in);
      ++(found.fault ? errors : clean);
      BOOST_TEST((!found.fault || expected.language.any_failed), "a false alarm in program " << seed);
      for (int k = 0; k < results && !found.fault; ++k) {
        BOOST_TEST(!expected.out[k].spoilt, "a missed error in program " << seed);
        BOOST_TEST(found.columns.at(k) == expected.out[k].value, "a wrong value in program " << seed);
      }
    }
  }
  BOOST_TEST((errors > 50 && clean > 500));
}

BOOST_AUTO_TEST_CASE(derivatives_agree_with_dual_numbers) {
  for (unsigned seed = 0; seed < programs(60); ++seed) {
    const Tree tree = program(seed, false);
    const Graph graph = graph_of([&](const Reals& in) {
      const auto function = [&](const Vector& x) {
        return Runner<Traced>(tree, {x[0], x[1], x[2], in[3], in[4]}, {.may_draw = false}).out;
      };
      const auto [value, jacobian] = value_and_jacobian(function, {in[0], in[1], in[2]});
      Reals out(value.begin(), value.end());
      for (const Real& slope : jacobian.elements()) out.push_back(slope);
      return out;
    });
    std::mt19937 random(seed);
    for (int particle = 0; particle < 8; ++particle) {
      const Values in = random_inputs(random);
      const std::vector<Plain> expected = run_directly(tree, in).out;
      const ParticleOutputs found = run_graph(graph, in);
      BOOST_REQUIRE_MESSAGE(!found.fault, "a false alarm in program " << seed);
      for (int k = 0; k < results; ++k) {
        BOOST_TEST(found.columns.at(k) == expected[k].value, "a wrong value in program " << seed);
        for (int i = 0; i < columns; ++i) {
          const double slope = expected[k].slopes[i];
          BOOST_TEST(std::fabs(found.columns.at(results + k * columns + i) - slope) <= 1e-9 * std::fabs(slope),
                     "a wrong derivative in program " << seed);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
