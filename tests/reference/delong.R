# Reference values for core/metrics.py. Run from this folder: Rscript delong.R
suppressMessages({library(pROC); library(jsonlite)})
set.seed(11)
one <- function(n, prevalence, digits, shift) {
  outcome <- rbinom(n, 1, prevalence)
  shared <- rnorm(n)
  first <- round(shift * outcome + shared + rnorm(n, sd = 0.5), digits)
  second <- round(0.6 * shift * outcome + shared + rnorm(n), digits)
  a <- roc(outcome, first, direction = "<", quiet = TRUE)
  b <- roc(outcome, second, direction = "<", quiet = TRUE)
  test <- roc.test(a, b, method = "delong", paired = TRUE)
  hits <- sum(first >= 1 & outcome == 1)
  list(outcome = outcome, first = first, second = second,
       auc = as.numeric(ci.auc(a, method = "delong")), z = unname(test$statistic), p_value = test$p.value,
       difference = as.numeric(test$conf.int), sensitivities = a$sensitivities, specificities = a$specificities,
       wilson = as.numeric(suppressWarnings(prop.test(hits, sum(outcome), correct = FALSE))$conf.int))
}
sets <- list(one(42, 0.6, 3, 1.5), one(200, 0.3, 0, 1), one(300, 0.05, 1, 1.2), one(30, 0.4, 2, 3))
write_json(list(pROC = as.character(packageVersion("pROC")), sets = sets), "delong.json", digits = NA, auto_unbox = TRUE)
