//! The stages that find and follow faces, on a scripted model that reads no pixels.

mod fakes;
mod reidentifier;
mod reliability;
mod search;
mod track;
mod tracker;
