"""Rewrites a byte-level BPE tokenizer so that a random model's answers come back as the same tokens.

Otherwise an answer that is sent back as history splits into several times as many, and misses the prefix cache.
usage: whole_words.py TOKENIZER-FOLDER VOCABULARY-SIZE
"""

import itertools
import json
import re
import string
import sys
from pathlib import Path

SPACE = "\u0120"
ROLES = {"system", "user", "assistant"}


def main(folder: Path, size: int) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    needed = ROLES | {token["content"] for token in tokenizer["added_tokens"]}
    kept = {
        index: text
        for text, index in tokenizer["model"]["vocab"].items()
        if len(text) == 1 or text in needed or re.fullmatch(f"{SPACE}[A-Za-z]+", text)
    }
    invented = (f"{SPACE}qz{''.join(letters)}" for letters in itertools.product(string.ascii_lowercase, repeat=4))
    vocabulary = {kept.get(index) or next(invented): index for index in range(size)}
    tokenizer["model"] |= {"vocab": vocabulary, "merges": [], "ignore_merges": True}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))

    # A named class would rebuild the tokenizer from its merges.
    settings = json.loads((folder / "tokenizer_config.json").read_text())
    settings["tokenizer_class"] = "PreTrainedTokenizerFast"
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
