"""Checks that pylsl and oscdump read the values of facstream's JSON lines.

Usage: live_readers.py FACSTREAM VIDEO, in a network namespace that has only loopback.
"""

import json
import math
import signal
import subprocess
import sys
import tempfile
import time
from datetime import datetime

import pylsl

PORT = "9000"
FRAMES = 200


def inlet(name):
    (info,) = pylsl.resolve_byprop("name", name, timeout=60)
    opened = pylsl.StreamInlet(info)
    opened.open_stream(timeout=60)
    return opened


def expected(face, label):
    if label.startswith("AU"):
        au, column = label.split("_")
        return face["aus"][au][column]
    return face["expressions"][label[2:]] if label.startswith("p_") else face[label]


def check_lsl(lines, labels, samples, markers, calendar_of_clock):
    def lines_at(stamp, kind):
        return [
            line
            for line in lines
            if line["type"] == kind
            and abs(
                datetime.fromisoformat(line["wall_time"]).timestamp() - stamp - calendar_of_clock
            )
            < 0.005
        ]

    usable = absent = 0
    for values, stamp in samples:
        (frame,) = lines_at(stamp, "frame")
        if not frame["faces"]:
            assert all(map(math.isnan, values)), values
            absent += 1
        elif frame["faces"][0]["status"] == "ok":
            for label, value in zip(labels, values, strict=True):
                assert abs(value - expected(frame["faces"][0], label)) < 1e-3, (label, value)
            usable += 1
    assert usable > 100 and absent > 5, (usable, absent)
    for (marker,), stamp in markers:
        kind, label, _ = marker.split("/")
        assert label in [line["label"] for line in lines_at(stamp, kind)], marker
    assert any(marker.startswith("onset/AU12/") for (marker,), _ in markers), markers
    print(
        f"pylsl: {usable} samples of {len(labels)} channels, {absent} of NaN and {len(markers)} markers agree"
    )


def check_osc(lines, dump):
    frames = {round(line["time"] * 30): line for line in lines if line["type"] == "frame"}
    frame, values, onsets = None, 0, []
    for _, address, _, *arguments in map(str.split, dump):
        if address == "/desk/face/0/time":
            frame = frames[round(int(arguments[0]) * 0.03)]
        elif address.startswith("/desk/face/0/au/"):
            cells = frame["faces"][0]["aus"][f"AU{int(address.split('/')[-1]):02}"]
            for value, column in zip(arguments, "rpc", strict=True):
                assert abs(float(value) - cells[column]) < 1e-3, (address, arguments, cells)
            values += 1
        elif address == "/desk/onset":
            onsets.append(arguments[2].strip('"'))
    assert values > 1000 and onsets == [line["label"] for line in lines if line["type"] == "onset"]
    print(f"oscdump: {values} AU messages and {len(onsets)} onsets agree")


def main(program, video):
    links = subprocess.check_output(["ip", "-brief", "link", "show", "up"], text=True)
    assert [link.split()[0] for link in links.splitlines()] == ["lo"], "LSL would reach a network"
    with tempfile.TemporaryFile("w+") as dump, tempfile.TemporaryFile("w+") as out:
        oscdump = subprocess.Popen(["oscdump", "-L", PORT], stdout=dump)
        run = subprocess.Popen(
            [program, "live", f"desk={video}", "--lsl", "--osc", f"127.0.0.1:{PORT}"], stdout=out
        )
        try:
            faces, events = inlet("facstream-desk-face0"), inlet("facstream-desk-events")
            labels = faces.info().get_channel_labels()
            samples = [faces.pull_sample(timeout=60) for _ in range(FRAMES)]
            markers = list(zip(*events.pull_chunk(), strict=True))
            calendar_of_clock = time.time() - pylsl.local_clock()
        finally:
            run.send_signal(signal.SIGINT)
            run.wait(60)
            oscdump.terminate()
            oscdump.wait(60)
        out.seek(0)
        dump.seek(0)
        lines = [json.loads(line) for line in out]
        check_lsl(lines, labels, samples, markers, calendar_of_clock)
        check_osc(lines, dump)


if __name__ == "__main__":
    main(*sys.argv[1:])
