# Writes limma.csv: three samples at each of three ages, limma's moderated F test, and the oldest against the youngest.
library(limma)
set.seed(1)
age <- rep(c(3, 12, 24), each = 3)
sds <- sqrt(8 / rchisq(300, 8))
values <- round(sds * (matrix(rnorm(2700), 300) + outer(rep(c(0.15, 0), c(30, 270)), age)), 3)
colnames(values) <- paste0("sample", 1:9)
fit <- eBayes(lmFit(values, model.matrix(~ factor(age))))
oldest <- topTable(fit, coef = 3, number = Inf, sort.by = "none", confint = TRUE)
p <- topTable(fit, coef = 2:3, number = Inf, sort.by = "none")$P.Value
table <- data.frame(values, p = signif(p, 8), effect = oldest$logFC, reach = signif(oldest$CI.R - oldest$logFC, 5))
write.csv(table, "limma.csv", row.names = FALSE)
