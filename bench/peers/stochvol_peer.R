# stochvol's sampler for the volatility model, with its default priors and lengths: Rscript stochvol_peer.R FILE COLUMN
# It writes its draws of the three parameters to standard output, as CSV.
arguments <- commandArgs(trailingOnly = TRUE)
returns <- read.csv(arguments[1])[[arguments[2]]]
set.seed(1)
fit <- stochvol::svsample(returns - mean(returns), keeptime = "last", quiet = TRUE)
write.csv(as.matrix(stochvol::para(fit))[, c("mu", "phi", "sigma")], row.names = FALSE)
