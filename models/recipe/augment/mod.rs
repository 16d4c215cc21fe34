//! Makes training pictures.

pub mod canvas;
pub mod clutter;
pub mod cover;
pub mod scene;
