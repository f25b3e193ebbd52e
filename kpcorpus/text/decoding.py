"""Bytes to text, in the encoding that turbohtml finds with Firefox's detector, chardetng.

benchmarks/encoding_detectors.py compares the detectors. Only this one knows English in GBK or
Shift-JIS. It does not know UTF-16 without a byte order mark, nor Mac Roman, the plain CSV of Excel
for Mac, which the others also miss in a third of files or more. So that is told by its bytes here.
No detector takes a sample with a stray byte for UTF-8: the cleaning then mends the accents.
"""

import codecs
import io
import re
from typing import IO, Any

from turbohtml.detect import detect
from w3lib.encoding import resolve_encoding

_WEB_PAGE = re.compile(rb"\s*(?:<\?xml[^<>]*>\s*)?<(?:!doctype html|html)", re.IGNORECASE)
_CODEC = "kpcorpus_as_saved"
_SAMPLE_BYTES = 2**17
_LATIN = ("cp1252", "cp1250", "cp1254", "cp1257", "iso8859-2")
# Bytes that follow a small letter only in Mac Roman, and only in the others or UTF-8. Read wrongly,
# either would put a capital or a symbol into a word, as in "cafŽ".
_MAC = re.compile(rb"[a-z][\x87-\x90\xd0-\xd5]")
_NOT_MAC = re.compile(rb"[a-z][\xc2-\xc5\xe0-\xff]")
_NOT_ASCII = bytes(range(0x80, 0x100))


def decode(content: bytes, errors: str = "strict", served_as: str | None = None) -> str:
    """Decode a whole file or page. `served_as` is the encoding that its server named."""
    return content.decode(encoding_of(content, served_as), errors).removeprefix("\ufeff")


def decode_head(head: bytes) -> str:
    """Decode the start of a file, which may end within a character."""
    return decode(head.rstrip(_NOT_ASCII), "replace")


def text_stream(file: IO[bytes], errors: str = "strict") -> io.TextIOWrapper:
    """Decode a file of any size as it is read."""
    return io.TextIOWrapper(file, _CODEC, errors)


def encoding_of(sample: bytes, served_as: str | None = None) -> str:
    """Name the codec of some bytes: by their byte order mark, their server, or their letters."""
    # The detector would believe a <meta> tag, which scripts leave as it was when they save a page.
    found = detect(sample.replace(b"<", b" ", 1024))
    name = served_as if served_as and not found.bom else found.encoding
    codec = resolve_encoding(name or "") or "utf-8"
    if codec in _LATIN and not served_as:
        head = sample[:_SAMPLE_BYTES]
        return "mac-roman" if len(_MAC.findall(head)) > len(_NOT_MAC.findall(head)) else codec
    return codec


def is_web_page(content: bytes) -> bool:
    """True if the bytes open as an HTML page does, which shows that they hold no records."""
    return _WEB_PAGE.match(content) is not None


class _Decoder(codecs.IncrementalDecoder):
    """A decoder that takes its sample from where ASCII ends, since a first accent may come late."""

    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._sample = b""
        self._decoder: codecs.IncrementalDecoder | None = None

    def decode(self, input: Any, final: bool = False) -> str:
        if self._decoder:
            return self._decoder.decode(input, final)
        sample, self._sample = self._sample + input, b""
        if sample.isascii():
            return str(sample, "ascii")
        if len(sample) < _SAMPLE_BYTES and not final:
            self._sample = sample
            return ""
        encoding = encoding_of(sample if final else sample.rstrip(_NOT_ASCII))
        self._decoder = codecs.getincrementaldecoder(encoding)(self.errors)
        return self._decoder.decode(sample, final).removeprefix("\ufeff")


_AS_SAVED = codecs.CodecInfo(
    codecs.utf_8_encode,
    codecs.utf_8_decode,
    incrementalencoder=codecs.getincrementalencoder("utf-8"),
    incrementaldecoder=_Decoder,
    name=_CODEC,
)
codecs.register({_CODEC: _AS_SAVED}.get)
