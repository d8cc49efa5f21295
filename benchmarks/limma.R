# limma's spline test on a cohort's CSV. Prints the median seconds of lmFit + eBayes over the given repeats.
suppressMessages(library(limma))
arguments <- commandArgs(trailingOnly = TRUE)
table <- as.matrix(data.table::fread(arguments[1], nThread = parallel::detectCores()))
values <- t(table[, -1])
design <- model.matrix(~ splines::ns(table[, 1], df = 5))
seconds <- replicate(as.integer(arguments[2]), system.time(eBayes(lmFit(values, design)), gcFirst = FALSE)[["elapsed"]])
cat(median(seconds))
