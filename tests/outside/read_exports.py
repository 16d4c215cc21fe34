"""Reads a run's exports with other people's readers, and compares them with events.csv.

Usage: read_exports.py RUN_DIR EAF_SCHEMA
"""

import csv
import html
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import exploface
import pandas as pd
import pympi
import webvtt
from praatio import textgrid

FOLDER, SCHEMA = Path(sys.argv[1]).resolve(), sys.argv[2]
RUN = json.loads((FOLDER / "run.json").read_text())
# From the clock of the tables to that of a player.
TO_PLAYER = RUN["input"]["first_frame_time"] - RUN["settings"]["time_offset"]
PRAAT_SCRIPT = """form Read
  sentence Path
endform
Read from file: path$
tiers = Get number of tiers
for tier to tiers
  name$ = Get tier name: tier
  intervals = Get number of intervals: tier
  for interval to intervals
    label$ = Get label of interval: tier, interval
    since = Get start time of interval: tier, interval
    till = Get end time of interval: tier, interval
    appendInfoLine: name$, tab$, label$, tab$, since, tab$, till
  endfor
endfor
"""


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def name_of(face):
    return RUN["settings"]["names"].get(face, f"face{face}") if face else "picture"


def expected(shift=0.0):
    """Person, label, onset and offset of each event. A leading ' keeps a cell from being run."""
    with open(FOLDER / "events.csv", newline="", encoding="utf-8") as table:
        return [
            (
                name_of(row["face"]),
                row["label"].removeprefix("'"),
                float(row["onset"]) + shift,
                float(row["offset"]) + shift,
            )
            for row in csv.DictReader(table)
        ]


def compare(reader, found, wanted, within=0.0011):
    found, wanted = sorted(found), sorted(wanted)
    assert len(found) == len(wanted), (reader, found, wanted)
    for one, other in zip(found, wanted, strict=True):
        assert one[:2] == other[:2] and one[2] < one[3], (reader, one, other)
        assert max(abs(one[2] - other[2]), abs(one[3] - other[3])) < within, (reader, one, other)
    print(f"{reader}: {len(found)} events")


def check_eaf():
    output("xmllint", "--nonet", "--noout", "--schema", SCHEMA, FOLDER / "events.eaf")
    eaf = pympi.Elan.Eaf(str(FOLDER / "events.eaf"))
    found = [
        (eaf.get_parameters_for_tier(tier)["PARTICIPANT"], label, start / 1000, end / 1000)
        for tier in eaf.get_tier_names()
        for start, end, label in eaf.get_annotation_data_for_tier(tier)
    ]
    compare("pympi", found, expected(TO_PLAYER))
    (media,) = eaf.media_descriptors
    assert media["MEDIA_URL"] == "file://" + RUN["input"]["path"]
    assert (FOLDER / media["RELATIVE_MEDIA_URL"]).samefile(RUN["input"]["path"])


def check_boris():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    import boris

    # One of its modules imports another by its bare name.
    sys.path.append(boris.__path__[0])
    from boris import db_functions, project_functions

    path = str(FOLDER / "events.boris")
    _, _, project, _ = project_functions.open_project_json(path)
    assert project_functions.check_project_integrity(project, "hh:mm:ss", path) == ""
    subjects = [subject["name"] for subject in project["subjects_conf"].values()]
    codes = [behaviour["code"] for behaviour in project["behaviors_conf"].values()]
    is_loaded, message, database = db_functions.load_aggregated_events_in_db(
        project, subjects, list(project["observations"]), codes
    )
    assert is_loaded, message
    rows = database.execute("SELECT subject, behavior, start, stop FROM aggregated_events")
    compare("BORIS", map(tuple, rows), expected(TO_PLAYER))


def check_textgrid():
    path = FOLDER / "events.TextGrid"
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=True)
    rows = [
        (tier.name, label, start, end) for tier in grid.tiers for start, end, label in tier.entries
    ]
    for tier in grid.tiers:
        assert [0, *(it.end for it in tier.entries)] == [
            *(it.start for it in tier.entries),
            grid.maxTimestamp,
        ]
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch, "read.praat")
        script.write_text(PRAAT_SCRIPT)
        lines = output("praat", "--no-pref-files", "--run", script, path).splitlines()
    for reader, intervals in [("praatio", rows), ("Praat", [line.split("\t") for line in lines])]:
        found = [
            (tier.removeprefix(f"{label}@"), label, float(start), float(end))
            for tier, label, start, end in intervals
            if label
        ]
        compare(reader, found, expected(TO_PLAYER))


def check_vtt():
    def seconds(time):
        return sum(
            float(part) * unit for part, unit in zip(time.split(":"), (3600, 60, 1), strict=True)
        )

    cues = webvtt.read(str(FOLDER / "events.vtt"))
    found = [
        (html.unescape(cue.voice), html.unescape(cue.text), seconds(cue.start), seconds(cue.end))
        for cue in cues
    ]
    compare("webvtt-py", found, expected(TO_PLAYER))


def check_bids():
    output(Path(sys.executable).with_name("bids-validator-deno"), FOLDER / "bids")
    (path,) = (FOLDER / "bids").rglob("*_events.tsv")
    table = pd.read_csv(path, sep="\t", keep_default_na=False)
    assert not (table == "").any(axis=None)
    found = [
        (
            row.person.removeprefix("'"),
            row.trial_type.removeprefix("'"),
            row.onset,
            row.onset + row.duration,
        )
        for row in table.itertuples()
    ]
    compare("BIDS", found, expected())


def check_jsonl():
    events = map(json.loads, (FOLDER / "events.jsonl").read_text().splitlines())
    compare(
        "JSON", [(it["name"], it["label"], it["onset"], it["offset"]) for it in events], expected()
    )
    assert len(pd.read_json(FOLDER / "frames.jsonl", lines=True)) == RUN["frames"]["total"]


def check_openface():
    """exploface rounds times to 10 ms, and ends an event one frame before ours."""
    found, step = [], 1 / RUN["input"]["fps"]
    frames = pd.read_csv(FOLDER / "frames.csv")
    for path in (FOLDER / "openface").iterdir():
        seen = frames.frame[frames.face == int(path.stem[4:])]
        span, total = seen.max() - seen.min() + 1, RUN["frames"]["total"]
        assert len(pd.read_csv(path)) == (span if 2 * span <= total else total)
        events = exploface.get_detections(
            pd.read_csv(path),
            uncertainty_threshold=0,
            smooth_time_threshold=0,
            time_threshold=-1,
            skip_seconds_at_end=0,
        )
        found += [
            (name_of(path.stem[4:]), row.feature, row.start, row.end + step)
            for row in events.itertuples()
        ]
    compare(
        "exploface",
        found,
        [event for event in expected() if event[1].startswith("AU")],
        within=0.0056,
    )


for check in (
    check_eaf,
    check_boris,
    check_textgrid,
    check_vtt,
    check_bids,
    check_jsonl,
    check_openface,
):
    check()
