# Simulates survival.csv and writes what R computes on it. Run in this folder; the files are from R 4.2.2,
# survival 3.5 and glmnet 4.1.
library(survival)
set.seed(3)
n <- 240
cohort <- data.frame(age = round(runif(n, 50, 75)), site = sample(c("a", "b", "c"), n, TRUE), bmi = round(rnorm(n, 25, 3), 1),
                     stratum = sample(0:1, n, TRUE))
biological <- cohort$age + rnorm(n, 0, 6)
markers <- round(cbind(x1 = rnorm(n), x2 = rlnorm(n), x3 = rbinom(n, 1, 0.3), x4 = rnorm(n)) + (biological - 60) / 8, 3)
lived <- log1p(0.1 * rexp(n, 0.02 * exp(0.1 * (biological - 60) + 0.2 * markers[, 1] + (cohort$site == "b")))) / 0.1
# Whole years tie heavily, also with entries. A twelfth of whole months ties only up to rounding.
cohort$years <- pmin(ceiling(lived), 12)
cohort$months <- pmin(ceiling(12 * lived), 144)
cohort$status <- as.integer(lived < 12)
write.csv(cbind(cohort, markers), "survival.csv", row.names = FALSE)

cases <- expand.grid(marker = colnames(markers), unit = c("years", "months"), stratified = 0:1, stringsAsFactors = FALSE)
fits <- lapply(split(cases, seq_len(nrow(cases))), function(case) {
  cohort$x <- drop(scale(markers[, case$marker]))
  cohort$entry <- cohort$age + (case$unit == "months") * (seq_len(n) %% 7) / 12
  cohort$exit <- cohort$entry + if (case$unit == "years") cohort$years else cohort$months / 12
  cohort$layer <- cohort$stratum * case$stratified
  fit <- coxph(Surv(entry, exit, status) ~ x + site + bmi + strata(layer), cohort, eps = 1e-11, x = TRUE)
  cbind(case, log_hr = coef(fit)[["x"]], se = sqrt(vcov(fit)[1, 1]), robust_se = sqrt(sum(resid(fit, "dfbeta")[, 1]^2)),
        p_trend = cox.zph(fit, transform = "identity")$table["x", "p"],
        concordance = concordance(Surv(cohort[[case$unit]], status) ~ x, cohort, reverse = TRUE)$concordance)
})
write.csv(do.call(rbind, fits), "survival_cox.csv", row.names = FALSE)

scaled <- scale(markers)
ridge <- coxph(Surv(age, age + years, status) ~ ridge(scaled, theta = 25, scale = FALSE), cohort, eps = 1e-11)
write.csv(data.frame(weight = coef(ridge)), "survival_ridge.csv", row.names = FALSE)
