#pragma once
// Twelve models of posteriordb (Magnusson and others 2025), with the priors of its Stan programs.

#include <shoal/shoal.hpp>

namespace shoal::bench::posteriordb {

inline Truncated half_cauchy(double scale) { return {Cauchy(0, scale), 0}; }
inline Truncated positive_normal(double mean, double sd) { return {Normal(mean, sd), 0}; }

// Coaching effects in eight schools, not centred. Columns: school, sigma, y.
struct Schools : Model {
  Labels schools = levels("school");
  Parameter mu = parameter("mu"), tau = parameter("tau", 1);
  Parameters z = parameters("z", schools);
  Array<Derived> theta = derived("theta", schools);
  Input school = input("school", schools), sigma = input("sigma");
  Observed y = observed("y");

  void prior() override {
    draw(mu, Normal(0, 5));
    draw(tau, half_cauchy(5));
    draw(z, Normal(0, 1));
  }
  void observe() override { draw(y, Normal(mu + tau * z[school], sigma)); }
  void derive() override { theta = Vector(z.size(), mu) + tau * z; }
};

// The same, centred, so that its posterior is a funnel.
struct CentredSchools : Model {
  Labels schools = levels("school");
  Parameter mu = parameter("mu"), tau = parameter("tau", 1);
  Parameters theta = parameters("theta", schools);
  Input school = input("school", schools), sigma = input("sigma");
  Observed y = observed("y");

  void prior() override {
    draw(mu, Normal(0, 5));
    draw(tau, half_cauchy(5));
    draw(theta, Normal(mu, tau));
  }
  void observe() override { draw(y, Normal(theta[school], sigma)); }
};

// An autoregression of order 5. Columns: y, lag1 to lag5.
struct Autoregression : Model {
  Parameter alpha = parameter("alpha"), sigma = parameter("sigma", 1);
  Parameters beta = parameters("beta", 5);
  Inputs lag = inputs({"lag1", "lag2", "lag3", "lag4", "lag5"});
  Observed y = observed("y");

  void prior() override {
    draw(alpha, Normal(0, 10));
    draw(beta, Normal(0, 10));
    draw(sigma, half_cauchy(2.5));
  }
  void observe() override { draw(y, Normal(alpha + dot(beta, lag), sigma)); }
};

// GARCH(1, 1), with flat priors. Each variance depends on the last, so the rows are one loop. Column: y.
struct Garch : Model {
  Parameter mu = parameter("mu"), alpha0 = parameter("alpha0", 1), alpha1 = parameter("alpha1", 0.2),
            beta1 = parameter("beta1", 0.2);

  void prior() override {
    draw(mu, Flat());
    draw(alpha0, Flat(0));
    draw(alpha1, Flat(0, 1));
    draw(beta1, Flat(0, 1 - alpha1));
  }
  void observe() override {
    const Table y(column("y"));
    Real variance = 0.25;
    repeat(y.rows(), [&](const Real& t) {
      factor(log_density(Normal(mu, sqrt(variance)), y[t]));
      variance = alpha0 + alpha1 * square(y[t] - mu) + beta1 * variance;
    });
  }
};

// Children's test scores, with an interaction and flat priors. Columns: y, hs, iq.
struct Kidiq : Model {
  Parameters beta = parameters("beta", 4);
  Parameter sigma = parameter("sigma", 1);
  Input school = input("hs"), iq = input("iq");
  Observed y = observed("y");

  void prior() override {
    draw(beta, Flat());
    draw(sigma, half_cauchy(2.5));
  }
  void observe() override { draw(y, Normal(dot(beta, {1, school, iq, school * iq}), sigma)); }
};

// Poisson counts whose log mean is a Gaussian process. Columns: x, k.
struct PoissonProcess : Model {
  std::vector<double> x = column("x"), counts = column("k");
  Parameter rho = parameter("rho", 6), alpha = parameter("alpha", 1);
  Parameters z = parameters("z", x.size());
  Array<Derived> f = derived("f", x.size());

  Vector log_means() const {
    Matrix covariance(x.size(), x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      for (std::size_t j = 0; j < x.size(); ++j)
        covariance(i, j) = square(alpha) * exp(-square((x[i] - x[j]) / rho) / 2);
      covariance(i, i) += 1e-10;
    }
    return cholesky(covariance) * z;
  }
  void prior() override {
    draw(rho, Gamma(25, 0.25));
    draw(alpha, positive_normal(0, 2));
    draw(z, Normal(0, 1));
  }
  void observe() override {
    const Vector log_mean = log_means();
    for (std::size_t i = 0; i < x.size(); ++i) factor(log_density(Poisson(exp(log_mean[i])), counts[i]));
  }
  void derive() override { f = log_means(); }
};

// A mixture of two normals, with ordered means. Column: y.
struct TwoNormals : Model {
  Parameters mu = parameters("mu", {-1, 1}), sigma = parameters("sigma", 2, 1);
  Parameter theta = parameter("theta", 0.5);
  Observed y = observed("y");

  void prior() override {
    draw(mu, Ordered(Normal(0, 2), 2));
    draw(sigma, positive_normal(0, 2));
    draw(theta, Beta(5, 5));
  }
  void observe() override { draw(y, Mixture({theta, 1 - theta}, {Normal(mu[0], sigma[0]), Normal(mu[1], sigma[1])})); }
};

// A hidden Markov model of two states, by the forward algorithm. Column: y.
struct HiddenMarkov : Model {
  Parameters from0 = parameters("theta1", 2, 0.5), from1 = parameters("theta2", 2, 0.5), mu = parameters("mu", {3, 10});

  void prior() override {
    draw(from0, Dirichlet({1, 1}));
    draw(from1, Dirichlet({1, 1}));
    draw(mu, Ordered(Flat(0), 2));
    factor(log_density(Normal(3, 1), mu[0]) + log_density(Normal(10, 1), mu[1]));
  }
  void observe() override {
    const Table y(column("y"));
    const auto emission = [&](int k, const Real& t) { return log_density(Normal(mu[k], 1), y[t]); };
    Vector forward = {emission(0, 0), emission(1, 0)};
    repeat(y.rows() - 1, [&](const Real& t) {
      const auto into = [&](int k) {
        return log_sum_exp(forward[0] + log(from0[k]), forward[1] + log(from1[k])) + emission(k, t + 1);
      };
      forward = {into(0), into(1)};
    });
    factor(log_sum_exp(forward));
  }
};

// Hares and lynxes, under the equations of Lotka and Volterra. Columns: t, hare, lynx.
struct LotkaVolterra : Model {
  Parameters theta = parameters("theta", {1, 0.05, 1, 0.05}), first = parameters("z_init", 2, 10),
             sigma = parameters("sigma", 2, 0.3);

  void prior() override {
    draw({theta[0], theta[2]}, positive_normal(1, 0.5));
    draw({theta[1], theta[3]}, positive_normal(0.05, 0.05));
    draw(sigma, LogNormal(-1, 1));
    draw(first, LogNormal(std::log(10.0), 1));
  }
  void observe() override {
    const Table times(column("t")), hare(column("hare")), lynx(column("lynx"));
    // The state is the logarithms, since a population can fall below the smallest number under the prior.
    const auto slope = [&](const Vector& y) {
      return Vector{theta[0] - theta[1] * exp(y[1]), theta[3] * exp(y[0]) - theta[2]};
    };
    Vector y = {log(first[0]), log(first[1])};
    repeat(times.rows(), [&](const Real& i) {
      y = dormand_prince(slope, y, times[i] - times[max(i - 1, 0)], {.absolute = 1e-6});
      factor(log_density(LogNormal(y[0], sigma[0]), hare[i]) + log_density(LogNormal(y[1], sigma[1]), lynx[i]));
    });
  }
};

// A dose of 30 in a volume of 2, with Michaelis-Menten elimination. Much of its prior is stiff. Columns: t, c.
struct OneCompartment : Model {
  Parameter absorption = parameter("k_a", 1), half_saturation = parameter("K_m", 1), most = parameter("V_m", 1),
            sigma = parameter("sigma", 1);

  void prior() override { draw({absorption, half_saturation, most, sigma}, half_cauchy(1)); }
  void observe() override {
    const Table times(column("t")), measured(column("c"));
    const auto slope = [&](const Real& t, const Vector& c) {
      return Vector{15 * absorption * exp(-absorption * t) - most / 2 * c[0] / (half_saturation + abs(c[0]))};
    };
    Vector concentration = {0};
    Real now = 0;
    repeat(times.rows(), [&](const Real& i) {
      concentration = rosenbrock(slope, concentration, now, times[i] - now, {.relative = 1e-5, .absolute = 1e-8});
      now = times[i];
      // What is left of the dose can round to 0, or just below it.
      factor(log_density(LogNormal(log(max(concentration[0], 1e-30)), sigma), measured[i]));
    });
  }
};

// The prices of diamonds, on 24 correlated covariates. Columns: y, x[0] to x[23].
struct Diamonds : Model {
  Parameters b = parameters("b", 24);
  Parameter intercept = parameter("Intercept"), sigma = parameter("sigma", 1);
  Inputs x = inputs("x", 24);
  Observed y = observed("y");

  void prior() override {
    draw(b, Normal(0, 1));
    draw(intercept, StudentT(3, 8, 10));
    draw(sigma, Truncated(StudentT(3, 0, 10), 0));
  }
  void observe() override { draw(y, Normal(intercept + dot(b, x), sigma)); }
};

// Radon in houses, with an effect for each county. Columns: county, u, floor, y.
struct Radon : Model {
  Labels counties = levels("county");
  Parameters raw = parameters("raw", counties), beta = parameters("beta", 2);
  Parameter mean = parameter("mu_alpha"), between = parameter("sigma_alpha", 1), within = parameter("sigma_y", 1);
  Input county = input("county", counties), uranium = input("u"), storey = input("floor");
  Observed y = observed("y");

  void prior() override {
    draw(raw, Normal(0, 1));
    draw(beta, Normal(0, 10));
    draw(mean, Normal(0, 10));
    draw({between, within}, positive_normal(0, 1));
  }
  void observe() override { draw(y, Normal(mean + between * raw[county] + dot(beta, {uranium, storey}), within)); }
};

}  // namespace shoal::bench::posteriordb
