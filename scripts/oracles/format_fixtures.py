"""Writes test/fixtures/formats: PyTorch, GGUF, tar and SentencePiece files, each by its own library.

Needs torch, gguf, numpy and sentencepiece. Run from the repository root.
"""

import io
import json
import tarfile
import zipfile
from fractions import Fraction
from pathlib import Path

import gguf
import numpy as np
import sentencepiece
import torch

OUT = Path("test/fixtures/formats")
TEXTS = [
    "",
    "Dolphins are mammals, aren't they?",
    "<system> You are a wise and friendly teacher. <system>",
    "  In 1969,  12 people\tpaid $3.50\n",
    "naïve café ﬁne ① 日本語 🐬",
]


def write_torch() -> dict:
    torch.manual_seed(0)
    base = torch.randn(4, 6)
    tensors = {
        "embeddings": torch.randn(3, 1, 1, 8).bfloat16(),
        "cache": torch.randint(-2, 32000, (1, 17, 4)),
        "half": torch.tensor([1.5, -65504, 6e-8, 0.1]).half(),
        "transposed": base.T,
        "window": base[1:, 2::2],
        "expanded": base[2, :2].expand(3, 2),
        "scalar": base[3, 3],
        "empty": torch.zeros(0, 3),
        "parameter": torch.nn.Parameter(torch.randn(2)),
    }
    torch.save(tensors, OUT / "tensors.pt")
    # The same file as a GPU would save it: only the device's name in the pickle differs.
    with zipfile.ZipFile(OUT / "tensors.pt") as source, zipfile.ZipFile(OUT / "cuda.pt", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"X\x03\0\0\0cpu", b"X\x06\0\0\0cuda:0"))
    torch.save(torch.nn.Linear(2, 3).state_dict(), OUT / "state-dict.pt")
    torch.save({"ratio": Fraction(1, 3)}, OUT / "object.pt")
    torch.save({"big": torch.tensor([2**40 + 1])}, OUT / "big-integer.pt")
    torch.save(base, OUT / "bare-tensor.pt")
    return {name: {"shape": list(t.shape), "values": t.float().flatten().tolist()} for name, t in tensors.items()}


def write_gguf(name: str, tensors: dict) -> None:
    writer = gguf.GGUFWriter(OUT / name, "controlvector")
    writer.add_string("controlvector.model_hint", "möshi")
    writer.add_int32("controlvector.layer_count", -2)
    writer.add_uint32("test.span", 4_000_000_000)
    writer.add_float32("test.strength", 5.5)
    writer.add_bool("test.fitted", True)
    for key, values in tensors.items():
        writer.add_tensor(key, np.array(values, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_archive(name: str, files: dict[str, bytes], link: str | None = None) -> None:
    with tarfile.open(OUT / name, "w:gz") as archive:
        for path, data in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
        if link:
            entry = tarfile.TarInfo(link)
            entry.type, entry.linkname = tarfile.SYMTYPE, "NATF0.pt"
            archive.addfile(entry)


def describe_tokenizer(path: Path) -> dict:
    model = sentencepiece.SentencePieceProcessor(str(path))
    cases = [{"text": text, "ids": model.encode(text), "decoded": model.decode(model.encode(text))} for text in TEXTS]
    pieces = {i: model.id_to_piece(i) for i in [0, 1, 2, 3, *range(4, len(model), 29), len(model) - 1]}
    return {"size": len(model), "cases": cases, "pieces": pieces}


write_gguf("vector.gguf", {"direction.1": [1, -2.5, 3], "direction.2": range(9)})
write_gguf("matrix.gguf", {"weight": [[1, 2], [3, 4]]})
write_archive("voices.tgz", {"voices/NATF0.pt": b"first", "voices/NATM0.pt": b"second"}, link="voices/link.pt")
write_archive("escaping.tgz", {"voices/NATF0.pt": b"first", "../outside.pt": b"second"})
with open("assets/stimuli/stimuli.jsonl") as lines, open(OUT / "unigram.model", "wb") as file:
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(json.loads(line)["text"] for line in lines),
        model_writer=file,
        vocab_size=500,
        model_type="unigram",
        byte_fallback=True,
        split_digits=True,
        pad_id=3,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
tokenizers = [OUT / "unigram.model", Path("assets/pocket/tokenizer.model")]
expected = {"torch": write_torch(), "tokenizers": {path.as_posix(): describe_tokenizer(path) for path in tokenizers}}
(OUT / "expected.json").write_text(json.dumps(expected) + "\n")
