use clap::CommandFactory;
use proptest::prelude::*;

use super::*;
use crate::cli::Arguments;

/// The arguments that a file adds to a call, or the message, with the file's path left out.
fn added(call: &str, file: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    let saved = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&saved, file).unwrap();
    let path = saved.path().to_str().unwrap();
    let start = ["facstream", "--settings", path];
    let given: Vec<OsString> = start
        .into_iter()
        .chain(call.split(' '))
        .map_into()
        .collect();
    let count = given.len();
    let all = extend(&Arguments::command(), given)
        .map_err(|error| format!("{error:#}").replace(path, ""))?;
    Ok(all[count..]
        .iter()
        .map(|word| word.display().to_string())
        .collect())
}

#[test]
fn entries_become_arguments_unless_a_flag_overrules_them() {
    #[rustfmt::skip]
    let cases = [
        ("analyze", "inputs = ['a', '-b']\noutput = 'o'\nforce = true\nlargest = false", "--output=o --force -- a -b"),
        ("analyze c -o p", "inputs = ['a']\noutput = 'o'\nmin-face = 40", "--min-face=40 --"),
        ("analyze", "region = [0, 0, 64, 7.5]\nmerge = [[0, 2], '1,3']", "--region=0,0,64,7.5 --merge=0,2 --merge=1,3 --"),
        ("analyze", "from = 00:01:30\ntime-offset = -2", "--from=00:01:30 --time-offset=-2 --"),
        ("events", "[events.name]\n1 = 'b'\n0 = 'a'", "--name=1=b --name=0=a --"),
        ("events --export vtt", "export = ['eaf', 'bids']", "--"),
        ("analyze", "model = 'm'", "--model=m --"),
        ("analyze", "threads = 1\n[analyze]\nthreads = 2\n[live]\nthreads = 3\n[model]\njson = true", "--threads=2 --"),
        ("analyze --largest", "max-faces = 2", "--"),
        ("analyze --max-faces 2", "largest = true", "--"),
        ("analyze", "largest = true\n[analyze]\nmax-faces = 2", "--max-faces=2 --"),
        ("analyze", "max-faces = 2\n[analyze]\nlargest = true", "--largest --"),
        ("analyze", "max-faces = 2\n[analyze]\nlargest = false", "--max-faces=2 --"),
        ("analyze", "max-faces = 2\nlargest = false", "--max-faces=2 --"),
        ("evaluate --train-on b", "folds = 3\nalpha = 0.5", "--alpha=0.5 --"),
        ("evaluate --model m", "folds = 3", "--"),
        ("live", "serve = true\nsources = { desk = 'a.mp4' }", "--serve -- desk=a.mp4"),
        ("live", "serve = 9000", "--serve=9000 --"),
    ];
    for (call, file, expected) in cases {
        assert_eq!(added(call, file).unwrap().join(" "), expected, "{file}");
    }
}

#[test]
fn a_mistake_is_named_with_its_line_and_its_cure() {
    #[rustfmt::skip]
    let cases = [
        ("\ntreshold = 0.7", "line 2: analyze has no setting \"treshold\"; did you mean \"threshold\"?"),
        ("largest = true\nmax-faces = 2", "line 2: max-faces cannot go with largest in line 1"),
        ("[analyze]\nmax-faces = 2\nlargest = true", "line 3: largest cannot go with max-faces in line 2"),
        ("Min_Face = 40", "did you mean \"min-face\"?"),
        ("[live]\nalerts = []", "line 2: live has no setting \"alerts\"; did you mean \"alert\"?"),
        ("[analyse]\nforce = true", "line 1: analyze has no setting \"analyse\"; did you mean \"analyze\"?"),
        ("lsl = true", "it belongs under [live]"),
        ("zzz = 1", "`facstream analyze --help` lists them"),
        ("settings = 'other.toml'", "no setting \"settings\""),
        ("\n\nthreshold = 7", "line 3: invalid value '7'"),
        ("export = ['eaf', 'reprot']", "a similar value exists: 'report'"),
        ("force = 'yes'", "force is true or false"),
        ("output = true", "output takes a value"),
        ("output = ['a', 'b']", "output takes one value"),
        ("threshold = 0,7", "a point in decimals"),
        ("output = “out”", "straight quotes"),
        ("threads\u{a0}= 1", "non-breaking"),
        (r#"output = "C:\Users""#, "single quotes"),
        (r#"output = "C:\new""#, "single quotes"),
    ];
    for (file, expected) in cases {
        let message = added("analyze", file).unwrap_err();
        assert!(message.contains(expected), "{file}: {message}");
    }
}

#[test]
fn a_broken_line_is_not_quoted() {
    let message = added("live", "sources = rtsp://me:hunter2@camera.example/a").unwrap_err();
    assert!(
        message.contains("line 1") && !message.contains("hunter2"),
        "{message}"
    );
}

#[test]
fn files_as_windows_saves_them_mean_the_same() {
    let text = "\u{feff}# Café\r\n[analyze]\r\nname = '0=Zoë'\r\n";
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    for bytes in [text.as_bytes(), &utf16] {
        assert_eq!(added("analyze", bytes).unwrap(), ["--name=0=Zoë", "--"]);
    }
}

#[test]
fn the_definitions_are_sound_and_each_has_its_own_key_and_help() {
    let mut program = Arguments::command();
    program.build();
    for command in program.get_subcommands() {
        assert!(options_of(command).map(key_of).all_unique(), "{command}");
        for option in options_of(command) {
            assert!(option.get_help().is_some(), "{command} {}", key_of(option));
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn a_text_stays_one_value(text in "(-|--| |=|[ -&(-~]|é){1,12}") {
        let words = added("analyze", format!("output = '{text}'\ninputs = '{text}'")).unwrap();
        let start = ["facstream", "analyze"].map(String::from);
        let matches = Arguments::command().get_matches_from(start.into_iter().chain(words));
        let flags = matches.subcommand().unwrap().1;
        for id in ["out", "inputs"] {
            prop_assert_eq!(flags.get_raw(id).unwrap().collect_vec(), [&*text]);
        }
    }

    #[test]
    fn no_file_causes_a_panic(file in r#"(\[|\]|\{|\}|=|,|\n|\r|"|'|\\|1|é|true|live|merge|name|serve){0,14}"#) {
        if let Err(message) = added("events", file) {
            prop_assert!(message.starts_with(", line "), "{message}");
        }
    }
}
