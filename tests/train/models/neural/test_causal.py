"""A causal model: adapted with LoRA, or prompted as `llm:`."""

import json

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from harness.tiny_models import ROWS, card_function, example, generator_of, weights_of
from kpcorpus import UsageError
from kpcorpus.progress import SILENT
from kpcorpus.train import predict, train
from kpcorpus.train.models.llm.local import LocalChat


def test_an_adapter_reproduces_its_training_set(llama, rows_file, tmp_path, capfd):
    train(rows_file, model=llama, epochs=40, learning_rate=0.01, present_first=False, out=tmp_path)
    result = predict(tmp_path, rows_file)
    assert result.keyphrases == {row.id: list(row.keyphrases) for row in ROWS}
    assert result.seen_in_training == len(ROWS)
    run = json.loads((tmp_path / "run.json").read_text())
    assert (run["kind"], run["settings"]["preset"]) == ("lora", "lora")
    assert all("lora_" in name for name in weights_of(tmp_path))
    assert str(llama.parent) not in (tmp_path / "README.md").read_text()
    assert capfd.readouterr() == ("", "")
    from_card = card_function(tmp_path)
    assert {row.id: from_card(f"{row.title}. {row.abstract}") for row in ROWS} == result.keyphrases


def test_the_loss_is_that_of_the_keyphrases_alone_however_they_are_padded(llama):
    generator, plain = generator_of(llama), AutoModelForCausalLM.from_pretrained(llama)
    generator.network.eval()
    examples, expected = generator.encode(ROWS), 0
    for each in examples:
        ids = torch.tensor([[*each.source, *each.target]]).long()
        labels = ids.masked_fill(torch.arange(ids.shape[1]) < len(each.source), -100)
        expected += plain(ids, labels=labels).loss * len(each.target)
    torch.testing.assert_close(generator.loss(examples), expected)


def test_a_long_text_keeps_its_cue_and_an_end_token_in_it_stays_text(llama):
    [encoded] = generator_of(llama).encode([example("", "a <|endoftext|> " * 200, ["ice"])])
    tokenizer = AutoTokenizer.from_pretrained(llama)
    assert (len(encoded.source), encoded.source_truncated) == (256 - 128, True)
    assert tokenizer.decode(encoded.source).endswith("\nKeyphrases:")
    assert tokenizer.eos_token_id not in encoded.source


def asked(text):
    return [{"role": "user", "content": text}]


def test_a_batch_of_chats_gets_the_replies_of_plain_transformers(llama):
    plain, tokenizer = (
        each.from_pretrained(llama) for each in (AutoModelForCausalLM, AutoTokenizer)
    )
    chats = [asked(row.abstract) for row in ROWS[:4]]
    answered = list(LocalChat(str(llama), 6, None).answer(chats, SILENT))
    assert len(answered) == len(chats)
    for chat, reply in answered:
        inputs = tokenizer.apply_chat_template(chat, return_tensors="pt")
        written = plain.generate(**inputs, max_new_tokens=6)[0, inputs["input_ids"].shape[1] :]
        assert reply.text == tokenizer.decode(written, skip_special_tokens=True)


def test_a_text_cannot_end_its_turn(llama):
    chat = LocalChat(str(llama), 6, None)
    assert list(chat._prompt(asked("a <|endoftext|> b")).source).count(0) == 1


@pytest.mark.usefixtures("reply_cache")
def test_a_folder_is_prompted_and_a_prompt_that_cannot_fit_is_refused(llama, bart, tmp_path):
    (tmp_path / "prompt.txt").write_text("{text}")
    for model in (llama, bart):
        result = predict(f"llm:{model}", ROWS[:2], prompt=tmp_path / "prompt.txt", max_tokens=4)
        assert (result.settings["model"], len(result.keyphrases)) == (model.name, 2)
    with pytest.raises(UsageError, match="the model takes 256"):
        predict(f"llm:{llama}", ROWS[:1], max_tokens=250)
    with pytest.raises(UsageError, match="`llm:` before its name"):
        predict(llama, ROWS[:1])
