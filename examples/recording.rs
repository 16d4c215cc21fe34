//! Prints the events of a recording, which comes as raw grey frames on standard input.
//!
//! ```text
//! ffmpeg -v error -i talk.mp4 -s 640x480 -r 30 -f rawvideo -pix_fmt gray - |
//!     cargo run --release --example recording -- 640 480 30
//! ```

use std::io::{BufRead, Read};
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use facstream::{Engine, Event, Frame, PixelFormat, Settings};

fn main() -> Result<()> {
    let numbers: Result<Vec<NonZeroU32>, _> =
        std::env::args().skip(1).map(|text| text.parse()).collect();
    let Ok(&[width, height, rate]) = numbers.as_deref() else {
        bail!("give the frames' width, height and rate as whole numbers, such as 640 480 30");
    };
    let (width, height) = (width.get(), height.get());

    let mut engine = Engine::new(Settings::default())?;
    let (mut input, mut pixels) = (std::io::stdin().lock(), Vec::new());
    for index in 0.. {
        if input.fill_buf()?.is_empty() {
            break;
        }
        pixels.clear();
        (&mut input)
            .take(u64::from(width) * u64::from(height))
            .read_to_end(&mut pixels)?;
        let time = Duration::from_secs(index) / rate.get();
        let output = engine
            .push(Frame::new(&pixels, PixelFormat::Luma, width, height, time))
            .with_context(|| format!("frame {index}"))?;
        output.events.iter().for_each(print);
    }
    // The engine looks ahead, so the last seconds come out only now.
    engine.finish().events.iter().for_each(print);
    Ok(())
}

fn print(event: &Event) {
    println!(
        "face {}: {} from {:.2} s to {:.2} s",
        event.face,
        event.label,
        event.onset.as_secs_f64(),
        event.offset.as_secs_f64()
    );
}
