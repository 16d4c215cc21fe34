//! Takes pictures as a camera's frames at 30 a second, and tells what each shows before the next.
//!
//! ```text
//! cargo run --release --example causal -- frames/*.png
//! ```

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use facstream::{Au, Engine, Frame, Mode, PixelFormat, Settings};

const SMILE: Au = Au(12);

fn main() -> Result<()> {
    ensure!(
        std::env::args_os().len() > 1,
        "give pictures, in the order of their times"
    );
    let mut engine = Engine::new(Settings {
        mode: Mode::Causal,
        largest: true,
        ..Settings::default()
    })?;
    for (index, path) in (0..).zip(std::env::args_os().skip(1)) {
        let picture = image::open(&path)
            .with_context(|| path.display().to_string())?
            .into_rgb8();
        let ((width, height), time) = (picture.dimensions(), Duration::from_secs(index) / 30);
        let output = engine.push(Frame::new(&picture, PixelFormat::Rgb, width, height, time))?;

        match output.frames[0].faces.first().map(|face| &face.actions) {
            Some(Ok(actions)) => {
                let smile = actions.au(SMILE).context("the model scores no smiles")?;
                println!("{index}: smile {:.1} of 5", smile.intensity);
            }
            Some(Err(reason)) => println!("{index}: {}", reason.name()),
            None => println!("{index}: no face"),
        }
        for event in output.events {
            println!(
                "{index}: {} ended after {:.2?}",
                event.label,
                event.offset - event.onset
            );
        }
        for onset in output.onsets {
            println!("{index}: {} began at {:.2?}", onset.label, onset.time);
        }
    }
    for event in engine.finish().events {
        println!("{} lasted to the end", event.label);
    }
    Ok(())
}
