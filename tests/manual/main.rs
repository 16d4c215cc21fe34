//! The program as a newcomer meets it: the manual's commands, the help, settings and `doctor`.

#[path = "../common/mod.rs"]
mod common;

mod commands;
mod doctor;
mod layout;
mod pages;
mod stand_ins;
mod terminal;
