"""A librarian's job, by commands alone: Spanish theses since 2015 under open licences."""

import csv
import random
from contextlib import ExitStack

from typer.testing import CliRunner

from harness.items import abstract, keyphrases
from harness.oai_records import dc
from harness.oai_server import Repository, Stored
from harness.server import serve
from kpcorpus.cli.app import app

SPANISH = (
    "este estudio muestra que la calidad del agua en los ríos depende de los bosques y de las "
    "prácticas agrícolas mientras nuestros resultados sugieren cómo medir estos cambios con "
    "métodos sencillos que fueron probados durante tres años"
)
TOPICS = ["calidad del agua", "bosques nublados", "suelos agrícolas", "cuencas andinas"]
CREATIVE_COMMONS = "http://creativecommons.org/"
# Each repository has its own way to say "thesis" and "open".
HABITS = {
    "norte": ("info:eu-repo/semantics/masterThesis", f"{CREATIVE_COMMONS}licenses/by/4.0"),
    "centro": ("Tesis doctoral", "Atribución 3.0 España"),
    "sur": (
        "http://purl.org/coar/resource_type/c_7a1f",
        f"{CREATIVE_COMMONS}publicdomain/zero/1.0",
    ),
}
CHOICE = """
languages = ["es"]
types = ["thesis"]
licenses = ["cc-by", "cc0-1.0"]
from = "2015"
"""


def repository(name):
    """Records 0 to 3 are wanted, and each of the others fails one filter."""
    kind, rights = HABITS[name]
    records = {}
    for number, differs in enumerate(
        [
            *[{}] * 4,
            {"type": "Artículo"},
            {"date": "2014-12-31"},
            {"rights": f"{CREATIVE_COMMONS}licenses/by-nc-nd/4.0"},
            {"description": abstract(name), "subject": keyphrases(name)},
        ]
    ):
        chance = random.Random(f"{name} {number}")
        fields = {
            "title": f"Tesis {number} del {name}",
            "description": " ".join(chance.choices(SPANISH.split(), k=90)).capitalize() + ".",
            "subject": chance.sample(TOPICS, 3),
            "identifier": f"https://doi.org/10.9999/{name}.{number}",
            "type": kind,
            "date": f"{2015 + number}",
            "rights": rights,
        }
        records[f"oai:{name}:{number}"] = Stored(dc(**fields | differs))
    return Repository(records)


def kpcorpus(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def replace_in(settings, old, new):
    settings.write_text(settings.read_text("utf-8").replace(old, new), "utf-8")


def correct_two_rows(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        lines = {line["title"]: line | {"correct": "sí"} for line in csv.DictReader(file)}
    lines["Tesis 0 del norte"] |= {"correct": "no", "keyphrases": "ríos | métodos sencillos"}
    lines["Tesis 1 del sur"] |= {"correct": "no", "title": "Un título mejor"}
    with sheet.open("w", encoding="utf-8-sig", newline="") as file:  # as Excel does in Spain
        writer = csv.DictWriter(file, lines["Tesis 1 del sur"], delimiter=";")
        writer.writeheader()
        writer.writerows(lines.values())


def test_from_three_repositories_to_the_hub(tmp_path, hub):
    corpus, settings = tmp_path / "tesis", tmp_path / "tesis" / "corpus.toml"
    with ExitStack() as servers:
        for command, name in zip(("init", "add", "add"), HABITS, strict=True):
            url = servers.enter_context(serve(repository(name))).url + "/oai"
            kpcorpus(command, corpus, "--oai", url, "--contact", "biblioteca@example.org")
        replace_in(settings, 'kind = "oai"', 'kind = "oai"\ndelay = 0')
        replace_in(settings, "# license =", "license =")
        replace_in(settings, '# languages = ["es"]', CHOICE)
        kpcorpus("run", corpus, "--workers", 1)
        kpcorpus("inspect", corpus, "--sample", 20, "--out", corpus / "revisión.csv")
        correct_two_rows(corpus / "revisión.csv")
        replace_in(settings, '# corrections = "corrections.csv"', 'corrections = "revisión.csv"')
        kpcorpus("withdraw", corpus, "10.9999/centro.2", "--yes")
        summary = kpcorpus("run", corpus, "--full", "--workers", 1)
        assert "warning" not in summary + kpcorpus("publish", corpus, "--repo", "biblioteca/tesis")

        published = {
            row["document"].partition(":oai:")[2]: row
            for split in hub.load_dataset("biblioteca/tesis").values()
            for row in split
        }
        wanted = {f"{name}:{number}" for name in HABITS for number in range(4)}
        assert published.keys() == wanted - {"centro:2"}
        assert {(row["language"], row["type"], row["license"]) for row in published.values()} == {
            ("es", "thesis", license) for license in ("cc-by-4.0", "cc-by-3.0", "cc0-1.0")
        }
        assert published["norte:0"]["keyphrases"] == ["ríos", "métodos sencillos"]
        assert published["sur:1"]["title"] == "Un título mejor"
        card = hub.repo("biblioteca/tesis").files()["README.md"].decode()
        assert "checked 11 rows, and found 9 right" in card
        assert "| `filtered` | 12 |" in card

        copy = tmp_path / "copy"
        options = "--allow-local", "--delay", 0, "--workers", 1
        assert "11 verified, 0 changed" in kpcorpus("rebuild", "biblioteca/tesis", copy, *options)
