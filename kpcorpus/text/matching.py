"""Finding a keyphrase in a text: tokens, stems and the PRMU classes."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from typing import Literal, Self

import numpy as np
import snowballstemmer
from numpy.typing import NDArray

from kpcorpus.text.imports import import_alone

Prmu = Literal["P", "R", "M", "U"]

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han have no spaces, so they match by character.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
# `\w` leaves out the vowel signs of Hebrew, Arabic and Indic scripts, which would cut words apart.
_VOWEL_SIGNS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(r"\w+")
_SPECIAL_SCRIPT = re.compile(f"[{_UNSPACED}{_VOWEL_SIGNS}]")
_WORD_OR_CHARACTER = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_VOWEL_SIGNS}])+")
TWO_LETTERS_I = ("tr", "az", "crh", "gag")  # languages with İ for i, and I for ı
BOUNDARY = "|"  # no token, so no keyphrase runs across it
_LONG_TEXT = 100  # characters, from which a table is quicker than a pattern
# snowballstemmer calls PyStemmer where that has a wheel. Its own stemmers know no language codes.
_SNOWBALL_NAMES = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "el": "greek",
    "eo": "esperanto", "es": "spanish", "et": "estonian", "eu": "basque", "fa": "persian",
    "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi", "hu": "hungarian",
    "hy": "armenian", "id": "indonesian", "it": "italian", "lt": "lithuanian", "ne": "nepali",
    "nl": "dutch", "no": "norwegian", "pl": "polish", "pt": "portuguese", "ro": "romanian",
    "ru": "russian", "sr": "serbian", "st": "sesotho", "sv": "swedish", "ta": "tamil",
    "tr": "turkish", "yi": "yiddish",
}  # fmt: skip
_NEEDS_PATTERN, _SPACE = "\0", np.uint16(ord(" "))
_MAX_CACHED_STEMS = 300_000


def tokens(text: str) -> list[str]:
    """Cut a text into lower-cased words, or into characters where its script has no spaces."""
    if len(text) >= _LONG_TEXT:
        spaced = str(_spaced_codes(text).data, "utf-16-le")
        if _NEEDS_PATTERN not in spaced:
            return spaced.split()
    return _token_pattern(text).findall(text.lower())


def casings(text: str, language: str | None) -> list[str]:
    """Lower the capitals that `tokens` would get wrong, and keep the text's length.

    In Turkish there are two ways: `I` is the capital of `ı`, but in "COVID" that of `i`.
    """
    if language not in TWO_LETTERS_I:
        return [text]
    return [text.replace("İ", "i").replace("I", i) for i in ("ıi" if "I" in text else "i")]


def spellings(forms: Iterable[str], language: str | None) -> list[str]:
    """Give the `casings` of each form, with its accents composed."""
    # Lower-casing by the general rule leaves a combining dot after the i of an İ.
    composed = (unicodedata.normalize("NFC", form).replace("i\u0307", "i") for form in forms)
    return [cased for form in composed for cased in casings(form, language)]


def token_matches(text: str) -> list[re.Match[str]]:
    """Find the tokens as they are written, with their places in the text."""
    return list(_token_pattern(text).finditer(text))


def stems(words: Iterable[str], language: str | None) -> list[str]:
    """Stem words with NLTK's Porter in English, and elsewhere with Snowball if it can."""
    return list(map(_stem_cache(language).__getitem__, words))


def quick_stemmer(language: str) -> str:
    """Name the stemmer of the column `prmu`, for `stems`. In English it is PyStemmer's Porter.

    Both Porters stay, since they differ on 1.6% of words, and on 0.3% of the classes of Papyrus's
    English test keyphrases. The papers' scores need NLTK's, which would take a quarter of a
    build, and would change the column in published datasets.
    """
    return "porter" if language == "en" else language


def stemmer_name(language: str | None) -> str:
    if language == "en":
        return "porter"
    return "snowball" if _snowball(language) else "none"


class StemmedText:
    """A text in which to look for keyphrases. With no language, words are not stemmed."""

    def __init__(self, words: Iterable[str], language: str | None) -> None:
        stemmed = stems(words, language)
        self._language = language
        self._run = f" {' '.join(stemmed)} "
        self._stems = set(stemmed)
        self._spelt_in: str | None = None

    @classmethod
    def spelt_in(cls, language: str, parts: Iterable[str], stemmer: str | None) -> Self:
        """Make a text in which words and keyphrases match in any `spellings` in `language`."""
        each = ([*tokens(part), BOUNDARY] for part in spellings(parts, language))
        text = cls((word for words in each for word in words), stemmer)
        text._spelt_in = language
        return text

    def prmu(self, keyphrase: str) -> Prmu:
        """Class a keyphrase as Present, Reordered, Mixed or Unseen (Boudin and Gallina 2021)."""
        if self._spelt_in is None:
            return self._class_of(keyphrase)
        return min(map(self._class_of, spellings([keyphrase], self._spelt_in)), key="PRMU".index)

    def _class_of(self, keyphrase: str) -> Prmu:
        wanted = stems(tokens(keyphrase), self._language)
        if self._stems.isdisjoint(wanted):
            return "U"
        if not self._stems.issuperset(wanted):
            return "M"
        return "P" if self.has_run(" ".join(wanted)) else "R"

    def has_run(self, stemmed: str) -> bool:
        """Tell whether some stems, joined by spaces, follow one another in the text."""
        return f" {stemmed} " in self._run


def spaced_tokens(text: str) -> str:
    """Join the text's `tokens` by spaces, without the cost of making each a string."""
    if len(text) >= _LONG_TEXT:
        codes = _spaced_codes(f" {text}")
        in_word = codes != _SPACE
        spaced = str(codes[1:][in_word[1:] | in_word[:-1]].data, "utf-16-le")
        if _NEEDS_PATTERN not in spaced:
            return spaced.removesuffix(" ")
    return " ".join(_token_pattern(text).findall(text.lower()))


def _token_pattern(text: str) -> re.Pattern[str]:
    return _WORD if text.isascii() or not _SPECIAL_SCRIPT.search(text) else _WORD_OR_CHARACTER


def _spaced_codes(text: str) -> NDArray[np.uint16]:
    return _spacing_table().take(np.frombuffer(text.encode("utf-16-le", "surrogatepass"), "<u2"))


@cache
def _spacing_table() -> NDArray[np.uint16]:
    """Map each UTF-16 unit to its lower case, to a space, or to `_NEEDS_PATTERN`."""
    characters = str(np.arange(2**16, dtype="<u4").data, "utf-32-le", "surrogatepass")
    lowered = characters.replace("İ", " ").lower().encode("utf-32-le", "surrogatepass")
    codes = np.frombuffer(lowered, "<u4")
    table = np.where(np.strings.isalnum(codes.view("<U1")), codes, ord(" ")).astype("<u2")
    table[ord("_")] = ord("_")
    # The lower case of İ is two characters, and that of Σ depends on its place in the word.
    for run in re.finditer(f"{_SPECIAL_SCRIPT.pattern}+|[İΣ\ud800-\udfff]+", characters):
        table[run.start() : run.end()] = ord(_NEEDS_PATTERN)
    return table


class _StemCache(dict[str, str]):
    def __init__(self, stem: Callable[[str], str]) -> None:
        self._stem = stem

    def __missing__(self, word: str) -> str:
        if len(self) >= _MAX_CACHED_STEMS:
            self.clear()
        stem = self[word] = self._stem(word) or word
        return stem


@cache
def _stem_cache(language: str | None) -> _StemCache:
    return _StemCache(stem_function(language))


def stem_function(language: str | None) -> Callable[[str], str]:
    """Give the function behind `stems`, which may leave nothing of a word."""
    if language == "en":
        # All of NLTK would take a second, as it imports SciPy and scikit-learn.
        porter: Callable[[str], str] = import_alone("nltk.stem.porter").PorterStemmer().stem
        return porter
    return _snowball(language) or str


def _snowball(language: str | None) -> Callable[[str], str] | None:
    try:
        stemmer = snowballstemmer.stemmer(_SNOWBALL_NAMES.get(language or "", language or ""))
    except (KeyError, UnicodeError):
        return None
    stemmer.maxCacheSize = 0  # its callers keep quicker ones
    stem: Callable[[str], str] = stemmer.stemWord
    return stem
