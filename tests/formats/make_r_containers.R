# Writes the cohort of cohort.csv in R's containers and odd types, and edgeR's factors for some counts.
# Run in this folder; the files are from R 4.2.2, Bioconductor 3.16 and edgeR 3.40.
suppressMessages({library(SummarizedExperiment); library(edgeR); library(bit64)})
cohort <- readRDS("cohort.rds")
samples <- cohort[c("age", "sex")]
genes <- t(as.matrix(cohort[-(1:2)]))
about <- data.frame(symbol = c("IL6", "CRP", "H"), row.names = rownames(genes))
plain <- SummarizedExperiment(list(given = genes, doubled = 2 * genes), colData = samples, rowData = about)
ranged <- SummarizedExperiment(list(given = genes), colData = samples, rowRanges = GRanges("1", IRanges(1:3, width = 2, names = rownames(genes)), symbol = about$symbol))
sparse <- SummarizedExperiment(list(given = Matrix::Matrix(genes, sparse = TRUE)), colData = samples, rowData = about)
set <- ExpressionSet(genes, AnnotatedDataFrame(samples), AnnotatedDataFrame(about))
elist <- new("EList", list(E = genes, targets = samples, genes = about))
helper <- compiler::cmpfun(function(x) x + 1)
model <- lm(CRP ~ age, cohort)
odd <- data.frame(samples, smoking = factor(rep(1:4, length.out = 14)), drawn = as.Date("2020-01-01") + 0:13)
odd$copies <- as.integer64(31400000000) + c(NA, (2:14)^2)
odd$scaled <- scale(cohort[["IL-6"]])
odd$P <- 1:14 / 8 + cohort[["IL-6"]]
odd <- cbind(odd, P = cohort$CRP)
save(plain, ranged, sparse, set, elist, helper, model, odd, file = "containers.rda", compress = "xz")

set.seed(1)
means <- outer(rlnorm(120, 3, 2), runif(8, 0.5, 2)) * ifelse(outer(1:120 <= 12, 1:8 > 4, "&"), 6, 1)
counts <- matrix(rnbinom(960, mu = means, size = 10), 120, dimnames = list(paste0("g", 1:120), paste0("m", 1:8)))
list <- calcNormFactors(DGEList(counts, samples = data.frame(age = rep(c(3, 24), each = 4))))
saveRDS(list, "dgelist.rds")
write.csv(list$samples["norm.factors"], "dgelist_factors.csv")
