//! Files that people type: rules, manifests, label tables, relations and codings.

use std::time::Duration;

use facstream_core::rules;
use facstream_core::rules::{Rule, Watcher};
use facstream_core::temporal::Change;
use facstream_store::run::Run;
use facstream_store::scores;
use facstream_store::scores::ScoreReader;
use facstream_train::agreement::{Analysis, compare};
use facstream_train::bayes::{Softening, learn_networks};
use facstream_train::data::{Coding, Dataset, read_labels};
use facstream_train::evaluation::Folds;
use facstream_train::plot;
use facstream_train::relations::{Relations, associations};

use crate::campaign::Campaign;
use crate::mutation;
use crate::stored::{analysed, interpreted};

fn seeds(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}

#[test]
fn rules() {
    const WORDS: [&str; 24] = [
        "AU12",
        "au 45",
        "AU43_p",
        "_r",
        "_c",
        "happy",
        "neutral",
        "blink",
        "eyes closed",
        "no_face",
        "yaw",
        "!",
        "(",
        ")",
        "&",
        " or ",
        "+",
        "=",
        ">=",
        "<",
        " for ",
        "1:30",
        "ms",
        "#",
    ];
    let campaign = Campaign::new("rules", 5000);
    let stored = analysed(&campaign, "");
    let reader = ScoreReader::open(&stored.join(scores::FILE)).unwrap();
    let spec = reader.header.spec.clone();
    let frames = interpreted(&spec, Default::default(), reader.map(Result::unwrap));
    let texts = [
        "duchenne = AU6 & AU12 for 0.1s",
        "# two\nsmirk = AU12 >= 2 & !(AU6 | AU25_p > 0.8)\naway = no_face for 0:10\n",
        "a = not happy or eyes_closed and yaw < -20 for 200 ms",
    ];
    campaign.run(
        seeds(&texts),
        |bytes, random| mutation::text(bytes, &WORDS, random),
        |bytes| {
            campaign.write("rules.txt", bytes);
            let rules = rules::parse_lines(std::str::from_utf8(bytes)?)?;
            let stored: Vec<Rule> = serde_json::from_value(serde_json::json!(rules)).unwrap();
            assert_eq!(stored, rules);
            let (mut watcher, mut changes) = (Watcher::new(&rules, &spec)?, Vec::new());
            for frame in &frames {
                watcher.push(&frame.record, &frame.readings, &mut changes);
            }
            watcher.interrupt(&mut changes);
            let mut open = 0;
            for change in changes {
                open += if matches!(change, Change::Began(_)) {
                    1
                } else {
                    -1
                };
                let (Change::Began(found) | Change::Ended(found)) = change;
                let rule = rules
                    .iter()
                    .find(|rule| rule.name == found.label.name(&rules));
                assert!(
                    found.offset - found.onset + Duration::from_millis(1) >= rule.unwrap().least
                );
            }
            assert_eq!(open, 0);
            Ok(())
        },
    );
}

#[test]
fn manifests_and_label_tables() {
    const WORDS: [&str; 18] = [
        "AU45",
        "AU 99",
        ",AU4",
        ",1",
        "expression",
        "frame",
        "subject",
        "a.png",
        "b.mp4",
        "C",
        "NA",
        "yes",
        "2,5",
        "1.000",
        "sad",
        "neutral",
        "negative",
        "\nb.mp4,s3,1,1,1,fear",
    ];
    let campaign = Campaign::new("tables", 1500);
    for name in ["a.png", "b.mp4"] {
        campaign.write(name, "");
    }
    let manifest = "file,subject,frame,AU01,AU12,expression\na.png,s1,,0,C,happy\nb.mp4,s2,0,0,0,neutral\nb.mp4,S2,1,2,1,fear\na.png,s3,4,1,,\n";
    let texts = [
        manifest,
        &format!(
            "\u{feff}Coded in May\r\n\r\n{}",
            manifest.replace(',', ";").replace('\n', "\r\n")
        ),
        "AU1\tAU2\tAU6\temotion\n1\t1\t0\tsurprise\n0\t0\t\"1\"\tjoy\n0\t?\t0\tneutral\n",
        "first,second,relation\nAU1,2,positive\n12,15,negative\n",
    ];
    campaign.run(
        seeds(&texts),
        |bytes, random| mutation::text(bytes, &WORDS, random),
        |bytes| {
            let path = campaign.write("table.csv", bytes);
            if let Ok(dataset) = Dataset::open(&path, None) {
                assert_eq!(dataset.label_table(), read_labels(&path, None).unwrap());
                for split in Folds::Random(2).splits(&dataset, 0).into_iter().flatten() {
                    assert!(!split.train.is_empty() && !split.test.is_empty());
                }
            }
            if let Ok(relations) = Relations::read(&path) {
                assert!(
                    relations
                        .positive
                        .iter()
                        .chain(&relations.negative)
                        .all(|pair| pair.0 < pair.1)
                );
                return Ok(());
            }
            let table = read_labels(&path, None)?;
            let associations = associations(&table);
            let picture = plot::relation_matrix(
                &table.aus,
                &associations,
                &Relations::discover(&associations),
            );
            assert!(!picture.contains("NaN"));
            learn_networks(&table, &Softening::default())?
                .validate()
                .unwrap();
            Ok(())
        },
    );
}

#[test]
fn codings() {
    const WORDS: [&str; 16] = [
        "AU12",
        "1+2+5B",
        "happy",
        "face1",
        "@",
        "FACS",
        "a1",
        "a2",
        "ts1",
        "ts2",
        "REF_ANNOTATION",
        "</TIER>",
        "&amp;",
        "<![CDATA[",
        "1:02",
        "rule",
    ];
    let campaign = Campaign::new("codings", 1000);
    let stored = analysed(&campaign, "--export eaf --rule grin=AU12");
    let run = Run::read(&stored).unwrap();
    let referring = r#"<ANNOTATION_DOCUMENT><MEDIA_DESCRIPTOR TIME_ORIGIN="50"/>
<TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="1300"/><TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="1600"/>
<TIER TIER_ID="trial"><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2"><V>15</V></ALIGNABLE_ANNOTATION></TIER>
<TIER TIER_ID="FACS" PARTICIPANT="Ann"><REF_ANNOTATION ANNOTATION_ID="a2" ANNOTATION_REF="a1"><V>6+L12B</V></REF_ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>"#;
    let exported = std::fs::read_to_string(stored.join("events.eaf")).unwrap();
    let table = "face;kind;label;onset;offset\n0;au;AU12;1,3;0:02\n;expression;happy;0;1.5\n";
    campaign.run(
        seeds(&[referring, &exported, table]),
        |bytes, random| mutation::text(bytes, &WORDS, random),
        |bytes| {
            let name = if bytes.starts_with(b"<") {
                "coding.eaf"
            } else {
                "coding.csv"
            };
            let coding = Coding::read(
                &campaign.write(name, bytes),
                &run.settings,
                &Default::default(),
            )?;
            assert!(
                coding
                    .spans
                    .iter()
                    .all(|span| span.onset.is_finite() && span.offset.is_finite())
            );
            let analysis = Analysis {
                frames: &stored.join("frames.csv"),
                player_lead: run.input.properties.first_frame_time,
                face: 0,
            };
            let mean = compare(&analysis, &coding, None)?.aus.mean.figures;
            assert!(
                [mean.f1, mean.f1_event, mean.auc]
                    .into_iter()
                    .flatten()
                    .all(|figure| (0.0..=1.0).contains(&figure))
            );
            Ok(())
        },
    );
}
