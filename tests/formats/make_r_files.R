# Writes cohort.csv, and the same cohort as R saves it. Run in this folder; the files are from R 4.2.2.
set.seed(4)
n <- 14
samples <- data.frame(age = sample(20:80, n), sex = factor(sample(c("f", "m"), n, TRUE)), row.names = sprintf("%03d", 1:n))
values <- matrix(round(rlnorm(3 * n), 3), n, dimnames = list(rownames(samples), c("IL-6", "CRP", "Größe")))
values[2, 1] <- 0
values[3, 2] <- NA
cohort <- cbind(samples, values)
write.csv(cohort, "cohort.csv", fileEncoding = "UTF-8")
saveRDS(cohort, "cohort.rds")
genes <- t(values)
saveRDS(genes, "genes.rds")
tibble <- structure(cbind(sample = rownames(cohort), cohort), class = c("tbl_df", "tbl", "data.frame"), row.names = 1:n)
saveRDS(tibble, "tibble.rds", compress = "xz")
note <- "not a table"
save(samples, genes, note, file = "both.rda")
write.table(genes, "genes.txt", sep = "\t", quote = FALSE, fileEncoding = "UTF-8")
