# Makes patients.csv and values.json, which the tests compare with. Run in this folder: Rscript make.R
suppressMessages({library(survival); library(metafor)})
set.seed(1)
n <- 60
patient <- c(1:40, 1:20)
d <- data.frame(patient, risk = round(rnorm(n), 2), age = round(rnorm(40, 60, 9))[patient], site = patient %% 4)
death <- rexp(40, exp(0.6 * d$risk[1:40]))[patient]
censoring <- runif(40, 0, 3)[patient]
d$time <- ceiling(400 * pmin(death, censoring)) + 1
d$event <- as.integer(death < censoring)
d$years <- ceiling(d$time / 365)
d[40, c("time", "years", "event")] <- c(1, 0, 0)
d$unseen <- as.integer(1:n == 40)                       # in no risk set
d$spared <- as.integer(1:n %in% which(!d$event)[1:3])   # a category without events
d$doomed <- as.integer(d$time == min(d$time[d$event == 1]))  # one whose patients die first
d$months <- 12 * d$age
d$lone <- ifelse(d$spared == 1, 9, d$site)              # a stratum without events
write.csv(d, "patients.csv", row.names = FALSE, quote = FALSE)

numbers <- function(x) paste0("[", paste(ifelse(is.na(x), "NaN", sprintf("%.10g", x)), collapse = ", "), "]")
entry <- function(name, ...) {
  parts <- list(...)
  sprintf('"%s": {%s}', name, paste0('"', names(parts), '": ', sapply(parts, numbers), collapse = ", "))
}
cox <- function(formula) {
  fit <- suppressWarnings(coxph(as.formula(formula), d, model = TRUE))
  entry(formula, coefficients = coef(fit), covariance = vcov(fit), log_likelihood = fit$loglik[2],
        proportional = cox.zph(fit)$table[c("risk", "GLOBAL"), "chisq"])
}
fits <- sapply(c(
  "Surv(time, event) ~ risk",
  "Surv(years, event) ~ age + risk",
  "Surv(time, event) ~ age + risk + strata(site)",
  "Surv(years, event) ~ age + risk + strata(lone)",
  "Surv(time, event) ~ unseen + age + risk",
  "Surv(time, event) ~ spared + age + risk",
  "Surv(time, event) ~ doomed + age + risk",
  "Surv(time, event) ~ age + months + site + risk + strata(site)",
  "Surv(time, event) ~ age + risk + cluster(patient)",
  "Surv(years, event) ~ age + risk + strata(site) + cluster(patient)"
), cox)

curve <- summary(survfit(Surv(time, event) ~ 1, d, cluster = patient, robust = TRUE, conf.type = "log-log"), c(100, 400))
ranking <- sapply(c("n", "n/G2"), function(w) {
  found <- concordance(Surv(years, event) ~ risk, d, reverse = TRUE, timewt = w, ymax = if (w != "n") 1.5)
  c(found$concordance, found$var)
})
others <- entry("others", band = c(curve$lower, curve$upper), harrell = ranking[, 1], uno = ranking[1, 2],
                log_rank = survdiff(Surv(years, event) ~ (risk > 0) + strata(site), d)$chisq)

pooling <- sapply(c(2, 3, 8), function(k) {
  y <- round(rnorm(k, 0.3, 0.3), 3); v <- round(runif(k, 0.005, 0.05), 3); w <- sample(20:90, k)
  exact <- list(threshold = 1e-10)
  ends <- function(fit) c(fit$b, fit$ci.lb, fit$ci.ub, fit$pval)
  fit <- rma(y, v, control = exact)
  entry(paste(k, "cohorts"), values = y, variances = v, weights = w, estimate = ends(fit),
        cautious = ends(rma(y, v, test = "adhoc", control = exact)),
        weighted = ends(rma(y, v, weights = w, control = exact)), spread = c(fit$tau2, fit$I2 / 100, fit$QE, fit$QEp))
})
writeLines(c("{", paste(c(fits, others, pooling), collapse = ",\n"), "}"), "values.json")
