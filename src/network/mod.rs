//! Bayesian networks over AUs and expressions.
