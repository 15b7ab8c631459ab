# Fits each subsample that against_r.py wrote: Rscript against_r.R FOLDER
suppressMessages(library(survival))
folder <- commandArgs(TRUE)[1]
fit_one <- function(path) {
  d <- read.csv(path)
  terms <- c(grep("^x", names(d), value = TRUE), "strata(stratum)", if (anyDuplicated(d$patient)) "cluster(patient)")
  # With the default of 20 steps, survival 3.5 can stop short of an infinite coefficient with wrong variances.
  fit <- suppressWarnings(coxph(reformulate(terms, "Surv(time, event)"), d, model = TRUE, iter.max = 200))
  p <- tryCatch(cox.zph(fit, global = FALSE)$table[, "p", drop = FALSE], error = function(e) NULL)
  names <- names(coef(fit))
  data.frame(subsample = basename(path), term = names, coefficient = coef(fit), se = sqrt(diag(vcov(fit))),
             model_se = sqrt(diag(if (is.null(fit$naive.var)) fit$var else fit$naive.var)),
             p = if (is.null(p)) NA else p[match(names, rownames(p))])
}
write.csv(do.call(rbind, lapply(list.files(folder, full.names = TRUE), fit_one)), stdout(), row.names = FALSE)
