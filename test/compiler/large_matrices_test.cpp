// Matrices that are large enough for loops, against plain arithmetic.

#include <boost/test/unit_test.hpp>
#include <numeric>
#include <shoal/shoal.hpp>

#include "common/compiled.hpp"
#include "common/messages.hpp"

using namespace shoal;
using test::Reals;
using test::Values;

namespace {

double site(std::size_t i) { return static_cast<double>(i) * 0.3 + std::sin(static_cast<double>(i * i)) * 0.1; }
double signal(std::size_t i) { return std::cos(site(i)) + 0.1 * std::sin(static_cast<double>(7 * i)); }

template <class Number>
Number kernel(std::size_t i, std::size_t j, const Number& scale, const Number& length, const Number& noise) {
  using std::exp;
  const double gap = site(i) - site(j);
  Number value = scale * exp(-gap * gap / (2 * length * length));
  if (i == j) value += noise;
  return value;
}

Matrix covariance(std::size_t size, const Real& scale, const Real& length, const Real& noise) {
  Matrix k(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) k(i, j) = k(j, i) = kernel(i, j, scale, length, noise);
  }
  return k;
}

Vector signals(std::size_t size) {
  Vector y(size);
  for (std::size_t i = 0; i < size; ++i) y[i] = signal(i);
  return y;
}

// Of every `stride`-th signal, by the textbook's factorisation. `at` has the scale, length, noise and mean.
double plain_log_density(std::size_t size, const Values& at, std::size_t stride = 1) {
  const std::size_t n = (size + stride - 1) / stride;
  Values lower(n * n), z(n);
  double total = -0.5 * static_cast<double>(n) * std::log(2 * M_PI);
  for (std::size_t i = 0; i < n; ++i) {
    z[i] = signal(i * stride) - at[3];
    for (std::size_t j = 0; j <= i; ++j) {
      double left = kernel(i * stride, j * stride, at[0], at[1], at[2]);
      for (std::size_t k = 0; k < j; ++k) left -= lower[i * n + k] * lower[j * n + k];
      lower[i * n + j] = j < i ? left / lower[j * n + j] : std::sqrt(left);
      z[i] = j < i ? z[i] - lower[i * n + j] * z[j] : z[i] / lower[i * n + i];
    }
    total -= std::log(lower[i * n + i]) + z[i] * z[i] / 2;
  }
  return total;
}

test::Code density_and_gradient(std::size_t size, std::size_t stride = 1) {
  return [=](const Reals& in) {
    const auto density = [&](const Vector& at) {
      Vector y = signals(size);
      for (std::size_t i = 0; i < size; ++i) y[i] = i % stride == 0 ? y[i] : NAN;
      return log_marginal_density(MultivariateNormal(Vector(size, at[3]), covariance(size, at[0], at[1], at[2])), y);
    };
    const ValueAndGradient found = value_and_gradient(density, {in[0], in[1], in[2], in[3]});
    return Reals{found.value, found.gradient[0], found.gradient[1], found.gradient[2], found.gradient[3]};
  };
}

void check_density(const Values& found, std::size_t size, const Values& at, double tolerance, std::size_t stride = 1) {
  BOOST_TEST(std::abs(found[0] - plain_log_density(size, at, stride)) < tolerance * static_cast<double>(size));
  for (std::size_t k = 0; k < 4; ++k) {
    Values up = at, down = at;
    up[k] += 1e-5, down[k] -= 1e-5;
    const double slope = (plain_log_density(size, up, stride) - plain_log_density(size, down, stride)) / 2e-5;
    BOOST_TEST(std::abs(found[k + 1] - slope) < 10 * tolerance * (1 + std::abs(slope)),
               "by " << k << ": " << found[k + 1] << " for " << slope);
  }
}

double entry(std::size_t i, std::size_t j) { return std::sin(static_cast<double>(i * i + 3 * j * j + i * j + 1)); }

Table table_of(std::size_t rows, std::size_t columns) {
  Values values(rows * columns);
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = entry(k / columns, k % columns);
  return Table(values, columns);
}

Real largest_gap(const Vector& a, const Vector& b) {
  Real largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) largest = select(abs(a[i] - b[i]) <= largest, largest, abs(a[i] - b[i]));
  return largest;
}

std::size_t operations(const test::Code& code) {
  return compile(*test::trace_code(code, 4, Precision::Double)).operations;
}

const Values point = {1.3, 0.8, 0.2, 0.1};

}  // namespace

BOOST_AUTO_TEST_SUITE(large_matrices)

BOOST_AUTO_TEST_CASE(a_gaussian_process_has_its_density_and_gradient) {
  for (const test::TestBackend& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const test::Rows points = {point, {0.5, 2, 0.4, -1}};
    const test::Rows found = test::Compiled(backend, {density_and_gradient(45)}, 4, 5)(0, points);
    for (std::size_t p = 0; p < points.size(); ++p)
      check_density(found[p], 45, points[p], backend.single() ? 1e-4 : 1e-7);
  }
  check_density(test::interpreted(density_and_gradient(90, 2), point), 90, point, 1e-7, 2);
}

BOOST_AUTO_TEST_CASE(five_hundred_points_take_little_code) {
  const test::Compiled compiled(test::backends().front(), {density_and_gradient(500)}, 4, 5);
  check_density(compiled(0, {point})[0], 500, point, 1e-7);
  BOOST_TEST(operations(density_and_gradient(200)) < 30'000u);
}

BOOST_AUTO_TEST_CASE(a_covariance_may_be_constant_or_given_by_its_factor) {
  const auto code = [](const Reals& in) {
    const Vector mean(200, in[3]);
    const MultivariateNormal fixed(mean, covariance(200, point[0], point[1], point[2]));
    const auto factored = MultivariateNormal::from_cholesky(mean, cholesky(covariance(200, in[0], in[1], in[2])));
    return Reals{log_density(fixed, signals(200)), log_density(factored, signals(200))};
  };
  for (const double found : test::interpreted(code, point))
    BOOST_TEST(std::abs(found - plain_log_density(200, point)) < 1e-8);
}

// Whitened, a draw is independent standard normals.
BOOST_AUTO_TEST_CASE(a_large_draw_has_its_covariance) {
  const auto code = [](const Reals& in) {
    const Matrix k = covariance(50, in[0], in[1], in[2]);
    const Vector x = draw(MultivariateNormal(Vector(50), k));
    return Reals{dot(x, solve(k, x)), x[20] * x[22]};
  };
  const test::Rows draws = test::Compiled(test::backends().front(), {code}, 4, 2).draws(0, point, 2000);
  const auto mean = [](const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0) / 2000; };
  BOOST_TEST(std::abs(mean(draws[0]) - 50) < 5 * std::sqrt(100.0 / 2000));
  BOOST_TEST(std::abs(mean(draws[1]) - kernel(20, 22, point[0], point[1], point[2])) < 5 * std::sqrt(3.5 / 2000));
}

BOOST_AUTO_TEST_CASE(products_agree_with_plain_sums) {
  constexpr std::size_t rows = 403, columns = 300;
  const Table table = table_of(rows, columns);
  const auto code = [&](const Reals& in) {
    const Vector x = in[0] * signals(columns);
    Vector plain(rows), scaled(rows);
    for (std::size_t i = 0; i < rows; ++i) {
      double total = 0;
      for (std::size_t j = 0; j < columns; ++j) total += entry(i, j) * signal(j);
      plain[i] = in[0] * total, scaled[i] = (in[1] + static_cast<double>(i)) * plain[i] / rows;
    }
    Matrix given = table, filled(rows, columns), by_row(rows, columns);
    for (std::size_t i = 0; i < rows; ++i) {
      const Real own = (in[1] + static_cast<double>(i)) / rows;
      for (std::size_t j = 0; j < columns; ++j) filled(i, j) = entry(i, j), by_row(i, j) = own * entry(i, j);
    }
    Reals gaps(3);
    repeat(in[2], [&] {
      gaps[0] = max(largest_gap(given * x, plain), abs(given(2, 5) - entry(2, 5)));
      gaps[1] = max(largest_gap(filled * x, plain), largest_gap(by_row * x, scaled));
      gaps[2] = largest_gap(transpose(transpose(in[1] * given + given) / 2) * x, (in[1] + 1) / 2 * plain);
    });
    return gaps;
  };
  for (const test::TestBackend& backend : test::backends_for_large_programs()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const test::Rows found = test::Compiled(backend, {code}, 3, 3)(0, {{1.5, 0.5, 2}});
    for (const double gap : found[0]) BOOST_TEST(gap < 1000 * backend.epsilon());
  }
}

BOOST_AUTO_TEST_CASE(solutions_undo_products) {
  const auto code = [](const Reals& in) {
    const Matrix a = in[0] * Matrix(table_of(70, 70)), k = covariance(200, in[0], in[1], in[2]), lower = cholesky(k);
    const Vector b = signals(70), y = signals(200);
    return Reals{largest_gap(a * solve(a, b), b),
                 largest_gap((inverse(a) * a).elements(), Matrix::identity(70).elements()),
                 largest_gap(k * solve_upper(transpose(lower), solve_lower(lower, y)), y),
                 determinant(a) * determinant(inverse(a)) - 1};
  };
  const test::Rows found = test::Compiled(test::backends().front(), {code}, 4, 4)(0, {point, {0.7, 1, 0.3, 0}});
  for (const Values& gaps : found) {
    for (const double gap : gaps) BOOST_TEST(std::abs(gap) < 1e-9);
  }
  const auto reversal = [](const Reals& in) {
    Matrix a(50, 50);
    for (std::size_t i = 0; i < 50; ++i) a(i, 49 - i) = in[0];
    return Reals{determinant(a)};
  };
  BOOST_TEST(test::interpreted(reversal, {2})[0] == -0x1p50);
}

BOOST_AUTO_TEST_CASE(a_matrix_that_a_loop_changes_is_read_anew) {
  const auto growing = [](std::size_t size) {
    return [size](const Reals& in) {
      Matrix a(size, size, 1);
      Real total = 0;
      repeat(in[0], [&] {
        total += (a * Vector(size, in[1]))[0];
        a(0, 0) += 1;
      });
      return Reals{total};
    };
  };
  BOOST_TEST(test::interpreted(growing(130), {3, 1})[0] == 3 * 130 + 3);
  const auto powers = [](const Reals& in) {
    Vector x(150, 1);
    repeat(in[0], [&] { x = Matrix(150, 150, 2) * x; });
    return Reals{x[0]};
  };
  BOOST_TEST(test::interpreted(powers, {2})[0] == 300 * 300);
  test::check_error<ModelError>([&] { test::interpreted(growing(400), {3, 1}); }, {"make the matrix inside the loop"});
}

BOOST_AUTO_TEST_CASE(a_model_may_use_them_in_substeps) {
  struct Patches : Model {
    States x = states("x", 150);
    void initial() override {
      for (State& each : x) each = 1;
    }
    void move() override {
      const Table mixing(Values(std::size_t{150} * 150, 0.01), 150);
      substeps(dt(), 0.5, [&](const Real&) {
        const Vector mixed = Matrix(mixing) * x;
        repeat(150, [&](const Real& u) { x[u] = mixed[u]; });
      });
    }
  };
  const Simulation found = simulate(Patches(), {.paths = {.count = 2}, .rows = 2, .run = {.device = "cpu", .seed = 1}});
  BOOST_TEST(std::abs(found.estimates["x[149]"].mean[1] - 2.25) < 1e-12);
}

BOOST_AUTO_TEST_CASE(sample_takes_a_gaussian_process_with_gradients) {
  constexpr std::size_t size = 48;
  struct Process : Model {
    Parameter length = parameter("length", 1);
    void prior() override { draw(length, Uniform(0.5, 3)); }
    void observe() override {
      factor(log_density(MultivariateNormal(Vector(size), covariance(size, 1, length, 0.2)), signals(size)));
    }
  };
  Values heights;
  for (int k = 0; k < 100; ++k) heights.push_back(plain_log_density(size, {1, 0.5 + 0.025 * (k + 0.5), 0.2, 0}));
  const SampleResult fit = sample(
      Process(), {}, {.particles = 512, .move = MoveKind::Hmc, .draws = 512, .run = {.device = "cpu", .seed = 1}});
  BOOST_TEST(std::abs(fit.log_evidence - log_mean_exp(heights)) < 0.25);  // the sd is 0.05
}

BOOST_AUTO_TEST_CASE(a_bad_matrix_is_named) {
  const auto density = [](const Reals& in) {
    Matrix k = covariance(50, in[0], in[1], in[2]);
    k(3, 40) += in[3];
    return Reals{log_density(MultivariateNormal(Vector(50), k), signals(50))};
  };
  test::check_error<Error>([&] { test::interpreted(density, {1, 1, -0.5, 0}); }, {"must be positive definite"});
  test::check_error<Error>([&] { test::interpreted(density, {1, 1, 0.5, 0.1}); }, {"gap between mirrored elements"});
  const auto singular = [](const Reals& in) { return Reals{solve(Matrix(50, 50, in[0]), signals(50))[0]}; };
  test::check_error<Error>([&] { test::interpreted(singular, {1}); }, {"must not be singular"});
  const auto flat = [](const Reals& in) {
    const Matrix lower = cholesky(Matrix(50, 50, in[0]));
    return Reals{lower(49, 0), lower(49, 49)};
  };
  BOOST_TEST(test::interpreted(flat, {4}) == (Values{2, 0}));
}

BOOST_AUTO_TEST_SUITE_END()
