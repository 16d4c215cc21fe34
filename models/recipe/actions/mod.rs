//! Trains the AU model, tunes it on scripted videos and writes its card.

pub mod assemble;
pub mod calibrate;
pub mod card;
pub mod evidence;
pub mod examples;
pub mod expressions;
pub mod labels;
pub mod scripted;
pub mod timing;
pub mod trials;
pub mod unmixing;
pub mod weights;
