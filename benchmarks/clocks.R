# The peers of the clocks. Prints the seconds of the job named, and for glmnet the error on the second half of the rows.
suppressMessages({library(survival); library(glmnet)})
arguments <- commandArgs(trailingOnly = TRUE)
table <- as.matrix(data.table::fread(arguments[1]))
age <- table[, 1]
if (arguments[2] == "cox") {
  markers <- scale(table[, -(1:4)])
  lived <- Surv(age, age + table[, 2], table[, 3])
  sex <- table[, 4]
  signs <- sign(coef(lm(age ~ markers))[-1])
  line <- qr(cbind(1, age))
  divergence <- function() scale(qr.resid(line, markers %*% (signs * runif(length(signs)))))
  whole <- system.time(for (draw in 1:1000) coxph(lived ~ divergence() + sex))
  bare <- system.time(for (draw in 1:1000)
    agreg.fit(cbind(divergence(), sex), lived, NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL, resid = FALSE))
  cat(whole[["elapsed"]], bare[["elapsed"]])
} else {
  first <- seq_len(nrow(table) / 2)
  markers <- table[first, -1]
  taken <- system.time(model <- cv.glmnet(markers, age[first], alpha = as.numeric(arguments[2])))
  cat(taken[["elapsed"]], sqrt(mean((predict(model, table[-first, -1], s = "lambda.min") - age[-first])^2)))
}
