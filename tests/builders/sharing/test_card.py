import lxml.html
import pytest
from huggingface_hub import DatasetCard
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness.small_corpus import CONTACT, SITE_LABEL, crawl_and_build
from kpcorpus.builders.sharing.card import dataset_card, literal
from kpcorpus.builders.sharing.glossary import glossary
from kpcorpus.config.recipes import all_recipes
from kpcorpus.config.settings import Settings
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.schema import SCHEMA, Dataset
from kpcorpus.records import Reason

MARKUP = "<img src=x onerror=alert(1)> | [a](http://a.example) `b` *c* &amp; $d$\n\n# e"


@pytest.fixture
def stats(built_corpus):
    return Dataset.open(built_corpus).stats


def settings(**tables):
    sources = [{"name": "site", "kind": "files", "path": "/home/keeper/pages"}]
    return Settings.model_validate({"source": sources} | tables)


def rendered(markdown):
    html = MarkdownIt().enable(["table", "strikethrough"]).render(markdown)
    return lxml.html.fragment_fromstring(html, create_parent=True)


def test_card_tells_of_the_data_and_nothing_private(built_corpus, stats):
    card = (built_corpus / "dataset" / "README.md").read_text("utf-8")
    assert card == dataset_card(stats, Corpus.open(built_corpus).settings)
    assert "Made-up theses, *for tests*." in card
    assert "61 scholarly documents" in card
    assert "| `no_text` | 1 | 1.6% |" in card
    assert SITE_LABEL in card
    assert CONTACT not in card
    assert built_corpus.name not in card


def test_card_names_a_source_by_its_host_alone(stats):
    source = {"name": "site", "kind": "oai", "url": "https://me:secret@repo.example/oai?key=k3y"}
    card = dataset_card(stats, settings(source=[source]))
    assert "| repo.example |" in card
    assert "secret" not in card
    assert "k3y" not in card


def test_datasets_loads_every_config_and_sees_a_rebuild(small_corpus, stats, hub):
    folder = str(small_corpus / "dataset")
    for config, splits in stats.configs.items():
        loaded = hub.load_dataset(folder, config)
        assert loaded.num_rows == {split: one.rows for split, one in splits.items()}
    default = hub.load_dataset(folder, split="all")
    assert (len(default), default.data.schema.remove_metadata()) == (stats.rows, SCHEMA)

    page = small_corpus / "pages" / "0.html"
    page.write_text(page.read_text("utf-8").replace("Made-up thesis", "Invented thesis"), "utf-8")
    assert crawl_and_build(small_corpus).stats.configs == stats.configs
    titles = hub.load_dataset(folder, split="all")["title"]
    assert sum(title.startswith("Invented") for title in titles) == 1


def test_header_keeps_norwegian_and_an_awkward_name(stats):
    name = "Theses: yes\n---\nno"
    norwegian = stats.model_copy(update={"languages": {"no": 1500, "und": 2}})
    card = dataset_card(norwegian, settings(dataset={"name": name, "license": "CC-BY-4.0"}))
    header = DatasetCard(card).data
    assert (header.pretty_name, header.language, header.license) == (name, ["no"], "cc-by-4.0")
    assert header.size_categories == ["1K<n<10K"]


def test_licence_in_words_is_other_in_the_header(stats):
    card = dataset_card(stats, settings(dataset={"license": "For research only"}))
    assert DatasetCard(card).data.license == "other"
    assert "**For research only**" in card


def test_markup_in_a_label_or_a_statement_stays_text(stats):
    spoilt = stats.model_copy(update={"site_labels": {"site": [MARKUP]}, "rights": {MARKUP: 7}})
    page = rendered(DatasetCard(dataset_card(spoilt, settings())).text)
    as_one_line = " ".join(MARKUP.split())
    assert page.text_content().count(as_one_line) == 2
    assert page.xpath("//td[.=$text]/following-sibling::td/text()", text=as_one_line) == ["7"]
    assert not page.xpath("//img | //a[contains(@href, 'a.example')]")


def test_right_to_left_text_is_isolated_and_overrides_are_removed():
    assert literal("איכות המים") == "\u2068איכות המים\u2069"
    assert literal("a\u202eb") == "a b"


@given(st.text(alphabet="ab1 \n\t!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"))
def test_any_text_shows_as_itself_in_a_table_cell(text):
    cells = rendered(f"| a | b |\n|---|---|\n| {literal(text)} | end |").xpath("//td")
    assert [cell.text_content() for cell in cells] == [" ".join(text.split()), "end"]
    assert len(cells[0]) == 0


@pytest.mark.parametrize("recipe", all_recipes())
def test_every_recipe_has_its_steps(stats, recipe):
    assert glossary()["cleaning"][recipe][0] in dataset_card(stats, settings(recipe=recipe))


def test_glossary_explains_every_reason():
    assert set(glossary()["reasons"]) == set(Reason)
