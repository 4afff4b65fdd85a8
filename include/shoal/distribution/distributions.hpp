#pragma once
/// \file
/// \ingroup distributions
/// Every distribution.

#include <shoal/distribution/bounded.hpp>
#include <shoal/distribution/correlations.hpp>
#include <shoal/distribution/counts.hpp>
#include <shoal/distribution/distribution.hpp>
#include <shoal/distribution/flat.hpp>
#include <shoal/distribution/mixture.hpp>
#include <shoal/distribution/multivariate.hpp>
#include <shoal/distribution/positive.hpp>
#include <shoal/distribution/restricted.hpp>
#include <shoal/distribution/unbounded.hpp>
