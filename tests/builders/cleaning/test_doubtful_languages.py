import pytest

from harness.theses import EN, KEYPHRASES, abstracts_of, cleaned, keyphrases_of

SPECIES = (
    "Quercus rugosa, Pinus montezumae, Abies religiosa, Cupressus lusitanica, Alnus acuminata, "
    "Arbutus xalapensis, Salvia elegans, Senecio angulifolius, Baccharis conferta, Acaena elongata"
)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (f"New records of {SPECIES} and Festuca tolucensis are given, with notes on Carex.", "en"),
        (f"Se registran {SPECIES} y Festuca tolucensis para el estado de Puebla.", "es"),
        (
            "Haec dissertatio de vita et operibus Ciceronis agit, quae ad rem publicam pertinent. "
            "In prima parte epistulae eius examinantur, in altera autem orationes.",
            "la",
        ),
        (
            "Esta tese examina como as presas dos castores cambian a calidade da auga dos ríos. "
            "Seguimos doce regatos durante tres invernos e atopamos que as pozas reteñen a maior "
            "parte dos sedimentos, o que axuda á xestión.",
            "gl",
        ),
        (  # Corsican
            "U scopu di stu travagliu hè di presentà a storia di a Corsica à u tempu di Pasquale "
            "Paoli. Ci vole à capisce cumu u populu corsu hà custruitu un statu mudernu.",
            "und",
        ),
        ("ᐅᓇ ᖃᐅᔨᓴᕐᓂᖅ ᐃᓄᐃᑦ ᐅᖃᐅᓯᖓᓂᒃ ᓄᓇᕗᒻᒥ ᐃᓕᓐᓂᐊᕐᕕᖕᓂ ᐊᑐᖅᑕᐅᓂᖓᓂᒃ ᕿᒥᕐᕈᔪᖅ.", "und"),  # Inuktitut
    ],
)
def test_the_right_language_or_none(text, language):
    assert abstracts_of(cleaned([text])) == {language: text}


def test_an_unknown_language_keeps_its_keyphrases_beside_a_known_one():
    inuktitut = "ᐅᓇ ᖃᐅᔨᓴᕐᓂᖅ ᐃᓄᐃᑦ ᐅᖃᐅᓯᖓᓂᒃ ᓄᓇᕗᒻᒥ ᐃᓕᓐᓂᐊᕐᕕᖕᓂ ᐊᑐᖅᑕᐅᓂᖓᓂᒃ ᕿᒥᕐᕈᔪᖅ. " * 2
    expected = {"en": KEYPHRASES["en"], "und": ["ᐃᒥᖅ ᐃᒥᒐᒃᓴᖅ", "ᑰᒃ", "ᐆᒪᔪᐃᑦ"]}
    assert keyphrases_of(cleaned([EN, inuktitut], [*expected["en"], *expected["und"]])) == expected
