//! Live monitoring.
