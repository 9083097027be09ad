"""Runs the manual's example on a random model, each of whose tokens is a whole reply."""

import torch
from tokenizers import Tokenizer, models
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast


def main(code, replies):
    words = {it: index for index, it in enumerate(["<end>", "<unknown>", *replies])}
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.WordLevel(words, unk_token="<unknown>")),
        eos_token="<end>",
        pad_token="<end>",
        chat_template="{% for it in messages %}{{ it.content }}{% endfor %}",
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    ends = {"bos_token_id": 0, "eos_token_id": 0}
    before = AutoModelForCausalLM.from_config(
        LlamaConfig(vocab_size=len(words), num_hidden_layers=1, **sizes, **ends)
    )
    for part in (tokenizer, before):
        part.save_pretrained("tiny")
    exec(code, names := {})
    trainer = names["trainer"]
    return {
        "steps": [it for it in trainer.state.log_history if "reward" in it],
        "has_learned": not torch.equal(before.lm_head.weight, trainer.model.lm_head.weight),
    }
