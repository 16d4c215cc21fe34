//! Input past a stated limit is refused by name.

use std::fs;
use std::io::Write;

use crate::common::*;
use crate::{FAST, assert_failed, call, folder_with};

#[test]
fn an_oversized_raw_video_is_refused() {
    let home = folder_with(&[]);
    let mut file = fs::File::create(home.path().join("huge.y4m")).unwrap();
    file.write_all(b"YUV4MPEG2 W16000 H16000 F30:1 Ip A1:1 C420\nFRAME\n")
        .unwrap();
    file.set_len(1 << 20).unwrap();
    let refused = outcome(&mut call(home.path(), "analyze huge.y4m -o out"));
    assert_failed(&refused, "16000x16000; the limit");
}

#[test]
fn a_crowd_is_refused_unless_faces_are_chosen() {
    let home = folder_with(&[]);
    let crowd = "crop=200:200:140:120,scale=100:100,split=17,hstack=17,split=16,vstack=16";
    ffmpeg(
        &[&sample()],
        &format!("-filter_complex {crowd} -frames:v 2 {FAST}"),
        &home.path().join("crowd.mp4"),
    );
    let refused = outcome(&mut call(home.path(), "analyze crowd.mp4 -o out"));
    assert_failed(&refused, "more than 255 faces");
    succeed(&mut call(
        home.path(),
        "analyze crowd.mp4 -o few --max-faces 3",
    ));
    assert_eq!(
        Analysis::read(&home.path().join("few/crowd"))
            .usable()
            .count(),
        6
    );
}
