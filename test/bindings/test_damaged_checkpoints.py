"""Whatever Python's safetensors refuses is refused, and no parameter changes. What it reads is read alike."""

import json
import random
import struct
import tempfile
import unittest
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

import tesseral as ts


def split(file):
    length = struct.unpack_from("<Q", file)[0]
    return file[8 : 8 + length], file[8 + length :]


def joined(header, data, error=0):
    return struct.pack("<Q", max(0, len(header) + error)) + header + data


def wrong_length(file, draw):
    return joined(*split(file), draw.choice([-9, -8, -2, -1, 1, 2, 8, 64]))


def inserted_bytes(file, draw):
    at = draw.randrange(len(file) + 1)
    return file[:at] + draw.choice([b" ", b"\0", b"7", bytes(8)]) + file[at:]


def lost_bytes(file, draw):
    at = draw.randrange(len(file))
    return file[:at] + file[at + draw.choice([1, 4, 8, len(file)]) :]


def changed_header_byte(file, draw):
    at = draw.randrange(8 + len(split(file)[0]))
    return file[:at] + bytes([draw.choice(b'0189 ,-."{}[]\0\xff')]) + file[at + 1 :]


def changed_entry(file, draw):
    header, data = split(file)
    entries = json.loads(header)
    entry, other = draw.sample([value for key, value in entries.items() if key != "__metadata__"], 2)
    begin, end = entry["data_offsets"]
    step = draw.choice([-8, -4, -1, 1, 4, 8, 2**32, 2**63, 2**64])
    start = other["data_offsets"][0]
    key, value = draw.choice(
        [
            ("data_offsets", [begin + step, end + step]),
            ("data_offsets", [begin, end + step]),
            ("data_offsets", [begin + step, end]),
            ("data_offsets", [end, begin]),
            ("data_offsets", [start, start + end - begin]),
            ("data_offsets", [begin, end, end]),
            ("shape", [entry["shape"][0] + step, *entry["shape"][1:]]),
            ("dtype", draw.choice(["F16", "F64", "F32", "I32", "F31"])),
            ("note", [1, {"a": None}]),
        ]
    )
    entry[key] = value
    return joined(json.dumps(entries).encode(), data)


class Damage(unittest.TestCase):
    def test_seeded_damage(self):
        group, draw = ts.Group(), random.Random(14)
        layer = ts.ColumnParallelLinear(group, 3, 4)
        numbers = np.random.default_rng(1).standard_normal
        tensors = {"a.weight": numbers((4, 3)), "a.bias": numbers(4).astype("f4"), "b": np.arange(6), "c": np.ones(0)}
        good = safetensors.numpy.save(tensors, {"format": "pt"})
        outcomes = {"refused": 0, "loaded": 0}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.safetensors"
            for number in range(3000):
                damage = draw.choice([wrong_length, inserted_bytes, lost_bytes, changed_header_byte, changed_entry])
                file = damage(good, draw)
                path.write_bytes(file)
                with self.subTest(number=number, file=file):
                    outcomes[self.outcome(group, layer, path)] += 1
        self.assertGreater(outcomes["refused"], 2000)
        self.assertGreater(outcomes["loaded"], 100)

    def outcome(self, group, layer, path):
        parameters = layer.make_parameters()
        try:
            theirs = safetensors.numpy.load(path.read_bytes())
        except safetensors.SafetensorError:
            theirs = None
        try:
            ts.load_safetensors(group, path, {"a": (layer, parameters)})
        except ts.Error:
            self.assertFalse(parameters.weight.any() or parameters.bias.any())
            for name, own in zip(("a.weight", "a.bias"), parameters):
                if theirs is None or name not in theirs or theirs[name].shape != own.shape:
                    return "refused"
                if theirs[name].dtype.kind != "f":
                    return "refused"
            raise
        self.assertIsNotNone(theirs, "it was loaded, though safetensors refuses it")
        np.testing.assert_array_equal(parameters.weight, theirs["a.weight"])
        np.testing.assert_array_equal(parameters.bias, theirs["a.bias"])
        return "loaded"


if __name__ == "__main__":
    unittest.main()
