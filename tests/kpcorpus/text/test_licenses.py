import random

import pytest

from kpcorpus.text.licenses import RESERVED, UNKNOWN, conflict, counted_as, license_id, terms_of

STATEMENTS = {
    "http://creativecommons.org/licenses/by-nc-nd/4.0": "cc-by-nc-nd-4.0",
    "https://creativecommons.org/licenses/by/4.0/legalcode": "cc-by-4.0",
    "openAccess; http://creativecommons.org/licenses/by-nc-sa/2.5/ar/": "cc-by-nc-sa-2.5",
    "https://creativecommons.org/licenses/by-nd-nc/1.0/": "cc-by-nc-nd-1.0",
    "http://creativecommons.org/licenses/by-nc/4.123": "cc-by-nc",
    "https://creativecommons.org/publicdomain/zero/1.0/": "cc0-1.0",
    "http://creativecommons.org/about/cc0/": "cc0-1.0",
    "https://creativecommons.org/publicdomain/mark/1.0/": "cc-pdm-1.0",
    "CC0 1.0 Universal": "cc0-1.0",
    "cc_by_nc_nd": "cc-by-nc-nd",
    "CC‑BY‑SA 3.0": "cc-by-sa-3.0",
    "Creative Commons BY-NC 4.0": "cc-by-nc-4.0",
    "CC BY, sauf mention contraire": "cc-by",
    "Attribution 3.0 Made-up Country": "cc-by-3.0",
    "Attribution-NonCommercial-NoDerivatives 4.0 International": "cc-by-nc-nd-4.0",
    "Under a Creative Commons Attribution-Noncommercial-No Derivative Works 3.0 License.": (
        "cc-by-nc-nd-3.0"
    ),
    "Creative Commons Attribution Non Commercial Share Alike 4.0": "cc-by-nc-sa-4.0",
    "The Creative Commons Attribution License, which allows any use": "cc-by",
    "Atribución-NoComercial-SinDerivadas 4.0 Internacional": "cc-by-nc-nd-4.0",
    "Reconocimiento - No comercial - Sin obra derivada 3.0 España": "cc-by-nc-nd-3.0",
    "Atribuição-NãoComercial-CompartilhaIgual 4.0": "cc-by-nc-sa-4.0",
    "Attribution - Pas d’Utilisation Commerciale - Pas de Modification 4.0": "cc-by-nc-nd-4.0",
    "Namensnennung - Weitergabe unter gleichen Bedingungen 4.0": "cc-by-sa-4.0",
    "Creative Commons Attribution-Otherwords-Stillothers 4.0": "cc",
    "A Creative Commons licence": "cc",
    "Attribution 4.0; http://creativecommons.org/licenses/by-nd/4.0/": "cc-by-nd-4.0",
    "Creative Commons Attribution; https://creativecommons.org/licenses/by/3.0": "cc-by-3.0",
    "The text is CC BY 4.0, and the CC0 waiver applies to its data.": "cc-by-4.0",
    "MIT License": "mit",
    "© 2020 MIT Press": None,
    "Reuse needs attribution to the author.": None,
    "info:eu-repo/semantics/openAccess": None,
    "All rights reserved": None,
}


@pytest.mark.parametrize(("statement", "expected"), STATEMENTS.items())
def test_a_statement_gives_its_licence(statement, expected):
    assert license_id([statement]) == expected


def test_an_id_gives_itself():
    ids = {*filter(None, STATEMENTS.values()), "odbl", "odc-by", "apache-2.0", "etalab-2.0"}
    assert {name: license_id([name]) for name in ids} == {name: name for name in ids}


def test_no_mixture_of_statements_is_freer_than_one_of_them():
    chance = random.Random(1)
    for _ in range(300):
        parts = chance.sample(sorted(STATEMENTS), 3)
        terms = [len(terms_of(STATEMENTS[part] or "") or ()) for part in parts]
        assert len(terms_of(license_id(["; ".join(parts)]) or "") or ()) == max(terms)


def test_a_document_with_no_licence_is_counted_by_its_rights():
    assert counted_as(None, "Tous droits réservés © Une revue") == RESERVED
    assert counted_as(None, "Open access") == counted_as(None, None) == UNKNOWN
    assert counted_as("cc-by-4.0", "All rights reserved") == "cc-by-4.0"


@pytest.mark.parametrize(
    ("own", "declared", "why"),
    [
        ("cc-by-nd-4.0", "cc-by-nc-4.0", "no derivatives"),
        ("cc-by-nc-2.0", "mit", "non-commercial"),
        ("cc-by-sa-4.0", "cc-by-nc-sa-4.0", "share-alike"),
        ("cc-by", "cc0-1.0", "attribution"),
        (RESERVED, "cc-by-4.0", "no reuse is granted"),
        ("cc-by-3.0", "cc-by-nc-nd-4.0", None),
        ("cc-by-sa-3.0", "cc-by-sa-4.0", None),
        ("cc0-1.0", "cc-by-4.0", None),
        (UNKNOWN, "cc-by-4.0", None),
        ("cc-by-nd-4.0", "other", "no derivatives"),
        ("cc-by-4.0", None, None),
        (RESERVED, None, "no reuse is granted"),
        ("cc", "cc-by-4.0", "its terms are not stated"),
    ],
)
def test_a_conflict_is_a_term_that_the_dataset_lacks(own, declared, why):
    assert conflict(own, declared) == why
