"""Text as people save it: in UTF-8, or else in the encoding that chardet finds."""

import codecs
import io
import re
from typing import IO, Any

_WEB_PAGE = re.compile(rb"\s*(?:<\?xml[^<>]*>\s*)?<(?:!doctype html|html)", re.IGNORECASE)
_CODEC = "kpcorpus_as_saved"
_SAMPLE_BYTES = 2**21
# Those in which Excel and editors save, on Windows and on a Mac. Rarer ones make for wrong guesses.
_ENCODINGS = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("gb18030", "big5", "cp932", "cp949"),
)


def decode(content: bytes, errors: str = "strict") -> str:
    return _Decoder(errors).decode(content, final=True)


def text_stream(file: IO[bytes], errors: str = "strict") -> io.TextIOWrapper:
    """Decode a file of any size as it is read."""
    return io.TextIOWrapper(file, _CODEC, errors)


def is_web_page(content: bytes) -> bool:
    """Most say so at once, and need not be decoded to see that they hold no records."""
    return _WEB_PAGE.match(content) is not None


class _Decoder(codecs.IncrementalDecoder):
    """Takes chardet's sample from where UTF-8 first fails, since a first accent may come late."""

    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._decoder: codecs.IncrementalDecoder = codecs.getincrementaldecoder("utf-8-sig")()
        self._sample: bytearray | None = None
        self._is_at_start, self._is_settled, self._continuation_bytes = True, False, 0

    def decode(self, input: Any, final: bool = False) -> str:
        if self._is_settled:
            return self._decoder.decode(input, final)
        if self._sample is None:
            self._sample = bytearray(self._decoder.getstate()[0])
            if (text := self._as_utf8(input, final)) is not None:
                self._sample = None
                return text
        self._sample += input
        if len(self._sample) < _SAMPLE_BYTES and not final:
            return ""
        sample, self._sample, self._is_settled = bytes(self._sample), None, True
        encoding = self._encoding(sample[:_SAMPLE_BYTES])
        self._decoder = codecs.getincrementaldecoder(encoding)(self.errors)
        return self._decoder.decode(sample, final)

    def _as_utf8(self, chunk: bytes, final: bool) -> str | None:
        if self._is_at_start and 0 in chunk[:2]:  # UTF-16 of plain letters is valid UTF-8 too
            return None
        try:
            text = self._decoder.decode(chunk, final)
        except UnicodeDecodeError:
            return None
        self._is_at_start = False
        self._continuation_bytes += len(chunk) - len(text)
        return text

    def _encoding(self, sample: bytes) -> str:
        """A few stray bytes in UTF-8 must spoil only their own rows, and not every accent."""
        import chardet

        text = sample.decode(errors="surrogateescape")
        stray = len(text) - len(text.encode(errors="ignore").decode())
        if self._continuation_bytes + len(sample) - len(text) >= max(stray, 1):
            return "utf-8-sig"
        if 0 not in sample:  # plain lines would drown the others, but UTF-16 cannot be cut so
            sample = b"".join(line for line in sample.splitlines(True) if not line.isascii())
        found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)
        return found["encoding"] or "utf-8-sig"


_AS_SAVED = codecs.CodecInfo(
    codecs.utf_8_encode,
    codecs.utf_8_decode,
    incrementalencoder=codecs.getincrementalencoder("utf-8"),
    incrementaldecoder=_Decoder,
    name=_CODEC,
)
codecs.register({_CODEC: _AS_SAVED}.get)
