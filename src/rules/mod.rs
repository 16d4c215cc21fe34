//! Rules that combine AUs into events and alerts.
