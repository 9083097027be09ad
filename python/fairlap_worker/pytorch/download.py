"""Fetches a pretrained model outside the sandbox, and prints its folder in the user's cache.

Run as a script: with a model's name, and `--offline` to fail rather than fetch.
"""

import json
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

#: A model has one of these. An index names the files that hold the weights.
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


def fetch(name: str, is_offline: bool) -> Path:
    def get(file: str) -> Path:
        return Path(hf_hub_download(name, file, local_files_only=is_offline))

    configuration = get("config.json")
    for file in WEIGHTS:
        try:
            found = get(file)
        except (HfHubHTTPError, LocalEntryNotFoundError):
            continue
        if file.endswith(".json"):
            for shard in set(json.loads(found.read_text())["weight_map"].values()):
                get(shard)
        # A file lies at MODEL/snapshots/COMMIT/FILE.
        return configuration.parents[2]
    raise FileNotFoundError(f"none of {', '.join(WEIGHTS)} could be fetched")


if __name__ == "__main__":
    try:
        print(fetch(sys.argv[1], "--offline" in sys.argv))
    except Exception as error:
        sys.exit(str(error))
