"""How many files each detector decodes exactly: python -m benchmarks.encoding_detectors

Real exports, which are in English, are saved again in the encodings that Excel writes. A detector
that is not installed is left out: pip install chardet charset-normalizer faust-cchardet
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module

from harness.news_pages import files_in
from harness.papyrus_pages import DATA
from kpcorpus.text.decoding import decode, encoding_of

ENCODINGS = ("cp1252", "cp1250", "cp1251", "cp1254", "gbk", "cp932", "mac-roman")
PARTS = (slice(150_000), slice(150_000, 170_000))  # a long file and a short one


def saved_again() -> Iterator[tuple[str, bytes]]:
    for archive in ("files.tar.xz", "marked.tar.xz"):
        for name, content in files_in(DATA / "exports" / archive).items():
            text = "" if name.endswith((".xlsx", ".xml")) else decode(content, "ignore")
            for encoding in ENCODINGS:
                copies = (text[part].encode(encoding, "replace") for part in PARTS)
                yield from ((encoding, copy) for copy in copies if not copy.isascii())


def detectors() -> Iterator[tuple[str, Callable[[bytes], str | None]]]:
    yield "kpcorpus", encoding_of
    for name in ("chardet", "charset_normalizer", "cchardet"):
        with suppress(ImportError):
            detect = import_module(name).detect
            yield name, lambda content, detect=detect: detect(content)["encoding"]


def main() -> None:
    files = list(saved_again())
    totals = Counter(encoding for encoding, _ in files)
    print(f"{'':20}", *(f"{encoding:>10}" for encoding in totals))
    for name, detect in detectors():
        exact: Counter[str] = Counter()
        for encoding, content in files:
            with suppress(LookupError, UnicodeError):
                exact[encoding] += content.decode(detect(content) or "") == content.decode(encoding)
        print(f"{name:20}", *(f"{f'{exact[one]}/{count}':>10}" for one, count in totals.items()))


if __name__ == "__main__":
    main()
