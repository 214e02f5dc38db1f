"""tesseral.jax against the NumPy transforms and their adjoints, under JAX's transformations."""

import gc
import os
import pickle
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

import tesseral as ts
import tesseral.jax as tj

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", 4)
GRID = ts.Grid.gauss(12, 24)
ROOT = Path(__file__).resolve().parents[2]


def noise(like, seed=1):
    parts = np.random.default_rng(seed).standard_normal((2, *like.shape))
    return (parts[0] + 1j * parts[1] if np.iscomplexobj(like) else parts[0]).astype(like.dtype)


class Case(unittest.TestCase):
    def setUp(self):
        self.plain, self.sht = ts.RealSHT(GRID, 11), tj.RealSHT(GRID, 11)
        self.x = noise(self.plain.make_grid(4, 2))

    def same(self, found, expected):
        found, expected = np.asarray(found), np.asarray(expected)
        self.assertEqual((found.shape, found.dtype), (expected.shape, expected.dtype))
        bound = 2e-6 if found.real.dtype == np.float32 else 1e-12
        self.assertLessEqual(np.linalg.norm(found - expected), bound * np.linalg.norm(expected))


class Transforms(Case):
    def test_every_grid_gives_the_values_and_gradients_of_the_library(self):
        for grid, options in (
            (GRID, {"normalization": "four_pi", "max_order": 5}),
            (ts.Grid.octahedral(8), {"layout": "packed"}),
            (ts.Grid.healpix(4), {"mode": "quadrature", "iterations": 2}),
        ):
            for dtype in ("float32", "float64"):
                for kind in ("RealSHT", "VectorSHT"):
                    plain, sht = (
                        getattr(ts, kind)(grid, 7, dtype=dtype, **options),
                        getattr(tj, kind)(grid, 7, **options),
                    )
                    count = 1 if kind == "RealSHT" else 2
                    x, a = (noise(make(count, 3)) for make in (plain.make_grid, plain.make_coefficients))
                    for name, given, cotangent in (("analysis", x, a), ("synthesis", a, x)):
                        with self.subTest(grid=grid, dtype=dtype, kind=kind, name=name):
                            found, back = jax.vjp(jax.jit(getattr(sht, name)), *given)
                            self.same(found, getattr(plain, name)(*given))
                            gradients = back(cotangent[0] if count == 1 else tuple(cotangent))
                            adjoint = getattr(plain, f"adjoint_{name}")(*cotangent.conj())
                            self.same(np.reshape(gradients, np.shape(adjoint)), np.conj(adjoint))

    def test_derivatives_of_both_modes_match_differences_to_the_second_order(self):
        from jax.test_util import check_grads

        check_grads(lambda x: self.sht.synthesis(self.sht.analysis(x**2) ** 2 * (1 + 2j)), [self.x[0]], 2)

    def test_transformations_compose(self):
        def step(x, _):
            return jnp.tanh(self.sht.synthesis(self.sht.analysis(x))), None

        def loss(x, wrap=lambda f: f):
            return jnp.sum(jax.lax.scan(wrap(step), x, length=3)[0] ** 2)

        def unrolled(x):
            for _ in range(3):
                x = step(x, None)[0]
            return jnp.sum(x**2)

        expected = jax.grad(unrolled)(self.x)
        self.same(jax.jit(jax.grad(lambda x: loss(x, jax.checkpoint)))(self.x), expected)
        self.same(jax.vmap(jax.grad(loss), 2, 0)(np.moveaxis(self.x, 0, 2)), expected)
        self.same(jax.jvp(loss, [self.x], [self.x])[1], np.sum(expected * self.x))
        with jax.disable_jit():
            self.same(self.sht.analysis(self.x), self.plain.analysis(self.x))

    def test_any_leading_dimensions_are_taken(self):
        for leading in ((), (0,), (1,) * 9):
            x = np.broadcast_to(self.x[0, 0], (*leading, 12, 24))
            self.same(self.sht.analysis(x), np.broadcast_to(self.plain.analysis(self.x[0, 0]), (*leading, 12, 12)))

    def test_a_compiled_function_outlives_its_object_and_serves_several_threads(self):
        compiled = jax.jit(tj.RealSHT(GRID, 9).analysis).lower(self.x).compile()
        jax.clear_caches()
        gc.collect()
        # More than the handlers keep.
        for orders in range(70):
            tj.RealSHT(GRID, 1, max_order=orders, mode="quadrature")
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda scale: np.asarray(compiled(self.x * scale)), range(1, 100)))
        expected = ts.RealSHT(GRID, 9).analysis(self.x)
        for scale, found in enumerate(results, 1):
            self.same(found, expected * scale)

    def test_equal_transforms_are_one_static_argument(self):
        self.assertEqual({self.sht, tj.RealSHT(GRID, 11), pickle.loads(pickle.dumps(self.sht))}, {self.sht})
        self.assertNotEqual(self.sht, tj.VectorSHT(GRID, 11))

    def test_wrong_arguments_are_refused_with_their_cause(self):
        for call, cause in (
            (lambda: self.sht.analysis(self.x[..., 1:]), r"must end in \[12, 24\]"),
            (lambda: self.sht.analysis(self.x.astype(np.float16)), "float32 or float64"),
            (lambda: self.sht.synthesis(np.ones((12, 12))), "complex64 or complex128"),
            (lambda: tj.VectorSHT(GRID, 11).analysis(self.x, self.x[0]), "equal fields"),
            (lambda: tj.RealSHT(GRID, 40), "truncation is 40"),
            (lambda: tj.RealSHT(GRID, 11, dtype="float32"), "follows its input"),
            (lambda: tj.RealSHT(GRID, 11, inner_product="both_orders"), "plain"),
        ):
            self.assertRaisesRegex(ts.Error, cause, call)

    def test_tesseral_alone_does_not_load_jax(self):
        subprocess.run([sys.executable, "-c", "import sys, tesseral; sys.exit('jax' in sys.modules)"], check=True)


class Sharding(Case):
    def mesh(self, kind=AxisType.Auto):
        return jax.make_mesh((2, 2), ("a", "b"), (kind, kind), devices=jax.devices("cpu"))

    def test_each_device_takes_its_own_fields(self):
        def there_and_back(x):
            return jax.grad(lambda x: jnp.sum(jnp.abs(self.sht.analysis(x)) ** 2) / 2)(x)

        expected = self.plain.adjoint_analysis(self.plain.analysis(self.x))
        for kind in (AxisType.Auto, AxisType.Explicit):
            mesh = self.mesh(kind)
            x = jax.device_put(self.x, NamedSharding(mesh, P("a", "b")))
            mapped = jax.shard_map(there_and_back, mesh=mesh, in_specs=P("a", "b"), out_specs=P("a", "b"))
            with jax.set_mesh(mesh):
                for function in (there_and_back, mapped):
                    compiled = jax.jit(function).lower(x).compile()
                    self.assertNotIn("all-gather", compiled.as_text())
                    self.same(compiled(x), expected)
                    self.assertEqual(compiled(x).addressable_shards[0].data.shape, (2, 1, 12, 24))

    def test_a_sharded_grid_is_gathered_or_refused(self):
        expected = self.plain.analysis(self.x)
        for spec in (P(None, None, "a", "b"), P("a", None, None, "b")):
            x = jax.device_put(self.x, NamedSharding(self.mesh(), spec))
            self.same(jax.jit(self.sht.analysis)(x), expected)
            self.same(self.sht.analysis(x), expected)
            mapped = jax.shard_map(self.sht.analysis, mesh=self.mesh(), in_specs=spec, out_specs=spec)
            self.assertRaisesRegex(ts.Error, "must end in", mapped, x)
            x = jax.device_put(self.x, NamedSharding(self.mesh(AxisType.Explicit), spec))
            self.assertRaisesRegex(ts.Error, "leading dimensions alone", jax.jit(self.sht.analysis), x)


class Interface(unittest.TestCase):
    def test_the_declared_structs_are_those_of_xla(self):
        members = {
            "Extension Extension_Base": "type next",
            "Version Api_Version": "major=major_version minor=minor_version",
            "Metadata Metadata": "version=api_version traits",
            "MetadataQuery Metadata_Extension": "metadata",
            "Buffer Buffer": "type=dtype data rank extents=dims",
            "Text ByteSpan": "data=ptr size=len",
            "Buffers Args": "count=size items=args",
            "Buffers Rets": "count=size items=rets",
            "Attributes Attrs": "count=size names values=attrs",
            "FaultRequest Error_Create_Args": "message code=errc",
            "Question<void*> Stream_Get_Args": "context=ctx value=stream",
            "Question<int> DeviceOrdinal_Get_Args": "context=ctx value=device_ordinal",
            "Allocation DeviceMemory_Allocate_Args": "context=ctx bytes=size alignment data",
            "Release DeviceMemory_Free_Args": "context=ctx bytes=size data",
            "Api Api": "make_fault=XLA_FFI_Error_Create get_stream=XLA_FFI_Stream_Get "
            "allocate=XLA_FFI_DeviceMemory_Allocate release=XLA_FFI_DeviceMemory_Free "
            "get_device=XLA_FFI_DeviceOrdinal_Get",
            "CallFrame CallFrame": "api context=ctx arguments=args results=rets attributes=attrs",
        }
        numbers = "f32=DataType_F32 f64=DataType_F64 c64=DataType_C64 c128=DataType_C128 internal=Error_Code_INTERNAL "
        numbers += "invalid_argument=Error_Code_INVALID_ARGUMENT resource_exhausted=Error_Code_RESOURCE_EXHAUSTED"
        claims = ["int({}) == int(XLA_FFI_{})".format(*pair.split("=")) for pair in numbers.split()]
        for structs, pairs in members.items():
            ours, theirs = structs.split()
            for names in (pair.split("=") for pair in pairs.split()):
                claims.append(f"offsetof({ours}, {names[0]}) == offsetof(XLA_FFI_{theirs}, {names[-1]})")
        source = '#include "interface.hpp"\n#include "xla/ffi/api/c_api.h"\nusing namespace tesseral::xla;\n'
        source += "".join(f"static_assert({claim});\n" for claim in claims)
        folders = (f"-I{folder}" for folder in (ROOT / "python/xla", jax.ffi.include_dir()))
        command = [
            os.environ.get("CXX", "c++"),
            "-std=c++20",
            "-fsyntax-only",
            "-fpermissive",
            "-w",
            *folders,
            "-xc++",
            "-",
        ]
        subprocess.run(command, input=source, text=True, check=True)


if __name__ == "__main__":
    unittest.main()
