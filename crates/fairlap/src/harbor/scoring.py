"""Writes Harbor's reward file from a verdict."""

import json
import sys
from pathlib import Path

from ._errors import JudgeError
from ._reward import reward
from ._verdict import Verdict

verdict = Verdict.from_dict(json.loads(Path(sys.argv[1]).read_text()))
print(verdict)
try:
    rewards = {"reward": reward(verdict), "correct": int(verdict.correct)}
except JudgeError:
    sys.exit("There is no reward, since this says nothing of the agent.")
Path(sys.argv[2]).write_text(json.dumps(rewards))
