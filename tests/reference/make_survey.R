# Writes survey.csv and survey_results.csv. R 4.2, survey 4.1, clubSandwich 0.5.8.
library(survey)
set.seed(17)
n <- 400
d <- data.frame(stratum = rep(1:10, each = 40), psu = sample(1:3, n, TRUE), age = round(runif(n, 50, 80)))
shared <- rnorm(40)[d$stratum * 3 + d$psu]
d$diet <- sample(c("control", "fasting", "keto"), n, TRUE)
d$bmi <- round(rnorm(n, 27, 4), 1)
aging <- rnorm(n) + shared
d$mine <- round(d$age + 3 * aging + 2 * (d$diet == "keto"), 2)
d$wt <- round(exp(rnorm(n, 8, 0.6) + 0.3 * aging))
life <- rexp(n, exp(0.08 * (d$age - 65) + 0.4 * aging) / 12)
d$years <- pmax(round(pmin(life, 12)), 1)
d$died <- as.integer(life < 12)
write.csv(d, "survey.csv", row.names = FALSE)

found <- NULL
keep <- function(design, model, term, estimate, se, df = NA) {
  found <<- rbind(found, data.frame(design, model, term, estimate, se, df))
}
designs <- list(
  whole = svydesign(~psu, strata = ~stratum, weights = ~wt, data = d, nest = TRUE),
  weights = svydesign(~1, weights = ~wt, data = d)
)
designs$older <- subset(designs$whole, age >= 72)
for (name in names(designs)) {
  design <- designs[[name]]
  fit <- svyglm(mine ~ diet + age + bmi, design)
  keep(name, "effect", c("fasting", "keto"), coef(fit)[2:3], SE(fit)[2:3])
  design <- update(design, left = residuals(svyglm(mine ~ age, design), "response"))
  design <- update(design, divergence = left / sqrt(coef(svyvar(~left, design))))
  fit <- svycoxph(Surv(age, age + years, died) ~ divergence + bmi, design)
  keep(name, "audit", "mine", coef(fit)[1], SE(fit)[1])
}
fit <- lm(mine ~ diet + age + bmi, d)
for (name in c("independent", "clustered")) {
  units <- if (name == "clustered") d$stratum else 1:n
  test <- clubSandwich::coef_test(fit, "CR2", cluster = units)[2:3, ]
  keep(name, "effect", c("fasting", "keto"), test$beta, test$SE, test$df_Satt)
}
write.csv(found, "survey_results.csv", row.names = FALSE)
