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
REASONING = "Okay, let's see. The user wants keyphrases, such as silt, deltas, or dams; maybe"


def completion(text, end="stop", **fields):
    return json.dumps({"choices": [{"message": {"content": text}, "finish_reason": end}], **fields})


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
            assert len(set(answered)) == len(TEXTS)
        predict("llm:other", TEXTS[:1], endpoint=site.url)
    assert [found[0] for found in result.keyphrases.values()] == [t.split()[0] for t in TEXTS]
    assert len(answered) == len(TEXTS) + 3  # each later run asks one again, to know the model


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


def ollama(body):
    """It thinks, in a field of its own, unless told not to."""
    thinks = body.get("reasoning_effort") != "none"
    return completion("", "length") if thinks else completion("silt")


def openai(refused, efforts):
    def server(body):
        if body.keys() & refused or body.get("reasoning_effort") not in (None, *efforts):
            return Reply('{"error": {"message": "Unsupported."}}', status=400)
        is_cut = "low" in efforts and body["max_completion_tokens"] < 1000
        return completion("", "length") if is_cut else completion("silt")

    return server


@pytest.mark.parametrize(
    ("server", "temperature", "effort"),
    [
        (ollama, 0, "none"),
        (openai(set(), ()), 0, None),
        (openai({"max_tokens", "temperature"}, ("low", "high")), None, "low"),
    ],
)
def test_each_kind_of_server_is_asked_in_its_own_way(server, temperature, effort):
    with serve(lambda request: server(json.loads(request.body))) as site:
        result = predict("llm:any", TEXTS, endpoint=site.url)
    assert list(result.keyphrases.values()) == [["silt"]] * len(TEXTS)
    assert [result.settings.get(name) for name in ("temperature", "reasoning_effort")] == [
        *(temperature, effort)
    ]
    assert len(site.requests) < len(TEXTS) + 9


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (completion(REASONING, "length"), "--max-tokens 4096"),
        (completion("Sorry, no."), "--prompt"),
    ],
)
def test_a_run_of_unreadable_replies_stops_early_and_again(reply, remedy):
    with serve(lambda _: reply) as site:
        for _ in range(2):
            with pytest.raises(KpcorpusError, match=rf"(?s)10 of the first 10 .*{remedy}"):
                predict("llm:any", [f"Silt{n}." for n in range(99)], endpoint=site.url)
    assert len(site.requests) < 20


@pytest.mark.parametrize("says_so", [True, False])
def test_a_model_that_is_swapped_under_its_name_gives_new_answers(theses, tmp_path, says_so):
    def answers(texts):
        return {k for [k] in predict("llm:any", texts, endpoint=site.url).keyphrases.values()}

    def cell():
        [cell] = benchmark(["llm:any"], [theses], out=tmp_path, limit=1, endpoint=site.url).cells
        return json.loads(cell.predictions[0].read_text())["keyphrases"]

    model = "old"
    with serve(lambda _: completion(model, model=model * says_so)) as site:
        assert (answers(TEXTS[:6]), cell()) == ({"old"}, ["old"])
        model = "new"
        assert answers(TEXTS[6:]) == answers(TEXTS[::-1]) == {"new"}
        assert cell() == ["new"]


def test_a_model_that_is_swapped_within_a_run_stops_it():
    with (
        serve(in_turn(completion("a", model="old"), completion("b", model="new"))) as site,
        pytest.raises(KpcorpusError, match="changed its model from 'old' to 'new'"),
    ):
        predict("llm:any", TEXTS, endpoint=site.url)


@pytest.mark.parametrize(("context", "shots"), [(500, 3), (170, 3), (20, 0)])
def test_a_server_that_drops_what_passes_its_context_is_found_out(theses, context, shots):
    def server(request):
        kept = [len(turn.split()) for turn in turns(request)]
        while sum(kept) > context and len(kept) > 1:
            del kept[0]
        return completion("silt", usage={"prompt_tokens": min(sum(kept), context)})

    with serve(server) as site:
        if context == 500:
            assert predict("llm:any", theses, endpoint=site.url, shots=shots).unreadable == 0
            return
        with pytest.raises(KpcorpusError, match=r"dropped its start\. Choose fewer --shots"):
            predict("llm:any", theses, endpoint=site.url, shots=shots)
