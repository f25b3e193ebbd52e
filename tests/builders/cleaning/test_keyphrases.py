import pytest

from harness.theses import EN, cleaned, keyphrases_of, removals
from kpcorpus.records import Subject

OTHERS = ["ponds", "streams", "sediment", "winters", "rivers"]


@pytest.mark.parametrize(
    ("subject", "keyphrases"),
    [
        ("Dams ; beavers;Otters, river.", ["Dams", "beavers", "Otters, river"]),
        ("Dams, beavers, water quality,", ["Dams", "beavers", "water quality"]),
        ("dams, beavers, and otters", ["dams", "beavers", "otters"]),
        ("ПЛОТИНЫ,БОБРЫ", ["ПЛОТИНЫ", "БОБРЫ"]),
        ("河狸；水坝", ["河狸", "水坝"]),
        (
            "Beaver dams. E. coli. Castor spp. habitat.",
            ["Beaver dams", "E. coli", "Castor spp. habitat"],
        ),
        ("Keywords: “dams”; N.A.T.O.; Castor spp.", ["dams", "N.A.T.O.", "Castor spp."]),
        (
            "1,2-diols, N,N-dimethyl ether, salts (Na, K)",
            ["1,2-diols", "N,N-dimethyl ether", "salts (Na, K)"],
        ),
        ("beaver\r\ndams", ["beaver dams"]),
        ("dams, Castor fiber", ["dams", "Castor fiber"]),
        ("6551,Dams,Ponds,1914", ["Dams", "Ponds", "1914"]),
        ("Faculty, Nursing", ["Faculty, Nursing"]),
        ("Quillfeather, Ada, 1901-1987", ["Quillfeather, Ada, 1901-1987"]),
        ("beaver dams JEL classification: Q25, Q57", ["beaver dams"]),
    ],
)
def test_a_records_only_subject(subject, keyphrases):
    assert list(cleaned(subjects=[subject]).keyphrases) == keyphrases


@pytest.mark.parametrize(
    "subject",
    [
        *("Otters, river", "Race, class, and gender", "Receptors, Antigen, T-Cell", "Cre;Pten"),
        *("E1", "C5", "M1 and M2 macrophages", "QR Code", "12-18 months", "454 Pyrosequencing"),
        *("1914--1918", "C++", "std::vector", "CD8+ cells", "Law - Canada", "Women's rights"),
        *("PM2.5", "B.1.1.7", "T Cells", "AI Ethics", "3D Printing", "900-1100", "802.15.4"),
    ],
)
def test_among_other_keywords_these_stay_whole(subject):
    assert cleaned(subjects=[subject, *OTHERS]).keyphrases == (subject, *OTHERS)


@pytest.mark.parametrize(
    ("subject", "rule"),
    [
        ("Biology - Rivers / Biologie - Rivières (UMI :\n 0999)", "umi_code"),
        ("Hydrology (0388)", "umi_code"),
        ("[JEL:Q25] Resources; Water", "jel_code"),
        ("JEL Codes: Q25, Q57", "jel_code"),
        ("Q25, Q57", "jel_code"),
        ("Q25", "jel_code"),
        ("76B07, 86A05", "msc_code"),
        ("H.5.2", "acm_code"),
        ("550 Earth sciences; Geology", "ddc_code"),
        ("RC685.H8", "lcc_code"),
        ("QC Physics", "lcc_code"),
        ("5 CIENCIAS SOCIALES", "other_code"),
        ("5001-6182;5546-5548.6; HB 615", "other_code"),
        ("5001-6182;5548.7-5548.85;HD41", "other_code"),
        ("556.5.04", "other_code"),
        ("M;M 10;85 A;100B", "other_code"),
        ("Adult Female Humans Male Rivers", "controlled_heading"),
        ("https://vocabulary.example/rivers", "uri"),
        ("Beavers--Habitat", "controlled_heading"),
        ("*Water Quality", "controlled_heading"),
        ("CNPQ::CIENCIAS BIOLOGICAS::ECOLOGIA", "controlled_heading"),
        ("[SDE.MCG] Environmental Sciences/Global Changes", "controlled_heading"),
        (Subject("Ecology", role="classification"), "controlled_heading"),
        ("n/a", "placeholder"),
        ("dams " * 50, "too_long"),
        ("Ponds", "repeat"),
    ],
)
def test_each_removed_subject_is_counted_once(subject, rule):
    result = cleaned(subjects=[*OTHERS, subject])
    assert (keyphrases_of(result), removals(result)) == ({"en": OTHERS}, [rule])


@pytest.mark.parametrize("sentence", ["We compare C3 and C4 grasses.", "Both are proteins."])
def test_the_abstract_tells_names_from_codes(sentence):
    assert cleaned([f"{EN} {sentence}"], ["C3", "C4"]).keyphrases == ("C3", "C4")


@pytest.mark.parametrize(
    "packed",
    ["1914; 1918; 1945", "3D; 5G; 4K", "p53; CD4; IL-6", "CO2; N2O; CH4; 13C", "PM 2.5; PM10; NO2"],
)
def test_a_list_of_years_or_short_names_is_no_field_of_codes(packed):
    assert list(cleaned(subjects=[packed]).keyphrases) == packed.split("; ")


def test_repeats_differ_in_case_or_encoding_and_not_in_accents():
    subjects = ["Café", "cafe\u0301", "CAFÉ", "cafe", "\ufb01sh", "Fish"]
    assert cleaned(subjects=subjects).keyphrases == ("Café", "cafe", "fish")


@pytest.mark.parametrize(
    ("separator", "keyphrases"),
    [("/", ("dams, old; new", "ponds")), ("", ("dams, old; new / ponds",))],
)
def test_a_separator_replaces_the_guess(separator, keyphrases):
    assert (
        cleaned(subjects=["dams, old; new / ponds"], separator=separator).keyphrases == keyphrases
    )


@pytest.mark.parametrize(
    ("identifier", "path", "subjects", "kept"),
    [
        (
            "oai:repo.example:7",
            "7/",
            ["River Studies", "dams, ponds, silt"],
            ["dams", "ponds", "silt"],
        ),
        ("oai:repo.example:7", "records/7", ["River Studies"], ["River Studies"]),
        ("oai:repo.example:article/7", "7", ["Ecology", "dams; silt", "Waters"], ["dams", "silt"]),
        (
            "oai:repo.example:article/7",
            "7",
            ["Ecology", "dams", "silt"],
            ["Ecology", "dams", "silt"],
        ),
    ],
)
def test_a_platforms_own_headings_go(identifier, path, subjects, kept):
    result = cleaned(subjects=subjects, identifier=identifier, url=f"https://repo.example/{path}")
    assert list(result.keyphrases) == kept
    assert len(result.categories) == removals(result).count("platform_heading")


HEADINGS = ["Beavers--Habitat--Quebec", "Dams -- Environmental aspects"]


@pytest.mark.parametrize("rest", [["Wetland ecology"], ["Wetland ecology", "Quebec (Province)"]])
def test_the_few_subjects_that_subdivided_headings_leave_are_headings_too(rest):
    found = cleaned(subjects=[*HEADINGS, *rest])
    assert not found.keyphrases
    assert set(rest) <= set(found.categories)


@pytest.mark.parametrize(
    ("subjects", "kept"),
    [
        (["Ponds", "Streams", "Sediment", *HEADINGS], ("Ponds", "Streams", "Sediment")),
        (["ponds", "streams", *HEADINGS], ("ponds", "streams")),
        (["Ponds; Streams", *HEADINGS], ("Ponds", "Streams")),
        (["Ponds", *(Subject(one, role="classification") for one in HEADINGS)], ("Ponds",)),
        (["Ponds", "Streams", HEADINGS[0]], ("Ponds", "Streams")),
        ([Subject("Ponds", role="keyword"), *HEADINGS], ("Ponds",)),
    ],
)
def test_an_authors_list_stays_beside_headings(subjects, kept):
    assert cleaned(subjects=subjects).keyphrases == kept


def test_an_abstracts_own_short_list_stays_beside_headings():
    found = cleaned([f"{EN} Keywords: Ponds; Streams"], HEADINGS)
    assert found.keyphrases == ("Ponds", "Streams")
