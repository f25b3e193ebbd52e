"""The cleaning of Piedboeuf and Langlais (2022), faults included, to reproduce their dataset."""

from collections.abc import Iterator
from functools import cache

from kpcorpus.builders.cleaning.documents import Change, Cleaned, Keyphrase, Row
from kpcorpus.builders.cleaning.habits.traits import NO_HABITS, Habits
from kpcorpus.builders.cleaning.titles import title_languages
from kpcorpus.errors import KpcorpusError, needs_extra
from kpcorpus.records import Drop, Reason, Record

CODE_MARKERS = ("(UMI", "[JEL")
FASTTEXT_GUESSES = 15


@cache
def require_fasttext() -> None:
    """Fail at once, and not at the first keyphrase that needs it."""
    with needs_extra("papyrus"):
        import ftlangdetect  # noqa: F401


def clean_as_papyrus(record: Record, separator: str | None, habits: Habits = NO_HABITS) -> Cleaned:
    require_fasttext()
    changes: list[Change] = []
    subjects = []
    for subject in _subjects(record, separator):
        if any(marker in subject for marker in CODE_MARKERS):
            changes.append(Change("keyphrase", "classification_code", subject))
        else:
            subjects.append(subject)
    abstracts = _abstracts_by_language(record, changes)
    keyphrases: dict[str, list[Keyphrase]] = {language: [] for language in abstracts}
    for subject in subjects:
        for language in _languages_of(subject, abstracts):
            keyphrases[language].append(Keyphrase(subject))
    title = _one_line(record.titles[0].value) if record.titles else ""
    [title_language] = title_languages([title], [abstracts])
    rows = (
        Row(code, title, text, tuple(keyphrases[code]), title_language)
        for code, text in abstracts.items()
    )
    # The paper counts a page as without keyphrases before it removes the codes, not after.
    has_only_codes = abstracts and record.subjects and not subjects
    drop = Drop(Reason.TOO_FEW_KEYPHRASES, "only UMI or JEL codes") if has_only_codes else None
    return Cleaned(tuple(rows), tuple(subjects), tuple(changes), drop=drop)


def _subjects(record: Record, separator: str | None) -> Iterator[str]:
    for subject in record.subjects:
        parts = subject.value.split(separator) if separator else [subject.value]
        yield from filter(None, map(_one_line, parts))


def _abstracts_by_language(record: Record, changes: list[Change]) -> dict[str, str]:
    abstracts: dict[str, str] = {}
    for description in record.descriptions:
        # The paper read only the tags marked as abstracts. Plain OAI-PMH marks nothing.
        if description.role != "abstract" and (description.role or not record.identifier):
            changes.append(Change("abstract", "note", description.value))
            continue
        text = _one_line(description.value)
        language = _langdetect(text)
        if language is None:
            changes.append(Change("abstract", "no_letters", text))
            continue
        if language in abstracts:
            shorter, text = sorted((text, abstracts[language]), key=len)
            changes.append(Change("abstract", "shorter_in_same_language", shorter))
        abstracts[language] = text
    return abstracts


def _languages_of(keyphrase: str, abstracts: dict[str, str]) -> list[str]:
    if len(abstracts) < 2:
        return list(abstracts)
    containing = [code for code, text in abstracts.items() if keyphrase.lower() in text.lower()]
    if containing:
        return containing
    return [code for code in _fasttext(keyphrase) if code in abstracts][:1] or list(abstracts)


def _one_line(text: str) -> str:
    return " ".join(text.splitlines()).replace("\t", " ").strip()


def _langdetect(text: str) -> str | None:
    from langdetect import DetectorFactory, LangDetectException, detect

    DetectorFactory.seed = 0
    try:
        language: str = detect(text)
    except LangDetectException:
        return None
    return None if language == "unknown" else language.partition("-")[0]  # zh-cn


def _fasttext(text: str) -> list[str]:
    from ftlangdetect import detect

    try:
        guesses = detect(text, low_memory=True, k=FASTTEXT_GUESSES)
    except (OSError, ValueError) as error:
        raise KpcorpusError(
            "The recipe papyrus-2022 needs fastText's lid.176.ftz, which could not be loaded "
            f"({type(error).__name__}). Download it from fasttext.cc into a folder, and set "
            "FTLANG_CACHE to that folder."
        ) from error
    return [guess["lang"] for guess in guesses]
