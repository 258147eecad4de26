"""The stand-in for the GPU, with a quicker prefill, and answers that tokenize the same when they are sent back."""

import json
from pathlib import Path

import vllm_stand_in


class Worker(vllm_stand_in.Worker):
    def init_device(self) -> None:
        super().init_device()
        vocabulary = json.loads(Path(self.model_config.model, "vocab.json").read_text())
        # Byte-level BPE spells a leading space as Ġ.
        words = [
            token for text, token in vocabulary.items() if text[0] == "Ġ" and text[1:].isascii() and text[1:].isalpha()
        ]
        vllm_stand_in.WORD_IDS = words[1000:1100]
        vllm_stand_in.PREFILL_S_PER_TOKEN = 20e-6
