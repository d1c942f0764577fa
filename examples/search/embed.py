"""Embed sentences.txt with all-MiniLM-L6-v2, or one query: python embed.py [QUERY]

Needs: pip install onnxruntime 'tokenizers<1' huggingface_hub numpy
Without a query it rewrites sentences.jsonl. With one it prints a vector for `parka search --vector`.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
HERE = Path(__file__).parent


def embed(texts: list[str]) -> list[list[float]]:
    """Return the normalized mean of each text's token vectors, as sentence-transformers does."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    vectors = []
    for text in texts:
        tokens = tokenizer.encode(text)
        ids = np.array([tokens.ids[: sum(tokens.attention_mask)]], np.int64)  # without the padding
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = model.run(None, inputs)[0][0].mean(axis=0)
        vectors.append([round(float(element), 4) for element in mean / np.linalg.norm(mean)])
    return vectors


def main() -> None:
    if len(sys.argv) > 1:
        print(json.dumps(embed([sys.argv[1]])[0]))
        return
    texts = (HERE / "sentences.txt").read_text().splitlines()
    rows = ({"text": text, "embedding": vector} for text, vector in zip(texts, embed(texts), strict=True))
    (HERE / "sentences.jsonl").write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))


if __name__ == "__main__":
    main()
