"""The encoder's speed beside the same model in plain transformers at float32.

    python -m benchmarks.retrieval_encoder [--device cuda] [--random-weights]

With --random-weights it needs no download: speed does not depend on what the weights are.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

from benchmarks.common import median_seconds, print_table
from vision.encoder.embedder import Encoder

TEXT = "a red hull in ice"


def write_random_encoder(folder: Path, family: str = "siglip", **sizes: int) -> Path:
    """An encoder with random weights; without `sizes`, of the default encoder's architecture."""
    torch.manual_seed(0)
    text = sizes | {"vocab_size": 16, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(family, text_config=text, vision_config=sizes)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    preprocessing = {
        "image_processor_type": "SiglipImageProcessor",
        "resample": 2,
        "image_mean": [0.5] * 3,
        "image_std": [0.5] * 3,
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    words = {word: number for number, word in enumerate(["<pad>", "<unk>", "<eos>", *TEXT.split()])}
    tokenizer = Tokenizer(models.WordLevel(words, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


class Plain:
    """What a user would write from the model's card."""

    def __init__(self, folder: Path, device: str) -> None:
        self.model = transformers.AutoModel.from_pretrained(folder).to(device).eval()
        self.processor = transformers.SiglipImageProcessorPil.from_pretrained(folder)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_padding(length=64)

    @torch.inference_mode()
    def embed_images(self, pictures: list[Image.Image], batch: int = 64) -> np.ndarray:
        rows = []
        for start in range(0, len(pictures), batch):
            inputs = self.processor(pictures[start : start + batch], return_tensors="pt")
            rows.append(self.model.get_image_features(**inputs.to(self.model.device)).pooler_output)
        return torch.nn.functional.normalize(torch.cat(rows)).cpu().numpy()

    @torch.inference_mode()
    def embed_texts(self, texts: list[str]) -> np.ndarray:
        ids = torch.tensor([self.tokenizer.encode(text).ids for text in texts])
        features = self.model.get_text_features(input_ids=ids.to(self.model.device)).pooler_output
        return torch.nn.functional.normalize(features).cpu().numpy()


def pictures(count: int) -> list[Image.Image]:
    colours = np.random.default_rng(0).integers(0, 256, (count, 12, 16, 3), dtype=np.uint8)
    return [Image.fromarray(each).resize((640, 480)) for each in colours]


def compare(encoder: Encoder) -> None:
    device = encoder.towers.device.type
    plain = Plain(encoder.folder, device)
    many = pictures(512 if device == "cuda" else 8)
    rows = []
    for name, method, items in (
        ("one photo", "embed_images", many[:1]),
        (f"a photo, {len(many)} at once", "embed_images", many),
        ("one text", "embed_texts", [TEXT]),
    ):
        ours, theirs = (getattr(each, method) for each in (encoder, plain))
        agreement = float(np.vecdot(ours(items), theirs(items)).min())
        repeats = 3 if len(items) > 1 else 9
        fast, slow = (median_seconds(lambda f=f, i=items: f(i), repeats) for f in (ours, theirs))
        each = 1000 / len(items)
        rows.append((name, fast * each, slow * each, slow / fast, f"{agreement:.5f}"))
    print(torch.cuda.get_device_name() if device == "cuda" else "CPU", encoder.towers.dtype)
    print_table(["", "Shipsight, ms", "float32, ms", "ratio", "least cosine"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.add_argument("--random-weights", action="store_true")
    options = parser.parse_args()
    if not options.random_weights:
        return compare(Encoder(device=options.device))
    with tempfile.TemporaryDirectory() as folder:
        return compare(Encoder(str(write_random_encoder(Path(folder))), options.device))


if __name__ == "__main__":
    main()
