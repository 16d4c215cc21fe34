//! The readers, on imitations of each layout and on files as spreadsheets save them.

use std::fs;

use facstream_core::facs::Label;
use tempfile::TempDir;

use super::Code::{Absent, Present, Unknown};
use super::*;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (name, content) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    root
}

type Summary<'a> = (
    &'a str,
    FrameChoice,
    &'a str,
    &'a [Code],
    Option<Expression>,
);

fn summary(dataset: &Dataset) -> Vec<Summary<'_>> {
    let samples = dataset.samples.iter();
    samples
        .map(|sample| {
            (
                folders::name(&sample.file),
                sample.moment,
                &*sample.subject,
                &sample.codes[..],
                sample.expression,
            )
        })
        .collect()
}

const CLEAN: &str = "file,subject,frame,AU01,AU12,expression\np/a.png,s1,,0,3,happy\np/b.png,s1,,1,0,\nv.mp4,s2,7,,1,neutral\n";

fn manifest(root: &TempDir, text: impl AsRef<[u8]>) -> Result<Dataset> {
    fs::write(root.path().join("m.csv"), text).unwrap();
    Dataset::open(&root.path().join("m.csv"), None)
}

fn media() -> TempDir {
    folder(&[("p/a.png", ""), ("p/b.png", ""), ("v.mp4", "")])
}

#[test]
fn a_manifest_reads_alike_however_it_was_saved() {
    let root = media();
    let clean = manifest(&root, CLEAN).unwrap();
    let expected: [Summary; 3] = [
        (
            "a.png",
            FrameChoice::Still,
            "s1",
            &[Absent, Present(Some(3.0))],
            Some(Expression::Happy),
        ),
        (
            "b.png",
            FrameChoice::Still,
            "s1",
            &[Present(None), Absent],
            None,
        ),
        (
            "v.mp4",
            FrameChoice::Frame(7),
            "s2",
            &[Unknown, Present(Some(1.0))],
            Some(Expression::Neutral),
        ),
    ];
    assert_eq!(summary(&clean), expected);
    for variant in [
        CLEAN.replace(',', ";").replace(";3;", ";3,0;"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , ").replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{CLEAN}"),
        format!("Coding of study 2, final,,,\n\n{CLEAN},,,,,\n"),
        format!("AU12\n{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        CLEAN.replace('\n', ",,\n\n"),
        CLEAN
            .replace("AU01,AU12", "au1,AU 12")
            .replace("file,subject", "File,Subject ID"),
        CLEAN
            .replace(",3,", ",C,")
            .replace(",,1,neutral", ",NA,a,Neutral"),
        CLEAN
            .replace('/', "\\")
            .replace("b.png,s1", "b.png,S1")
            .replace(",7,", ",7.0,"),
    ] {
        assert_eq!(manifest(&root, &variant).unwrap(), clean, "{variant}");
    }
}

#[test]
fn a_faulty_manifest_is_refused_by_line_and_cause() {
    let root = media();
    for (text, cause) in [
        (
            CLEAN.replace(",3,", ",9,"),
            "line 2, column AU12: \"9\" is not 0 (absent)",
        ),
        (
            CLEAN.replace(",3,", ",-1,").replace('\n', "\r\n\r\n"),
            "line 3, column AU12",
        ),
        (CLEAN.replace("b.png", "c.png"), "line 3: there is no file"),
        (
            CLEAN.replace("happy", "bored"),
            "line 2, column expression: \"bored\"",
        ),
        (CLEAN.replace(",7,", ",,"), "line 4: v.mp4 is not a JPEG"),
        (
            CLEAN.replace(",7,", ",1.000,"),
            "line 4, column frame: \"1.000\" could be read in two ways",
        ),
        (CLEAN.replace("s2", ""), "line 4: the subject is not given"),
        (
            CLEAN.replace("subject", "who"),
            "line 1: the header has no \"subject\" column",
        ),
        (CLEAN.replace("AU12", "AU1"), "two columns for AU01"),
        (CLEAN.replace("AU12", "AU12 (smile)"), "by its AU alone"),
        (
            CLEAN.replace(",0,3,", ",0,3,5,"),
            "line 2: the header has 6 cells and this row has 7",
        ),
        (
            CLEAN.replace(",1,0,\n", "\n"),
            "line 3: the header has 6 cells and this row has 3",
        ),
        (String::new(), "found no header row"),
    ] {
        let message = format!("{:#}", manifest(&root, &text).unwrap_err());
        assert!(
            message.contains("m.csv") && message.contains(cause),
            "{message}"
        );
    }
    let latin = manifest(&root, [CLEAN.as_bytes(), b"\xe9"].concat()).unwrap_err();
    assert!(latin.to_string().contains("line 5: this is not UTF-8"));
}

#[test]
fn no_damage_to_a_manifest_causes_a_panic() {
    let root = media();
    for (at, mark) in itertools::iproduct!(0..CLEAN.len(), ["", "\"", "\n", ",", "\u{e9}"]) {
        if let Ok(dataset) = manifest(&root, [&CLEAN[..at], mark, &CLEAN[at + 1..]].concat()) {
            assert!(
                dataset
                    .samples
                    .iter()
                    .all(|sample| sample.codes.len() == dataset.aus.len() && sample.file.is_file())
            );
        }
    }
}

#[test]
fn ckplus_gives_a_neutral_and_a_peak_frame() {
    let root = folder(&[
        ("cohn-kanade-images/S005/001/S005_001_00000001.png", ""),
        ("cohn-kanade-images/S005/001/S005_001_00000002.png", ""),
        ("cohn-kanade-images/S005/001/S005_001_00000011.png", ""),
        ("cohn-kanade-images/S005/001/.DS_Store", ""),
        ("cohn-kanade-images/S010/001/S010_001_00000001.png", ""),
        (
            "FACS/S005/001/S005_001_00000011_facs.txt",
            "   9.0000000e+00   4.0000000e+00\n   1.7000000e+01   0.0000000e+00\n\n",
        ),
        (
            "Emotion/S005/001/S005_001_00000011_emotion.txt",
            "   3.0000000e+00\n",
        ),
    ]);
    let dataset = Dataset::open(root.path(), None).unwrap();
    let expected: [Summary; 2] = [
        (
            "S005_001_00000001.png",
            FrameChoice::Still,
            "S005",
            &[Absent, Absent],
            Some(Expression::Neutral),
        ),
        (
            "S005_001_00000011.png",
            FrameChoice::Still,
            "S005",
            &[Present(Some(4.0)), Present(None)],
            Some(Expression::Disgust),
        ),
    ];
    assert_eq!(
        (summary(&dataset), &dataset.aus[..]),
        (expected.to_vec(), &[Au(9), Au(17)][..])
    );
    assert!(dataset.notes[0].contains("S010") && dataset.standard_folds == [["S005"]]);
}

#[test]
fn disfa_counts_an_au_from_intensity_two() {
    let labels = "ActionUnit_Labels/SN001/SN001_au12.txt";
    let root = folder(&[
        (labels, "1,1\r\n2,2\r\n"),
        ("Videos_LeftCamera/LeftVideoSN001_comp.avi", ""),
    ]);
    let dataset = Dataset::open(root.path(), Some(&[Au(12), Au(4)])).unwrap();
    let expected: [Summary; 2] = [
        (
            "LeftVideoSN001_comp.avi",
            FrameChoice::Frame(0),
            "SN001",
            &[Unknown, Absent],
            None,
        ),
        (
            "LeftVideoSN001_comp.avi",
            FrameChoice::Frame(1),
            "SN001",
            &[Unknown, Present(Some(2.0))],
            None,
        ),
    ];
    assert_eq!(summary(&dataset), expected);
    assert!(
        dataset.notes[0].contains("SN001_au4.txt") && dataset.standard_folds.concat().len() == 27
    );
    fs::write(root.path().join(labels), "1,1\n3,2\n").unwrap();
    assert!(
        format!("{:#}", Dataset::open(root.path(), None).unwrap_err())
            .contains("au12.txt, line 2: frame 3")
    );
}

#[test]
fn bp4d_masks_nines_and_drops_occluded_frames() {
    let root = folder(&[
        (
            "AUCoding/AU_OCC/F001_T1.csv",
            "0,1,6,99\n98,9,1,0\n99,0,0,1\n100,1,0,0\n101,0,0,0\n",
        ),
        (
            "AU-Intensity-Codes3.0/AU06/F001_T1_AU06.csv",
            "98,3\n99,9\n",
        ),
        ("BP4D-training/F001/T1/0098.jpg", ""),
        ("BP4D-training/F001/T1/0099.jpg", ""),
        ("BP4D-training/F001/T1/100.jpg", ""),
    ]);
    let dataset = Dataset::open(root.path(), Some(&[Au(1), Au(6)])).unwrap();
    let expected: [Summary; 2] = [
        (
            "0098.jpg",
            FrameChoice::Numbered(98),
            "F001",
            &[Unknown, Present(Some(3.0))],
            None,
        ),
        (
            "100.jpg",
            FrameChoice::Numbered(100),
            "F001",
            &[Present(None), Absent],
            None,
        ),
    ];
    assert_eq!(summary(&dataset), expected);
    assert!(
        dataset.notes[0].contains("frame 101")
            && dataset.standard_folds.concat().iter().unique().count() == 41
    );
}

#[test]
fn bp4d_is_read_in_its_other_layouts() {
    for intensities in ["AU Intensity Codes3.0", "AUCoding/AU_Intensity_Codes"] {
        let root = folder(&[
            ("AUCoding/F001_T1.csv", "0,6\n98,1\n"),
            (&format!("{intensities}/AU06/F001_T1_AU06.csv"), "98,3\n"),
            ("BP4D-training/F001/T1/98.jpg", ""),
        ]);
        let dataset = Dataset::open(root.path(), Some(&[Au(6)])).unwrap();
        assert_eq!(
            (&dataset.samples[0].codes[..], dataset.notes.len()),
            (&[Present(Some(3.0))][..], 0)
        );
    }
}

#[test]
fn mmi_follows_the_phases() {
    let markers = [1, 2, 0]
        .iter()
        .zip(2..)
        .map(|(phase, frame)| format!("<Marker Type=\"{phase}\" Frame=\"{frame}\"/>"))
        .join("");
    let root = folder(&[
        (
            "Sessions/1/session.xml",
            "<session><subject id=\"7\"/></session>",
        ),
        ("Sessions/1/S007-001.avi", ""),
        (
            "Sessions/1/S007-001.xml",
            "<Clip><Metatag Name=\"Emotion\" Value=\"4\"/></Clip>",
        ),
        (
            "Sessions/1/S007-001-oao_aucs.xml",
            &format!(
                "<Coding><ActionUnit Number=\"12L\">{markers}</ActionUnit><ActionUnit Number=\"x\"/></Coding>"
            ),
        ),
        ("Sessions/2/S008-001.avi", ""),
        (
            "Sessions/2/S008-001.xml",
            "<Clip><Metatag Name=\"Emotion\" Value=\"6\"/></Clip>",
        ),
    ]);
    let expected: [Summary; 5] = [
        (
            "S007-001.avi",
            FrameChoice::Frame(0),
            "7",
            &[Absent],
            Some(Expression::Neutral),
        ),
        (
            "S007-001.avi",
            FrameChoice::Frame(1),
            "7",
            &[Present(None)],
            None,
        ),
        (
            "S007-001.avi",
            FrameChoice::Frame(2),
            "7",
            &[Present(None)],
            Some(Expression::Happy),
        ),
        (
            "S007-001.avi",
            FrameChoice::Frame(3),
            "7",
            &[Absent],
            Some(Expression::Neutral),
        ),
        (
            "S008-001.avi",
            FrameChoice::Middle,
            "S008",
            &[Unknown],
            Some(Expression::Surprise),
        ),
    ];
    assert_eq!(
        summary(&Dataset::open(root.path(), None).unwrap()),
        expected
    );
}

#[test]
fn elan_and_a_table_give_the_same_spans() {
    let aligned = |id: &str, value: &str| {
        format!(
            r#"<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{id}" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2"><ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"#
        )
    };
    let elan = format!(
        r#"<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR TIME_ORIGIN="500"/></HEADER>
        <TIME_ORDER><TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="t2" TIME_VALUE="61500"/></TIME_ORDER>
        <TIER TIER_ID="AU 12">{}</TIER><TIER TIER_ID="AU04"/><TIER TIER_ID="trial &amp; take">{}</TIER>
        <TIER TIER_ID="FACS"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a3" ANNOTATION_REF="a2">
        <ANNOTATION_VALUE>1+L2B</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>"#,
        aligned("a1", "C"),
        aligned("a2", "15")
    );
    let root = folder(&[
        ("c.eaf", &elan),
        ("cut.eaf", &elan[..400]),
        (
            "c.csv",
            "label;onset;offset\nAU12;1,5;62\nAU1+AU2;1,5;1:02\n",
        ),
    ]);
    let [elan, cut, table] = ["c.eaf", "cut.eaf", "c.csv"].map(|name| {
        Coding::read(
            &root.path().join(name),
            &Default::default(),
            &Default::default(),
        )
    });
    let (elan, spans) = (
        elan.unwrap(),
        [12, 1, 2].map(|au| Span {
            label: Label::Au(Au(au)),
            face: None,
            onset: 1.5,
            offset: 62.0,
        }),
    );
    assert_eq!(
        (&elan.spans[..], &table.unwrap().spans[..]),
        (&spans[..], &spans[..])
    );
    assert!(elan.labels.contains(&Label::Au(Au(4))) && elan.ignored_tiers == ["trial & take"]);
    assert!(cut.unwrap_err().to_string().contains("cut.eaf, line 3"));
}

#[test]
fn a_lone_quote_does_not_swallow_the_rows_below_it() {
    let root = folder(&[
        ("open.csv", "AU1,note\n1,\"wide\n0,plain\n"),
        ("closed.csv", "AU1,note\n1,plain\n0,\"two\nlines\"\n"),
    ]);
    let [open, closed] =
        ["open.csv", "closed.csv"].map(|name| read_labels(&root.path().join(name), None));
    assert!(open.unwrap_err().to_string().contains("line 2: a quote"));
    assert_eq!(closed.unwrap().rows.len(), 2);
}
