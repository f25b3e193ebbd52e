"""From a record's raw fields to candidate rows, in the way that the recipe chooses."""

from collections.abc import Callable

from kpcorpus.builders.cleaning.documents import Cleaned
from kpcorpus.builders.cleaning.news import clean_as_kptimes, clean_news
from kpcorpus.builders.cleaning.papyrus import clean_as_papyrus
from kpcorpus.builders.cleaning.theses import clean_thesis
from kpcorpus.records import Record

# A cleaner takes the record and its source's `separator`. The caller drops a record that is left
# with no row or no keyphrase.
CLEANERS: dict[str, Callable[[Record, str | None], Cleaned]] = {
    "theses": clean_thesis,
    "papyrus-2022": clean_as_papyrus,
    "news": clean_news,
    "kptimes-2019": clean_as_kptimes,
}
