# Simulates visits.csv and writes what clubSandwich 0.5 computes on it. Run in this folder; the files are from R 4.2.2.
set.seed(5)
visits <- sample(1:7, 30, TRUE)
id <- rep(seq_along(visits), visits)
age <- round(runif(30, 30, 70)[id] + ave(runif(length(id), 0.5, 3), id, FUN = cumsum), 2)
cohort <- data.frame(id, age, sex = sample(c("f", "m"), 30, TRUE)[id], bmi = round(rnorm(length(id), 25, 2), 1))
values <- round(sapply(1:4, function(j) 0.03 * j * age + rnorm(30)[id] + rexp(length(id))), 4)
values[, 3:4][runif(2 * length(id)) < 0.2] <- NA
values[cohort$sex == "m", 4] <- NA
colnames(values) <- paste0("y", 1:4)
write.csv(cbind(cohort, values), "visits.csv", row.names = FALSE)

cohort$between <- ave(age, id)
cohort$within <- age - cohort$between
cohort$male <- as.numeric(cohort$sex == "m")
one_feature <- function(y) {
  data <- na.omit(cbind(cohort, y))
  test <- function(model, term) {
    found <- clubSandwich::coef_test(lm(model, data), "CR2", cluster = data$id, coefs = term)
    c(found$beta, found$SE, found$df_Satt, found$p_Satt)
  }
  c(test(y ~ male + bmi + within + between, "within"), test(y ~ male + bmi + within + between, "between"),
    test(y ~ male + bmi + within + age, "within"))
}
results <- t(apply(values, 2, one_feature))
colnames(results) <- paste0(c("", "se_", "df_", "p_"), rep(c("within", "between", "difference"), each = 4))
write.csv(results, "visits_results.csv", row.names = FALSE)
