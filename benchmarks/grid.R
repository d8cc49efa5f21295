# The peer of one job of speed_grid.py. Prints the seconds that it ran, and the whole job's first and median time.
arguments <- commandArgs(trailingOnly = TRUE)
job <- arguments[2]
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
  for (k in seq_len(count)) {
    step(k)
    if (now() - start > 2) break
  }
  skipped <<- skipped + (now() - start) * (count - k) / k
}
curve <- function(k) predict(loess(x[, k] ~ age, span = 0.75), grid)
jobs <- list(
  waves = function() limma::eBayes(limma::lmFit(values, cbind(others, splines::ns(age, df = 5)))),
  deswan = function() loop(21, function(k) {
    inside <- abs(age - 44 - k) < 8
    limma::lmFit(values[, inside], cbind(others[inside, , drop = FALSE], age[inside] >= 44 + k))
  }),
  loess = function() loop(ncol(x), curve),
  clusters = function() {
    curves <- t(sapply(seq_len(ncol(x)), curve))
    cutree(fastcluster::hclust(dist(curves)), 8)
  },
  audit = function() {
    markers <- scale(filled())
    lived <- survival::Surv(age, age + table$time, table$event)
    line <- qr(cbind(1, age))
    signs <- sign(cor(markers, age))
    loop(1000, function(k) {
      divergence <- scale(qr.resid(line, markers %*% (signs * runif(length(signs)))))
      survival::agreg.fit(cbind(divergence, others[, -1]), lived, NULL, NULL, NULL, survival::coxph.control(), NULL,
                          "efron", NULL, resid = FALSE)
    })
  },
  ridge = function() glmnet::cv.glmnet(filled(), age, alpha = 0),
  pace = function() loop(ncol(x), function(k)
    suppressMessages(suppressWarnings(lme4::ranef(lme4::lmer(x[, k] ~ 0 + others + age + (I(age - 55) | subject))))))
)
needed <- list(waves = c("limma", "splines"), deswan = "limma", clusters = "fastcluster", audit = "survival",
               ridge = "glmnet", pace = "lme4")
invisible(lapply(needed[[job]], loadNamespace))
timed <- function() {
  skipped <<- 0
  start <- now()
  jobs[[job]]()
  now() - start + c(0, skipped)
}
runs <- cbind(timed())
# A first run also grows R's heap, which would flatter agesift in a short job.
if (runs[2] < 2 || job == "waves") runs <- cbind(runs, timed(), timed())
cat(sum(runs[1, ]), runs[2, 1], median(runs[2, ]))
