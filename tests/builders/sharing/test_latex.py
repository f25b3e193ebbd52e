import re

import pytest

from harness.command import invoke
from harness.data_files import write_lines
from harness.latex import compile_latex
from kpcorpus import UsageError
from kpcorpus.builders import export, report
from kpcorpus.dataset.schema import Dataset
from kpcorpus.text.latex import latex_text

AWKWARD = r"[*] R&D_$x^$ 5% #1 {\input{x}} ~<a|b> -- ?` " + '"Łąka" 潮 река \x1b'


def table(folder):
    """By DATA, group and split."""
    found, name, group = {}, None, None
    for line in (folder / "statistics.tex").read_text("utf-8").splitlines():
        if heading := re.search(r"\\textbf\{(.*)\}\\strut", line):
            name = heading[1]
        elif name and "&" in line:
            stated, split, *figures = (cell.strip(" \\") for cell in line.split("&"))
            group = stated or group
            found[name, group, split] = figures
    return found


def row(language, *keyphrases, **columns):
    return {
        "abstract": "Dams hold the silt.",
        "language": language,
        "keyphrases": keyphrases,
    } | columns


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("kpcorpus.builders.sharing.report.FIGURES", {})  # drawing takes time


@pytest.mark.usefixtures("no_figures")
def test_a_dataset_and_its_rows_as_files_have_the_cards_figures(built_corpus, tmp_path):
    export(built_corpus, format="jsonl", out=tmp_path / "plain")
    report([built_corpus, tmp_path / "plain"], format="latex", out=tmp_path / "paper")
    lines = table(tmp_path / "paper")
    card = (built_corpus / "dataset" / "README.md").read_text("utf-8")
    for config, splits in Dataset.open(built_corpus).stats.configs.items():
        group = "all" if config == "multilingual" else config
        for split in splits:
            figures = lines[built_corpus.name, group, split]
            assert f"| `{config}` | `{split}` | {' | '.join(figures[:6])} |" in card
            assert group == "joined" or figures == lines["plain", group, split]
    assert [figures[0] for (_, group, _), figures in lines.items() if group == "he"] == ["1", "1"]


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("split", [None, "test"])
def test_new_keyphrases_and_titles_in_another_language(tmp_path, split):
    (data := tmp_path / "data").mkdir()
    write_lines(
        data / "train.jsonl", [row("en", "Dams", "silt"), row("fr", "eau"), row("de", "see")]
    )
    tests = [
        row("en", "dams", "eau", ["mud", "SILT"], "see", title_language="fr"),
        row("en", "dams", title_language="en"),
        row("en", "new"),
        row("fr", "dams", "eau"),
        row("es", "eau", "agua"),
    ]
    write_lines(data / "test.jsonl", tests)
    lines = table(report(data, format="latex", split=split).path)
    assert {group: own[-2:] for (_, group, part), own in lines.items() if part == "test"} == {
        "en": ["50.0", "50.0"],
        "fr": ["50.0", "–"],
        "es": ["100.0", "–"],
        "all": ["20.0", "50.0"],
    }


@pytest.mark.usefixtures("no_figures")
def test_small_languages_share_a_line_and_files_of_one_name_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, codes in (("a", "en en de es fr it nl pt sv"), ("b", "en")):
        (tmp_path / name).mkdir()
        write_lines(tmp_path / name / "x.jsonl", [row(code, "dams") for code in codes.split()])
    invoke("report", "a/x.jsonl", "b/x.jsonl", "--format", "latex")
    rows = {key[:2]: figures[0] for key, figures in table(tmp_path / "latex").items()}
    assert [rows["a/x.jsonl", group] for group in ("en", "others", "all")] == ["2", "2", "9"]
    assert (len(rows), rows["b/x.jsonl", "en"]) == (9, "1")


def test_any_name_compiles_and_an_edited_file_is_kept(tmp_path):
    data = [write_lines(tmp_path / f"{n}.jsonl", [row("en", "dams")]) for n in (AWKWARD, "$x^$")]
    result = report(data, format="latex", out=tmp_path / "paper")
    before = {file.name: file.read_bytes() for file in result.files}
    assert before.keys().isdisjoint(["funnel.pdf", "years.pdf", "audit.tex"])
    assert not re.search(rb"/Type3|/Subtype /Image|CreationDate", before["prmu.pdf"])
    width = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", before["prmu.pdf"])[1])
    assert width / 72 * 2.54 == pytest.approx(7.7)
    (result.path / "report.tex").write_bytes(edited := before["report.tex"] + b"% mine")
    with pytest.raises(UsageError, match=r"report\.tex was changed"):
        report(data[0], format="latex", out=result.path)
    assert {file.name: file.read_bytes() for file in result.files} == before | {
        "report.tex": edited
    }
    compile_latex(result.path / "report.tex")


def test_text_is_no_command_and_no_ligature():
    assert latex_text("é \\x{a}--b\n%") == r"é \textbackslash{}x\{a\}-{}-b \%"
    assert latex_text("潮") == r"\ifdefined\Umathchar 潮\else{[U+6F6E]}\allowbreak{}\fi{}"
    assert latex_text("β") == r"\ifdefined\Umathchar β\else\ensuremath{\beta}\fi{}"


def test_a_word_that_the_font_lacks_stays_in_its_column(tmp_path):
    cell = rf"\parbox{{3cm}}{{\raggedright {latex_text('электроэнцефалография')}}}"
    source = tmp_path / "cell.tex"
    source.write_text(
        rf"\documentclass{{article}}\begin{{document}}{cell}\end{{document}}", "utf-8"
    )
    assert compile_latex(source).is_file()


def test_every_letter_and_sign_compiles(tmp_path):
    codes = [*range(0x250), *range(0x391, 0x3CA), *range(0x2000, 0x2070)]
    lines = "\\par\n".join(latex_text(f"{chr(code)}a") for code in codes)
    source = tmp_path / "all.tex"
    source.write_text(
        rf"\documentclass{{article}}\begin{{document}}{lines}\end{{document}}", "utf-8"
    )
    assert compile_latex(source).is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["other"], "give --format latex"),
        (["--format", "tex"], "Did you mean 'latex'"),
        (["--format", "latex", "--out", "table.tex"], "--out is a folder"),
        (["--format", "latex", "--out", "{}/dataset"], "corpus's own files"),
        (["--predictions", "mine.jsonl"], "NAME=FILE"),
    ],
)
def test_a_wrong_call_says_what_to_do(built_corpus, arguments, message):
    with pytest.raises(UsageError, match=message):
        invoke("report", built_corpus, *(one.format(built_corpus) for one in arguments))
