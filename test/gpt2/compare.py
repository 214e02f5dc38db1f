"""Holds GPT-2's layers on 4 ranks against PyTorch. It needs a 550 MB download, so it is run by hand.

pip install -r bench/requirements.txt
python test/gpt2/compare.py model.safetensors    # from openai-community/gpt2, after ./run test
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

PROGRAM = Path(__file__).resolve().parents[2] / "build/test/gpt2_layers"

model = load_file(sys.argv[1])
x = torch.nn.functional.layer_norm(model["wte.weight"][1000:1016], [768])


def layer(name, inputs):
    return torch.addmm(model[f"h.0.{name}.bias"], inputs, model[f"h.0.{name}.weight"])


expected = {
    "attention": layer("attn.c_attn", x),
    "mlp": layer("mlp.c_proj", torch.nn.functional.gelu(layer("mlp.c_fc", x), approximate="tanh")),
    "logits": x @ model["wte.weight"].T,
}
with tempfile.TemporaryDirectory() as folder:
    x.numpy().tofile(f"{folder}/x")
    subprocess.run(["mpirun", "-n", "4", PROGRAM, sys.argv[1], folder], check=True)
    for name, wanted in expected.items():
        error = np.linalg.norm(np.fromfile(f"{folder}/{name}", np.float32) - wanted.numpy().ravel()) / wanted.norm()
        print(f"{name}: relative error {error:.1e}")
        assert error < 1e-5
    assert np.fromfile(f"{folder}/tokens", np.int64).tolist() == expected["logits"].argmax(-1).tolist()
    saved = load_file(f"{folder}/saved.safetensors")
    assert len(saved) == 7 and all(torch.equal(tensor, model[name]) for name, tensor in saved.items())
    print("The argmax agrees, and safetensors reads the saved layers back bit for bit.")
