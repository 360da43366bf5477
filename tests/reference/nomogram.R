# Rscript tests/reference/nomogram.R > tests/reference/nomogram.json
# A Cox model on simulated patients, with the points and survival axis that rms gives it.
suppressMessages({library(rms); library(jsonlite)})
set.seed(11)
n <- 400
d <- data.frame(
  grade = factor(sample(c("a", "b", "c"), n, TRUE)),
  marker = factor(sample(c("no", "yes"), n, TRUE)),
  age = runif(n, 20, 80),
  albumin = runif(n, 2, 5)
)
hazard <- with(d, 0.01 * exp(c(0, -0.5, 0.9)[grade] + 0.4 * (marker == "yes") + 0.03 * age - 0.5 * albumin))
time <- rexp(n, hazard)
d$event <- time < 90
d$time <- pmin(time, 90)
dd <- datadist(d); options(datadist = "dd")
fit <- cph(Surv(time, event) ~ grade + marker + age + albumin, d, surv = TRUE, x = TRUE, y = TRUE)
survival <- Survival(fit)
at <- c(0.9, 0.7, 0.5, 0.3)
chart <- nomogram(fit, age = seq(20, 80, 10), albumin = seq(2, 5, 0.5),
                  fun = function(lp) survival(48, lp), fun.at = at, funlabel = "survival", lp = FALSE)
axis <- function(name) list(values = chart[[name]][[1]], points = unname(chart[[name]]$points))
cat(toJSON(list(
  rms = as.character(packageVersion("rms")),
  coefficients = unname(coef(fit)),
  baseline_hazard_48 = -log(survival(48, -fit$center)),
  axes = sapply(c("grade", "marker", "age", "albumin"), axis, simplify = FALSE),
  survival_48 = at,
  total_points = chart$survival$x
), digits = 12, auto_unbox = TRUE, pretty = TRUE), "\n")
