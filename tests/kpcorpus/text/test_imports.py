import subprocess
import sys

SCRIPT = """
import sys
from kpcorpus.text.imports import hidden, import_alone

print(import_alone("nltk.stem.porter").PorterStemmer().stem("dying"))
print(sorted({"nltk", "nltk.stem", "scipy"} & set(sys.modules)))
with hidden("wave", "sys"):
    try:
        import wave
    except ImportError:
        print("hidden")
import wave
from kpcorpus.train.models.noun_phrases import TfIdf

print(sorted({"wave", "torch", "scipy"} & set(sys.modules)))
"""


def test_only_what_is_needed_is_imported_and_the_rest_still_can_be():
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    assert printed.splitlines() == ["die", "[]", "hidden", "['wave']"]
