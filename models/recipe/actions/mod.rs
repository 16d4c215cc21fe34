//! Trains the AU model, tunes it on scripted videos and writes its card.

pub mod calibrate;
pub mod card;
pub mod evidence;
pub mod examples;
pub mod labels;
pub mod scripted;
pub mod timing;
pub mod weights;
