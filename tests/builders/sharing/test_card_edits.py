from huggingface_hub import DatasetCard
from hypothesis import given
from hypothesis import strategies as st

from kpcorpus.builders.sharing.card_edits import with_edits


def card(version, header="license: mit"):
    sections = "".join(f"## {name}\n\n{name} of version {version}.\n\n" for name in "AB")
    return f"---\n{header}\n---\n\n# Theses {version}\n\nVersion {version}.\n\n{sections}"


ADDITIONS = ["A note.", "## Thanks\nTo all.", "```sh\n# run\n\nmake\n```", "- one\n- two", "# Top"]


@given(st.lists(st.tuples(st.integers(0, 7), st.sampled_from(ADDITIONS)), unique_by=lambda x: x[1]))
def test_additions_anywhere_outlast_new_versions_and_our_old_words_do_not(additions):
    header, _, body = with_edits(card(1), "").partition("---\n\n")
    blocks = body.split("\n\n")
    for place, text in sorted(additions, reverse=True):
        blocks.insert(place, text)
    on_hub = f"{header}---\n\n" + "\n\n".join(blocks)
    for version in (2, 3):
        on_hub = with_edits(card(version), on_hub)
    assert [on_hub.count(text) for _, text in additions] == [1] * len(additions)
    assert on_hub.casefold().count("version") == on_hub.casefold().count("version 3") == 3
    assert with_edits(card(3), on_hub) == on_hub


def test_of_the_header_we_replace_only_what_we_wrote():
    first = "license: mit\nlanguage: [en, fr]\nconfigs: [{config_name: fr}]"
    on_hub = with_edits(card(1, first), "").replace("[en, fr]", "[en, fr, 'no']\nviewer: false")
    on_hub = on_hub.replace("configs:\n", "configs:\n- {config_name: theirs}\n")
    merged = with_edits(card(2, "language: [en]\nconfigs: [{config_name: en}]"), on_hub)
    header = DatasetCard(merged.replace("\r\n", "\n")).data.to_dict()
    configs = [{"config_name": "en"}, {"config_name": "theirs"}]
    assert header == {"language": ["en", "no"], "configs": configs, "viewer": False}
