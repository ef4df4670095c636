import gzip
import io
import zipfile
from contextlib import suppress
from functools import reduce
from operator import xor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyais.encode import encode_dict

from core.errors import InputError
from surveillance.ais.reading import read_ais
from surveillance.ais.recording import Particulars
from tests.surveillance.samples import NOAA_HEADER, NOON, TANKER, named, noaa

SECONDS = int(NOON.timestamp())
MMSI = 366_000_001
POSITION = {"type": 1, "mmsi": MMSI, "lon": -122.3, "lat": 37.7, "speed": 5.5, "course": 90}
(SENTENCE,) = encode_dict(POSITION, sentence_type="VDM")
VOYAGE = {
    "type": 5,
    "mmsi": MMSI,
    "shipname": "STAR",
    "ship_type": 84,
    "to_bow": 99,
    "to_stern": 21,
}


def read(*lines):
    return read_ais(named("ais", "\n".join(lines)))


def checked(body):
    return f"{body}*{reduce(xor, body.encode()):02X}"


def station(minute, year=2024):
    clock = {"year": year, "month": 5, "day": 1, "hour": 12, "minute": minute, "second": 0}
    return encode_dict({"type": 4, "mmsi": 3_669_700, **clock})[0]


def test_noaa_not_available_values_are_not_taken_for_numbers():
    recording = read(
        NOAA_HEADER,
        f"{MMSI},2024-05-01T12:00:00,37.7,-122.3,102.3,360.0,511,STAR,84,0",
        f"{MMSI},2024-05-01T12:01:00,91,181,0,0,511,,,120",
        "993660001,2024-05-01T12:00:00,37.7,-122.3,0,0,511,BUOY,,",
    )
    (report,) = recording.reports
    assert report["time"] == SECONDS and np.isnan(report["speed"]) and np.isnan(report["course"])
    assert recording.vessels == {MMSI: Particulars("STAR", "tanker", 120)}
    assert recording.counts == {"reports": 1, "without_position": 1, "not_from_vessels": 1}


def test_danish_dates_put_the_day_first_and_may_have_decimal_commas():
    recording = read(
        "# Timestamp;Type of mobile;MMSI;Latitude;Longitude;SOG;COG;Name;Ship type;Length",
        "01/05/2024 12:00:00;Class A;219000001;55,5;8,25;3,2;190,1;ANNA;Fishing;24",
    )
    assert recording.reports[["time", "longitude", "latitude"]].tolist() == [(SECONDS, 8.25, 55.5)]
    assert recording.vessels[219_000_001].type == "fishing-vessel"


@pytest.mark.parametrize(
    ("columns", "cells"), [("VesselType", "1024"), ("type,shiptype", "1,80"), ("Type", "Tanker")]
)
def test_a_tanker_is_known_by_any_of_its_codes_and_columns(columns, cells):
    recording = read(f"mmsi,time,lat,lon,{columns}", f"{MMSI},{SECONDS},37.7,-122.3,{cells}")
    assert recording.vessels[MMSI].type == "tanker"


def test_bad_lines_are_counted_and_named_and_the_rest_is_kept():
    bad = ["x,2024-05-01T12:00:00,1,1", f"{MMSI},noon,1,1", TANKER[0][:35], TANKER[0] + ",more"]
    recording = read(NOAA_HEADER, *bad, *TANKER)
    assert recording.counts == {"bad_lines": 4, "reports": 2}
    assert recording.problems[0] == "Line 2: 'x' is not an MMSI."


@pytest.mark.parametrize(
    "lines",
    [
        [f"\\{checked(f's:base,c:{SECONDS}')}\\{SENTENCE}"],
        [f"\\{checked(f'c:{SECONDS}000')}\\{SENTENCE}"],
        [f"{SENTENCE},r003669945,{SECONDS}"],
        [f"2024-05-01 14:00:00+02:00 {SENTENCE}"],
        [f"${checked('PGHP,1,2024,5,1,12,0,0,0,219,,2190048,1,39')}", SENTENCE],
        [station(0), station(0, 1997), station(40), station(0), SENTENCE],
    ],
)
def test_an_nmea_log_gives_the_time_in_many_ways(lines):
    (report,) = read(*lines).reports
    assert report.tolist() == pytest.approx((MMSI, SECONDS, -122.3, 37.7, 5.5, 90), abs=1e-5)


def test_nmea_parts_are_joined_and_broken_sentences_counted():
    first, second = encode_dict(VOYAGE)
    damaged = SENTENCE.replace(",1,1,", ",1,1,7")
    recording = read(
        second,
        first,
        SENTENCE,
        second,
        damaged,
        "$GPGGA,1*00",
        "",
        "noise",
        first,
        f"{SENTENCE},{SECONDS}",
    )
    assert recording.vessels == {MMSI: Particulars("STAR", "tanker", 120)}
    assert recording.counts == {"bad_lines": 4, "without_time": 1, "reports": 1}
    with pytest.raises(InputError, match="no times"):
        read(first, SENTENCE, second)


def test_bytes_of_noise_in_an_nmea_log_are_a_bad_line():
    good = f"{SENTENCE},{SECONDS}\n".encode() * 50
    recording = read_ais(named("ais", good + b"\x81\xff\xfe\x9d\n" + good))
    assert recording.counts == {"reports": 100, "bad_lines": 1}


def test_packed_files_read_as_plain_ones():
    plain, packed = noaa(TANKER).read(), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("AIS_2024_05_01.csv", plain)
    for data in (packed.getvalue(), gzip.compress(plain)):
        assert len(read_ais(named("ais", data)).reports) == 2
        with pytest.raises(InputError, match="damaged"):
            read_ais(named("ais", data[:-30]))


@pytest.mark.parametrize("text", ["", "a,b\n1,2", NOAA_HEADER, f"{NOAA_HEADER}\nx,y,z,w"])
def test_a_file_without_ais_is_refused(text):
    with pytest.raises(InputError):
        read(text)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.text([chr(c) for c in (*range(48, 88), *range(96, 120))], max_size=75), st.text(max_size=9)
)
def test_any_payload_or_cell_is_read_or_counted(payload, cell):
    recording = read(f"{SENTENCE},{SECONDS}", f"!{checked(f'AIVDM,1,1,,A,{payload},0')}")
    assert (np.abs(recording.reports["latitude"]) <= 90).all()
    with suppress(InputError):
        assert read(NOAA_HEADER, *TANKER, ",".join([str(MMSI), *[cell] * 9])).counts["reports"] >= 2


def test_every_real_file_is_read_with_few_losses(shared):
    for path in (shared / "ais").iterdir():
        with path.open("rb") as file:
            counts = read_ais(file).counts
        assert counts["reports"] > 4 * counts["bad_lines"], path.name
