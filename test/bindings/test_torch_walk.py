"""Each of PyTorch's optimizers, initializers and utilities gives the dense model's result on 3 ranks, or an error."""

import inspect
import unittest
import warnings

import torch
from torch.nn import init, utils
from torch.nn.utils import parametrizations, parametrize, prune

import ranks
import tesseral.torch as tt
from sharded_models import WORLD, assert_equal_models, assert_is_part, assert_same, batch, train, twins

warnings.simplefilter("ignore")

ELEMENTWISE = {"ASGD", "Adadelta", "Adagrad", "Adam", "AdamW", "Adamax", "NAdam", "RAdam", "RMSprop", "Rprop", "SGD"}
FILLS = {"constant_", "ones_", "zeros_", "uniform_", "normal_", "trunc_normal_"}
FILLS |= {f"{author}_{kind}_" for author in ("kaiming", "xavier") for kind in ("uniform", "normal")}
LAYERS = ("qkv", "mix", "gate", "head")


def on_weight(function, *arguments):
    return lambda layer: function(layer, "weight", *arguments)


def then(first, second):
    return lambda layer: second(first(layer))


class Doubled(torch.nn.Module):
    def forward(self, weight):
        return 2 * weight


def global_pruning(layer):
    prune.global_unstructured([(layer, "weight")], prune.L1Unstructured, amount=0.3)


def halved(model):
    utils.clip_grads_with_norm_(model.parameters(), 1, torch.tensor(2.0))


ON_LAYERS = {
    "weight_norm": utils.weight_norm,
    "spectral_norm": utils.spectral_norm,
    "remove_weight_norm": then(utils.weight_norm, utils.remove_weight_norm),
    "remove_spectral_norm": then(utils.spectral_norm, utils.remove_spectral_norm),
    "parametrizations.weight_norm": parametrizations.weight_norm,
    "parametrizations.spectral_norm": parametrizations.spectral_norm,
    "parametrizations.orthogonal": parametrizations.orthogonal,
    "register_parametrization": on_weight(parametrize.register_parametrization, Doubled()),
    "identity": on_weight(prune.identity),
    "l1_unstructured": on_weight(prune.l1_unstructured, 0.3),
    "random_unstructured": on_weight(prune.random_unstructured, 0.3),
    "ln_structured": on_weight(prune.ln_structured, 0.3, 2, 0),
    "random_structured": on_weight(prune.random_structured, 0.3, 0),
    "random_structured, a few": on_weight(prune.random_structured, 0.1, 0),
    "global_unstructured": global_pruning,
}
ON_MODELS = {
    "clip_grad_norm_": lambda model: utils.clip_grad_norm_(model.parameters(), 0.01),
    "clip_grad_norm": lambda model: utils.clip_grad_norm(model.parameters(), 0.01, float("inf")),
    "clip_grad_value_": lambda model: utils.clip_grad_value_(model.parameters(), 0.01),
    "clip_grads_with_norm_": halved,
    "get_total_norm": lambda model: utils.get_total_norm(list(model.parameters()), 1),
    "parameters_to_vector": lambda model: utils.parameters_to_vector(model.parameters()),
    "vector_to_parameters": lambda model: utils.vector_to_parameters(torch.linspace(0, 1, 300), model.parameters()),
}
# These take convolutions or batch norms, or no parameters.
UNRELATED = ("convert_conv", "fuse_", "skip_init")


def functions_of(module):
    return {name for name, value in vars(module).items() if inspect.isfunction(value) and not name.startswith("_")}


class Walk(unittest.TestCase):
    def check(self, name, tool, compare, must_work):
        dense, divided = twins()
        results = []
        for model in (dense, divided):
            torch.manual_seed(2)
            try:
                results.append(tool(model))
            except Exception as fault:
                results.append(fault)
        failed = ranks.all_gather(isinstance(results[1], Exception))
        self.assertEqual(len(set(failed)), 1, f"{name} fails on some ranks only: {results[1]!r}")
        if failed[0] and must_work:
            raise AssertionError(f"{name} must work") from results[1]
        if not failed[0]:
            with self.subTest(name):
                compare(divided, dense, *results[::-1])

    def test_optimizers(self):
        def compare(divided, dense, losses, dense_losses):
            assert_same(losses, dense_losses)
            assert_equal_models(divided, dense)

        kinds = {
            name: kind for name, kind in vars(torch.optim).items() if inspect.isclass(kind) and name != "Optimizer"
        }
        self.assertGreater(kinds.keys(), ELEMENTWISE | {"LBFGS", "Adafactor", "Muon"})
        for name, kind in kinds.items():
            ways = [{way: True} for way in ("foreach", "fused") if way in inspect.signature(kind).parameters]
            for options in [{}, *ways]:

                def tool(model, name=name, kind=kind, options=options):
                    taken = [x for x in model.parameters() if x.dim() == 2 or name != "Muon"]
                    return train(model, kind(taken, lr=0.02, **options), 3)

                self.check(f"{name} {options}", tool, compare, name in ELEMENTWISE)

    def test_initializers(self):
        arguments = {"constant_": [0.3], "sparse_": [0.4], "trunc_normal_": [0, 1, 0.1, 2]}
        names = {name for name in functions_of(init) if name.endswith("_")}
        self.assertGreater(names, FILLS)
        for name in sorted(names):
            for layer in LAYERS:

                def tool(model, name=name, layer=layer):
                    getattr(init, name)(model.get_submodule(layer).weight, *arguments.get(name, []))
                    return torch.rand(())

                def compare(divided, dense, next_draw, dense_draw):
                    assert_equal_models(divided, dense)
                    assert_same(next_draw, dense_draw)

                self.check(f"{name} of {layer}", tool, compare, name in FILLS)

    def test_every_utility_is_in_a_list(self):
        self.assertEqual(
            {name for name in functions_of(utils) if not name.startswith(UNRELATED)} - {*ON_LAYERS, *ON_MODELS}, set()
        )

    def test_utilities_on_models(self):
        def compare(divided, dense, result, dense_result):
            if dense_result is not None:
                assert_same(result.full_tensor() if hasattr(result, "full_tensor") else result, dense_result)
            assert_equal_models(divided, dense)
            assert_equal_models(divided, dense, gradients=True)

        for name, function in ON_MODELS.items():

            def tool(model, function=function):
                model(*batch()).backward()
                return function(model)

            self.check(name, tool, compare, name.startswith(("clip", "get")))

    def test_utilities_on_layers(self):
        for name, function in ON_LAYERS.items():
            for layer in LAYERS:

                def tool(model, function=function, layer=layer):
                    function(model.get_submodule(layer))
                    return train(model, torch.optim.SGD(model.parameters(), lr=0.1), 3)

                self.check(f"{name} of {layer}", tool, lambda *found: assert_same(*found[2:]), False)

    def test_an_initializer_gives_distinct_shards(self):
        layer, dense = tt.ColumnParallelLinear(4, 9, group=WORLD), torch.nn.Linear(4, 9)
        for weight in (layer.weight, dense.weight):
            torch.manual_seed(3)
            init.normal_(weight.data)
        assert_is_part(layer.weight, dense.weight, layer)
        self.assertEqual(len(layer.full_state_dict()["weight"].unique(dim=0)), 9)


if __name__ == "__main__":
    ranks.main()
