# Simulates cohort.csv and writes what R computes on it. Run in this folder; the files are from R 4.2.2.
library(splines)
set.seed(1)
n <- 80
age <- sort(round(runif(n, 20, 80)))
cohort <- data.frame(age, site = sample(c("a", "b", "c"), n, TRUE), bmi = round(rnorm(n, 20 + age / 10, 2), 1),
                     weight = round(runif(n, 0.5, 2), 2))
values <- round(sapply(1:8, function(j) (j - 1) * (age / 70)^2 / 2 + (cohort$site == "b") + rexp(n)), 4)
values[, 4:8][runif(5 * n) < 0.15] <- NA
values[cohort$site == "c", 8] <- NA
colnames(values) <- paste0("y", 1:8)
write.csv(cbind(cohort, values), "cohort.csv", row.names = FALSE)

knots <- quantile(unique(age), 0:5 / 5)
spline <- ns(age, knots = knots[2:5], Boundary.knots = knots[c(1, 6)])
# The kernel is evaluated at ages rounded to an eighth of its bandwidth of 7.
stepped <- age[1] + round((age - age[1]) / 0.875) * 0.875

one_feature <- function(y) {
  flat <- lm(y ~ site + bmi, cohort, weights = weight)
  line <- lm(y ~ site + bmi + age, cohort, weights = weight)
  curve <- lm(y ~ site + bmi + spline, cohort, weights = weight)
  local <- function(centre) coef(lm(y ~ age, cohort, weights = weight * dnorm(stepped, centre, 7)))[["age"]]
  c(slope = coef(lm(y ~ site + bmi + age, cohort))[["age"]], p_age = anova(flat, curve)[2, "Pr(>F)"],
    p_nonlinear = anova(line, curve)[2, "Pr(>F)"], local_30 = local(30), local_50 = local(50), local_70 = local(70))
}
results <- as.data.frame(t(apply(values, 2, one_feature)))
results$q_age <- p.adjust(results$p_age, "BH")
write.csv(results, "results.csv", row.names = FALSE)
