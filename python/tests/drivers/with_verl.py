"""Has verl read the manual's data set and arguments, and score replies as its reward workers do."""

import asyncio
from pathlib import Path

import torch
from hydra import compose, initialize_config_module
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast
from verl import DataProto
from verl.trainer.ppo.reward import load_reward_manager
from verl.utils.dataset.rl_dataset import RLHFDataset, collate_fn


def main(code, arguments, replies):
    exec(code, {})
    with initialize_config_module("verl.trainer.config", version_base=None):
        config = compose("ppo_trainer", arguments)
    words = {it: index for index, it in enumerate([*replies, "<unknown>"])}
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.WordLevel(words, unk_token="<unknown>")),
        chat_template="{% for it in messages %}{{ it.content }}{% endfor %}",
    )
    files = [it for it in (config.data.train_files, config.data.val_files) if Path(it).read_text()]
    [row] = RLHFDataset(files, tokenizer, config.data)

    def sample(index):
        tensors = {"responses": torch.tensor([index]), "attention_mask": torch.tensor([1])}
        return DataProto.from_single_dict(collate_fn([{**row, **tensors}]))

    async def scores():
        manager = load_reward_manager(config, tokenizer)
        return await asyncio.gather(*(manager.run_single(sample(it)) for it in range(len(replies))))

    return [it["reward_score"] for it in asyncio.run(scores())]
