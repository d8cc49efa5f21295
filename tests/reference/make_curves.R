# Simulates curves.csv and writes what R computes on it. Run in this folder; the files are from R 4.2.2 and e1071 1.7.
set.seed(2)
n <- 150
age <- sort(round(c(runif(100, 20, 80), rnorm(50, 60, 5))))
cohort <- data.frame(age, site = ifelse(age < 42, "b", sample(c("a", "b", "c"), n, TRUE)), bmi = round(rnorm(n, 25, 2), 1))
values <- round(sapply(1:6, function(j) 10 + (j - 1) * sin(age / 9) / 2 + (cohort$site == "b") + rexp(n)), 6)
values[, 3] <- round(values[, 3])
values[, 4:6][runif(3 * n) < 0.15] <- NA
values[age < 27, 6] <- NA
colnames(values) <- paste0("y", 1:6)
write.csv(cbind(cohort, values), "curves.csv", row.names = FALSE)
each <- function(cases, work) do.call(rbind, lapply(split(cases, seq_len(nrow(cases))), function(case)
  suppressWarnings(cbind(case, do.call(work, case)))))
cases <- function(...) expand.grid(feature = colnames(values), ..., stringsAsFactors = FALSE)
measured <- function(feature) na.omit(cbind(cohort, y = values[, feature]))

grid <- c(15, 24.5, 37, 50.3, 61, max(age))
write.csv(each(cases(surface = c("interpolate", "direct"), degree = 1:2, span = c(0.3, 0.75, 1.5)),
  function(feature, surface, degree, span) {
    model <- loess(y ~ age, measured(feature), span = span, degree = degree, surface = surface, statistics = "exact")
    curve <- predict(model, data.frame(age = grid), se = TRUE)
    data.frame(age = grid, fit = curve$fit, se = curve$se.fit)
  }), "curves_loess.csv", row.names = FALSE)

write.csv(each(cases(), function(feature) {
  data <- measured(feature)
  loss <- function(span) sum(sapply(seq_len(nrow(data)), function(i)
    data$y[i] - predict(loess(y ~ age, data[-i, ], span = span), data[i, ]))^2, na.rm = TRUE)
  spans <- c(0.3, 0.4, 0.5, 0.6)
  data.frame(span = spans[which.min(sapply(spans, loss))])
}), "curves_spans.csv", row.names = FALSE)

write.csv(each(cases(center = c(31, 45, 57.5, 70), half_width = c(8, 25)), function(feature, center, half_width) {
  data <- subset(measured(feature), age >= center - half_width & age < center + half_width)
  data$older <- data$age >= center
  model <- lm(if (length(unique(data$site)) > 1) y ~ site + bmi + older else y ~ bmi + older, data)
  terms <- drop1(model, test = "F")
  interval <- confint(model)["olderTRUE", ]
  data.frame(effect = coef(model)[["olderTRUE"]], low = interval[[1]], high = interval[[2]],
             p = summary(model)$coefficients["olderTRUE", 4], p_site = terms["site", "Pr(>F)"],
             p_bmi = terms["bmi", "Pr(>F)"], effect_c = unname(coef(model)["sitec"]), effect_bmi = coef(model)[["bmi"]],
             p_wilcoxon = wilcox.test(data$y[data$older], data$y[!data$older])$p.value)
}), "curves_windows.csv", row.names = FALSE)

points <- values[, 1:3]
fuzzy <- e1071::cmeans(points, points[c(5, 60, 140), ], m = 1.7, iter.max = 10000, control = list(reltol = 1e-14))
write.csv(signif(fuzzy$membership, 7), "curves_cmeans.csv", row.names = FALSE)
