# The peers of deswan, loess and cluster_trajectories on a cohort's CSV. Prints the seconds of the job named.
arguments <- commandArgs(trailingOnly = TRUE)
table <- as.matrix(data.table::fread(arguments[1]))
age <- table[, 1]
values <- t(table[, -1])
grid <- data.frame(age = seq(26, 75, 0.5))
curves <- function() apply(values, 1, function(y) predict(loess(y ~ age, span = 0.6), grid))
jobs <- list(
  limma = function() for (centre in 25:74) {
    inside <- age >= centre - 10 & age < centre + 10
    limma::lmFit(values[, inside], cbind(1, age[inside] >= centre))
  },
  loess = curves,
  hierarchical = function() cutree(fastcluster::hclust(dist(t(curves()))), 8),
  fuzzy = function() e1071::cmeans(t(curves()), 8, m = 1.1)
)
invisible(sapply(c("limma", "fastcluster", "e1071"), loadNamespace))
cat(median(replicate(as.integer(arguments[3]), system.time(jobs[[arguments[2]]]())[["elapsed"]])))
