"""Text in the encodings that programs save it in. Every sentence here is made up."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kpcorpus.text import decoding
from kpcorpus.text.decoding import decode, decode_head, text_stream

FRENCH = "Les étangs gèlent tôt, et la forêt où vivent les castors s’étend à l’été."
TEXTS = {
    "cp1252": FRENCH,
    "mac-roman": FRENCH,
    "utf-16": FRENCH,
    "utf-8-sig": FRENCH,
    "cp1250": "Bobry budują żeremia na małych rzekach, a zimą śpią pod śniegiem.",
    "cp1251": "Бобры строят плотины на малых реках и зимуют в хатках.",
    "cp1254": "Kunduzlar küçük ırmaklarda barajlar kurar ve kışı yuvalarında geçirir.",
    "gbk": "河狸在小河上筑坝，并且在巢穴里度过冬天。",
    "cp932": "ビーバーは小さな川にダムを作り、巣の中で冬を過ごします。",
}


def streamed(content, errors="strict"):
    return "".join(text_stream(io.BytesIO(content), errors))


@pytest.mark.parametrize("encoding", TEXTS)
@pytest.mark.parametrize("plain_rows", [0, 2000])
def test_the_encoding_is_found_wherever_the_first_accent_is(encoding, plain_rows):
    text = "title,abstract\n" + "Dams,They hold silt\n" * plain_rows + f"a,{TEXTS[encoding]}\n" * 2
    assert streamed(text.encode(encoding)) == decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman", "gbk", "cp932"])
def test_english_is_known_by_its_quotes(encoding):
    text = "title,abstract\n" + "Dams,The beaver’s “lodge” stays at 4 °C ± 1 all winter\n" * 3
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(("mark", "before"), [("\ufeff", 1), ("", 2000)])
def test_a_stray_byte_after_a_mark_or_the_sample_spoils_no_other_letter(mark, before):
    line = f"{FRENCH}\n"
    content = (mark + line * before).encode() + b"caf\xe9\n" + line.encode()
    assert streamed(content, "replace") == line * before + "caf\ufffd\n" + line


@pytest.mark.parametrize("end", range(-6, 0))
def test_a_head_may_end_within_a_character(end):
    assert decode_head("标题,摘要\n河狸,在小河上".encode()[:end]).startswith("标题,摘要\n")


def test_a_large_file_is_not_read_whole(monkeypatch):
    monkeypatch.setattr(decoding, "_SAMPLE_BYTES", 20_000)
    file = io.BytesIO(f"{FRENCH}\n".encode("cp1252") * 10_000)
    lines = text_stream(file)
    assert next(lines) == f"{FRENCH}\n"
    assert file.tell() < 40_000
    assert set(lines) == {f"{FRENCH}\n"}


@settings(max_examples=100)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")), st.integers(0, 9))
def test_utf8_is_never_taken_for_another_encoding(text, shift):
    text = "a" * (8185 + shift) + text  # across the end of the first chunk
    assert streamed(text.encode()) == text
