# Reference values for tests/survival_training, on the German Breast Cancer Study Group trial
# (Schumacher et al. 1994) as lifelines ships it. Times are rounded up to months, to force ties.
#   Rscript survival_training.R PATH/TO/lifelines/datasets/gbsg2.csv > survival_training.json
suppressMessages({library(survival); library(riskRegression); library(prodlim); library(glmnet)})
raw <- read.csv(commandArgs(TRUE)[1])
d <- with(raw, data.frame(
  time = ceiling(time / 30.4375), event = cens, therapy = as.numeric(horTh == "yes"), age,
  post = as.numeric(menostat == "Post"), tsize, grade = factor(tgrade), pnodes, progrec, estrec))
horizons <- c(12, 36, 60)

curve <- summary(survfit(Surv(time, event) ~ 1, d, conf.type = "log-log"), times = horizons)
fit <- coxph(Surv(time, event) ~ ., d, x = TRUE, control = coxph.control(eps = 1e-11))
tied <- concordance(Surv(time, event) ~ pnodes, d, reverse = TRUE)
d$fold <- (seq_len(nrow(d)) - 1) %% 10
within <- concordance(Surv(time, event) ~ pnodes + strata(fold), d, reverse = TRUE)
d$fold <- NULL
zph <- cox.zph(fit, transform = "km")$table
forward <- step(coxph(Surv(time, event) ~ 1, d), scope = formula(fit), direction = "forward", trace = 0)
risk_at <- function(times) 1 - t(summary(survfit(fit, newdata = d), times = times)$surv)
score <- Score(list(cox = risk_at(horizons)), Hist(time, event) ~ 1, d, times = horizons,
               null.model = FALSE, cens.model = "km")
months <- 1:60
brier <- Score(list(cox = risk_at(months)), Hist(time, event) ~ 1, d, times = months,
               metrics = "brier", null.model = FALSE, se.fit = FALSE)$Brier$score$Brier

# Classification at 36 months with a cut-off of 40% risk, under inverse-probability-of-censoring weights.
censoring <- prodlim(Hist(time, event) ~ 1, d, reverse = TRUE)
uncensored <- function(t) sapply(t, function(one) predict(censoring, times = one))
case <- with(d, (time <= 36 & event == 1) / uncensored(time - 0.5))
control <- (d$time > 36) / uncensored(36)
flagged <- risk_at(horizons)[, 2] >= 0.4
rates <- list(
  sensitivity = weighted.mean(flagged, case), specificity = weighted.mean(!flagged, control),
  ppv = sum(case[flagged]) / sum((case + control)[flagged]),
  npv = sum(control[!flagged]) / sum((case + control)[!flagged]),
  accuracy = (sum(case[flagged]) + sum(control[!flagged])) / sum(case + control))

standard <- scale(fit$x) * sqrt(nrow(d) / (nrow(d) - 1))
lasso <- glmnet(standard, Surv(d$time, d$event), family = "cox", lambda = c(0.1, 0.05, 0.02),
                standardize = FALSE, thresh = 1e-12)

cat(jsonlite::toJSON(list(
  versions = sapply(c("survival", "riskRegression", "glmnet"), function(p) format(packageVersion(p)), simplify = FALSE),
  kaplan_meier = curve[c("surv", "lower", "upper", "n.risk")],
  concordance = list(value = tied$concordance, se = sqrt(tied$var), within_folds = within$concordance),
  cox = list(coefficients = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))), log_likelihood = fit$loglik[2],
             risk = unname(risk_at(horizons)[1:5, ])),
  proportional_hazards_p = unname(zph[, "p"]),
  forward = attr(terms(forward), "term.labels"),
  log_rank_chi_square = survdiff(Surv(time, event) ~ grade, d)$chisq,
  auc = score$AUC$score[, c("AUC", "lower", "upper")],
  brier = score$Brier$score[, c("Brier", "lower", "upper")],
  brier_by_month = brier, rates = rates,
  lasso = list(penalties = lasso$lambda, coefficients = unname(t(as.matrix(lasso$beta))))
), digits = 10, auto_unbox = TRUE, dataframe = "columns", pretty = TRUE), "\n")
