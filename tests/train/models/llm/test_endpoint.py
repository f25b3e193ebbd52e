"""`llm:` against a stand-in for an OpenAI-compatible server."""

import json

import pytest

from harness.data_files import Notes, write_lines
from harness.server import Reply, in_turn, serve
from harness.tiny_models import in_process
from kpcorpus import KpcorpusError, UsageError
from kpcorpus.dataset.reader import read_data
from kpcorpus.train import benchmark, predict
from kpcorpus.train.models.llm import endpoint

pytestmark = pytest.mark.usefixtures("reply_cache")

KEY = "sk-made-up-0123456789"
TEXTS = [f"Silt{number} settles." for number in range(12)]


def completion(text):
    return json.dumps({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})


def turns(request):
    return [turn["content"] for turn in json.loads(request.body)["messages"]]


def first_word(request):
    return completion(f"{turns(request)[-1].split()[0]}; dams")


@pytest.fixture(autouse=True)
def _key_and_no_pauses(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    monkeypatch.setattr(endpoint, "PAUSES", (0, 0))


@pytest.mark.parametrize("path", ["", "/v1/", "/v1/chat/completions"])
def test_the_command_asks_and_records_all_but_the_key(tmp_path, path):
    data = write_lines(
        tmp_path / "data.jsonl", [{"abstract": "Limon {language}", "language": "fr"}]
    )
    out = tmp_path / "out.jsonl"
    with serve({"/v1/chat/completions": first_word}) as site:
        done = in_process(
            "predict", "llm:qwen:7b", data, "--endpoint", site.url + path, "--out", out
        )
    (request,) = site.requests
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert json.loads(request.body)["model"] == "qwen:7b"
    assert json.loads(out.read_text())["keyphrases"] == ["Limon", "dams"]
    prompt = json.loads((tmp_path / "out.jsonl.settings").read_text())["prompt"]
    assert turns(request) == [prompt.format(text="Limon {language}", language="French")]
    stored = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert KEY not in stored + done.stdout + done.stderr


def test_a_stopped_run_asks_only_for_what_is_missing(reply_cache):
    answered, failing = [], ["Silt6"]

    def server(request):
        if any(word in turns(request)[0] for word in failing):
            return Reply(f"Incorrect key {KEY}", status=401)
        answered.append(turns(request)[0])
        return first_word(request)

    with serve(server) as site:
        with pytest.raises(KpcorpusError, match=r"401: Incorrect key \*\*\* The key is read from"):
            predict("llm:any", TEXTS, endpoint=site.url)
        failing.clear()
        with next(reply_cache.rglob("*.jsonl")).open("a") as file:
            file.write('\n["cut short by a ki')
        for _ in range(2):
            result = predict("llm:any", TEXTS, endpoint=site.url)
            assert len(answered) == len(set(answered)) == len(TEXTS)
        predict("llm:other", TEXTS[:1], endpoint=site.url)
    assert [found[0] for found in result.keyphrases.values()] == [t.split()[0] for t in TEXTS]
    assert len(answered) == len(TEXTS) + 1


def test_unreadable_replies_are_counted():
    def server(request):
        return completion({"Silt0": None, "Silt1": "Sorry, no."}.get(turns(request)[0][:5], "silt"))

    notes = Notes()
    with serve(server) as site:
        result = predict("llm:any", TEXTS[:3], endpoint=site.url, language="en", progress=notes)
    assert (result.unreadable, list(result.keyphrases.values())) == (2, [[], [], ["silt"]])
    assert notes == ["2 of 3 replies are unreadable, and score 0."]


def test_shots_are_the_most_similar_training_rows_and_never_the_row_itself(theses, tmp_path):
    (tmp_path / "prompt.txt").write_bytes("{text}\r\n".encode("utf-16"))
    rows = [
        {"abstract": "Herons nest by the lake.", "keyphrases": ["herons"]},
        {"abstract": "Glacial silt fills the dam.", "keyphrases": ["silt", "dams"]},
        {"abstract": "glacial silt fills the lake .", "keyphrases": ["the answer"]},
        {"abstract": "Le limon: glacial silt, lake.", "keyphrases": ["limon"], "document": "a"},
        {"abstract": "The beetles eat bark.", "keyphrases": ["beetles"]},
    ]
    row = {"abstract": "Glacial silt fills the lake.", "document": "a"}
    with serve(first_word) as site:
        options = {"endpoint": site.url, "prompt": tmp_path / "prompt.txt", "shots": 2}
        predict("llm:any", [row], shots_from=rows, **options)
        (cell,) = benchmark(["llm:any"], [theses], out=tmp_path / "out", limit=1, **options).cells
        with pytest.raises(UsageError, match="Give --shots-from"):
            predict("llm:any", [row], **options)
    assert turns(site.requests[0]) == [
        *(rows[0]["abstract"], "herons", rows[1]["abstract"], "silt; dams", row["abstract"])
    ]
    training = {"; ".join(each.keyphrases) for each in read_data(theses, split="train").examples}
    assert set(turns(site.requests[1])[1::2]) < training
    settings = json.loads(cell.predictions[0].with_suffix(".jsonl.settings").read_text())
    assert (settings["shots_from"]["split"], cell.seen_in_training) == ("train", None)


def test_a_busy_server_and_a_broken_connection_are_tried_again():
    replies = Reply(status=429), Reply(completion("ice"), cut_at=5), completion("silt")
    with serve(in_turn(*replies)) as site:
        assert predict("llm:any", text="Silt.", endpoint=site.url).keyphrases["text"] == ["silt"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply("Overloaded", status=503), "answered 503: Overloaded"),
        (Reply(status=302, headers={"Location": "/elsewhere"}), "answered 302"),
        ("<html>Welcome</html>", "gave no chat completion, but: <html>"),
        ('{"choices": []}', "gave no chat completion"),
    ],
)
def test_a_wrong_answer_stops_the_run_and_is_not_cached(reply, message, reply_cache):
    with serve(lambda _: reply) as site, pytest.raises(KpcorpusError, match=message):
        predict("llm:any", text="Silt.", endpoint=site.url)
    assert list(reply_cache.rglob("*.jsonl")) == []


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ("{text}", {"endpoint": "localhost:8000"}, "must be an address"),
        ("{text}", {"precision": "bf16"}, "its server chooses"),
        ("List keyphrases.", {}, "where the document goes"),
        ("{text}" * 100_000, {}, "larger than"),
    ],
    ids=range(4),
)
def test_refusals(tmp_path, prompt, options, message):
    (tmp_path / "prompt.txt").write_text(prompt)
    with serve(first_word) as site, pytest.raises(UsageError, match=message):
        predict(
            "llm:any", TEXTS, prompt=tmp_path / "prompt.txt", **{"endpoint": site.url} | options
        )
    assert site.requests == []
