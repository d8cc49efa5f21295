# The peer of one job of speed_grid.py: it reads, computes, writes its table and draws so many figures.
# Prints the seconds that computing took in this run, and its first and median time if no loop were cut short.
arguments <- commandArgs(trailingOnly = TRUE)
job <- arguments[2]
n_figures <- as.integer(arguments[3])
table <- data.table::fread(arguments[1], data.table = FALSE, nThread = parallel::detectCores())
x <- as.matrix(table[startsWith(names(table), "protein")])
values <- t(x)
age <- table$age
subject <- table[["subject"]]
others <- model.matrix(reformulate(c("1", intersect(c("sex", "bmi"), names(table)))), table)
grid <- data.frame(age = seq(42, 68, 0.5))
filled <- function() if (anyNA(x)) apply(x, 2, function(y) replace(y, is.na(y), median(y, na.rm = TRUE))) else x
now <- function() proc.time()[["elapsed"]]
skipped <- 0
# A loop of like steps stops after two seconds, and the rest is counted at the same rate.
loop <- function(count, step) {
  start <- now()
  found <- vector("list", count)
  for (k in seq_len(count)) {
    found[[k]] <- step(k)
    if (now() - start > 2) break
  }
  skipped <<- skipped + (now() - start) * (count - k) / k
  found[seq_len(k)]
}
curve <- function(k) predict(loess(x[, k] ~ age, span = 0.75), grid)
spline_test <- function() limma::eBayes(limma::lmFit(values, cbind(others, splines::ns(age, df = 5))))
jobs <- list(
  lines = spline_test,
  waves = spline_test,
  shapes = function() loop(ncol(x), function(k) fitted(mgcv::gam(x[, k] ~ 0 + others + s(age)))),
  deswan = function() loop(21, function(k) {
    inside <- abs(age - 44 - k) < 8
    limma::lmFit(values[, inside], cbind(others[inside, , drop = FALSE], age[inside] >= 44 + k))
  }),
  loess = function() loop(ncol(x), curve),
  clusters = function() {
    curves <- t(sapply(seq_len(ncol(x)), curve))
    cbind(cutree(fastcluster::hclust(dist(curves)), 8), curves)
  },
  audit = function() {
    markers <- scale(filled())
    lived <- survival::Surv(age, age + table$time, table$event)
    line <- qr(cbind(1, age))
    signs <- sign(cor(markers, age))
    loop(1000, function(k) {
      divergence <- scale(qr.resid(line, markers %*% (signs * runif(length(signs)))))
      survival::agreg.fit(cbind(divergence, others[, -1]), lived, NULL, NULL, NULL, survival::coxph.control(), NULL,
                          "efron", NULL, resid = FALSE)$coefficients
    })
  },
  ridge = function() glmnet::cv.glmnet(filled(), age, alpha = 0),
  pace = function() loop(ncol(x), function(k)
    suppressMessages(suppressWarnings(lme4::ranef(lme4::lmer(x[, k] ~ 0 + others + age + (I(age - 55) | subject))))))
)
spline_table <- function(fit) limma::topTable(fit, coef = ncol(others) + 1:5, number = Inf)
tables <- list(
  lines = spline_table,
  waves = spline_table,
  deswan = function(fits) do.call(rbind, lapply(fits, function(fit) cbind(fit$coefficients, fit$sigma))),
  clusters = identity,
  audit = function(fits) do.call(rbind, fits),
  ridge = function(fit) as.matrix(coef(fit)),
  pace = function(effects) do.call(rbind, lapply(effects, function(own) as.matrix(own$subject)))
)
needed <- list(lines = c("limma", "splines"), waves = c("limma", "splines"), shapes = "mgcv", deswan = "limma",
               clusters = "fastcluster", audit = "survival", ridge = "glmnet", pace = "lme4")
invisible(lapply(needed[[job]], loadNamespace))
timed <- function() {
  skipped <<- 0
  start <- now()
  result <<- jobs[[job]]()
  now() - start + c(0, skipped)
}
runs <- cbind(timed())
# A first run also grows R's heap, which would flatter agesift in a short job.
if (runs[2] < 2 || job %in% c("lines", "waves")) runs <- cbind(runs, timed(), timed())

folder <- dirname(arguments[1])
if (job %in% names(tables)) data.table::fwrite(as.data.frame(tables[[job]](result)), file.path(folder, "peer.csv"))
# The plainest of figures: one feature against age, on no more than 1,000 samples.
for (k in seq_len(n_figures)) {
  shown <- head(data.frame(age, value = x[, k %% ncol(x) + 1]), 1000)
  figure <- ggplot2::ggplot(shown, ggplot2::aes(age, value)) + ggplot2::geom_point(na.rm = TRUE)
  ggplot2::ggsave(file.path(folder, paste0("peer", k, ".svg")), figure, device = grDevices::svg, width = 8, height = 3)
}
cat(sum(runs[1, ]), runs[2, 1], median(runs[2, ]))
