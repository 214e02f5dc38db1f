"""What host programs do around a call: they fork, exit, are interrupted, and run short of address space.

Each case is a function that runs in a process of its own, since the fault that it guards against is a hang or an abort.
"""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
import weakref
from datetime import timedelta
from pathlib import Path
from unittest import mock

import numpy as np

import tesseral as ts

RANDOM = np.random.default_rng(1)


def threaded_calls(group):
    """One of each kind of call that starts threads. Gives a function that makes them all."""
    mesh = ts.Mesh(group, h=1, w=1)
    kinds = [(ts.RealSHT, ts.Grid.equiangular(65, 128)), (ts.VectorSHT, ts.Grid.octahedral(32))]
    sht, wind = (kind(grid, 31, mesh=mesh) for kind, grid in kinds)
    model = ts.ModelSHT(sht.grid, 31, mesh=mesh)
    operators = ts.SpectralOperators(sht)
    head = ts.ParallelLMHead(group, 256, 512)
    x, u = (np.cos(np.arange(a.size)).reshape(a.shape) for a in (sht.make_grid(40), wind.make_grid(40)))

    def run():
        a = sht.analysis(x)
        step = model.make_grid(3, 40)
        model.synthesis([ts.Scalars(a, *step)])
        parameters = head.make_parameters("kaiming_uniform", seed=1)
        hidden = x.reshape(-1, 256)[:600]
        logits = head.forward(hidden, parameters)
        return [
            a,
            step,
            sht.synthesis(a),
            *wind.synthesis(*wind.analysis(u, u)),
            operators.laplacian(a),
            operators.power_spectrum(a),
            ts.collectives.all_reduce(group, x),
            head.argmax(logits),
            *(np.round(y, 8) for y in (logits, head.backward(hidden, parameters, dy=logits)[1])),
        ]

    return run


def in_child(work):
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(20)
    assert child.exitcode == 0, child.exitcode


def forks():
    old = threaded_calls(ts.Group(threads=2))
    expected = old()

    def compare():
        for run in (old, threaded_calls(ts.Group(threads=2))):
            assert all(np.array_equal(a, b) for a, b in zip(run(), expected))

    in_child(compare)
    compare()


def call_for_ever(call):
    called = threading.Event()

    def loop():
        while True:
            call()
            called.set()

    threading.Thread(target=loop, daemon=True).start()
    called.wait()


def forks_while_a_thread_is_in_a_call():
    sht = ts.RealSHT(ts.Grid.gauss(128, 256), 127)
    x = sht.make_grid(32) + 1
    expected = sht.analysis(x)
    call_for_ever(lambda: sht.analysis(x))
    for _ in range(3):
        in_child(lambda: np.testing.assert_array_equal(sht.analysis(x), expected))


def exits_during_calls():
    for _ in range(2):
        call_for_ever(threaded_calls(ts.Group(threads=2)))


def cap_address_space(spare):
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + spare, resource.RLIM_INFINITY))


def has_no_room_for_a_thread():
    grid = ts.Grid.gauss(32, 64)
    x = RANDOM.standard_normal((8, 32, 64))
    expected = ts.RealSHT(grid, 31, threads=1).analysis(x)
    cap_address_space(4 << 20)
    np.testing.assert_array_equal(ts.RealSHT(grid, 31, threads=2).analysis(x), expected)


def has_no_room_for_the_blas():
    """OpenBLAS maps a buffer for each thread that calls it, and retries for ever if it cannot."""
    x, sums, start = np.ones((300, 300)), [], threading.Barrier(3)

    def multiply():
        start.wait()
        start.wait()
        layer = ts.ColumnParallelLinear(ts.Group(threads=1), 300, 300)
        parameters = layer.make_parameters()
        parameters.weight[:] = 1
        sums.append(sum(layer.forward(x, parameters)[0, 0] for _ in range(200)))

    threads = [threading.Thread(target=multiply) for _ in range(2)]
    for thread in threads:
        thread.start()
    start.wait()
    cap_address_space(int(os.environ["SPARE_MB"]) << 20)
    start.wait()
    for thread in threads:
        thread.join()
    assert sums == [60000, 60000], sums


def waiting_calls(ranks):
    """Calls that wait for a rank. Each has a group of its own, which an interruption retires."""
    comm = ranks.COMM

    def with_group(make):
        return make(ts.Group(comm))

    def transform(group):
        sht = ts.RealSHT(ts.Grid.gauss(8, 16), 7, mesh=ts.Mesh(group, h=2, w=1))
        return group, lambda: sht.analysis(sht.make_grid())

    def layer(group):
        row = ts.RowParallelLinear(group, 4, 4)
        parameters = row.make_parameters()
        return group, lambda: row.forward(np.ones((1, 2)), parameters)

    def request(finish):
        group = ts.Group(comm, check_calls=False)
        along = ts.Sharding(0, ts.Partition.padded(2, 2))
        return group, lambda: finish(ts.collectives.all_gather_async(group, np.ones(1), along))

    spare = ranks.host_group([0, 1])
    return [
        with_group(lambda group: (group, group.barrier)),
        with_group(lambda group: (group, lambda: ts.Mesh(group, h=2, w=1))),
        with_group(lambda group: (group, lambda: ts.collectives.all_reduce(group, np.ones(3)))),
        with_group(transform),
        with_group(layer),
        request(lambda started: started.wait()),
        request(lambda dropped: None),
        (None, lambda: ts.Group(spare)),
    ]


def is_interrupted():
    import ranks

    calls = waiting_calls(ranks)
    check = unittest.TestCase()
    for group, call in calls if ranks.RANK == 0 else []:
        threading.Timer(0.15, os.kill, [os.getpid(), signal.SIGINT]).start()
        with check.assertRaises(KeyboardInterrupt):
            call()
            # Python raises what a destructor could not, between two statements.
            time.sleep(0)
        if group is not None:
            check.assertRaisesRegex(ts.Error, "retired", group.barrier)
    ranks.end()


def exits_while_waiting():
    import ranks

    for _, call in waiting_calls(ranks)[:-1]:
        if ranks.RANK == 0:
            threading.Thread(target=call, daemon=True).start()
    time.sleep(0.3)


def forks_with_a_group_of_ranks():
    import ranks

    group = ts.Group(ranks.COMM)
    in_child(lambda: unittest.TestCase().assertRaisesRegex(ts.Error, "forked", group.barrier))
    group.barrier()


def loses_a_rank():
    import ranks

    group, unchecked = ts.Group(ranks.COMM), ts.Group(ranks.COMM, check_calls=False)
    ranks.all_gather(None)
    if ranks.RANK == 1:
        os._exit(0)
    check = unittest.TestCase()
    check.assertRaisesRegex(ts.Error, "Gloo failed.*retired", group.barrier)
    # A request keeps its failure for wait(), and must not raise it anywhere else.
    request = ts.collectives.all_gather_async(unchecked, np.ones(1), ts.Sharding(0, ts.Partition.padded(2, 2)))
    time.sleep(0.01)
    check.assertRaisesRegex(ts.Error, "Gloo failed.*retired", request.wait)


def destroys_its_process_group():
    """A process group that outlives this keeps its threads, and one of them can abort the interpreter's exit."""
    import torch.distributed as dist

    import tesseral.torch.distributed as stand_in

    dist.init_process_group("gloo")
    column = dist.new_group([0, 1])
    meshes = [ts.Mesh(dist.group.WORLD, h=2), ts.Mesh(dist.group.WORLD, h=column), ts.Mesh(column, h=2)]
    stand_in.init(column, None)
    sht = stand_in.DistributedRealSHT(8, 16)
    stand_in.finalize()
    process_groups = [weakref.ref(dist.group.WORLD), weakref.ref(column)]
    del column
    dist.destroy_process_group()
    assert [group() for group in process_groups] == [None, None], sht
    for mesh in meshes:
        mesh.group().barrier()


def uses_mpi_under_torchrun():
    from mpi4py import MPI

    ts.Group(MPI.COMM_WORLD)
    os.environ["WORLD_SIZE"] = "4"
    ts.Group(MPI.COMM_SELF)
    with unittest.TestCase().assertRaisesRegex(ValueError, "torchrun.*compute alone.*torch.distributed group"):
        ts.Mesh(MPI.COMM_WORLD, h=-1, w=1)


def sum_over(group, number):
    return ts.collectives.all_reduce(group, np.array([float(number)]))[0]


def has_siblings_that_share_a_store():
    """As split_group makes them in some versions of PyTorch."""
    import torch.distributed as dist

    import ranks

    own, store = ranks.host_group([0, 1], [2, 3]), dist.group.WORLD.get_group_store()
    by_method = mock.patch.object(dist.ProcessGroup, "get_group_store", lambda _: store)
    with by_method, mock.patch.object(dist.distributed_c10d, "_get_process_group_store", lambda _: store):
        # Ranks 0 and 3 come first, and must not take each other for their partners.
        time.sleep(0.5 * (ranks.RANK in (1, 2)))
        assert sum_over(ts.Group(own, timeout=20), 10**ranks.RANK) == (11, 1100)[ranks.RANK // 2]
    ranks.end()


def was_restarted_on_one_node():
    import ranks

    os.environ["TORCHELASTIC_RESTART_COUNT"] = str(ranks.RANK)
    assert sum_over(ts.Group(ranks.COMM, timeout=20), 1) == 2
    ranks.end()


def misses_a_rank_and_meets_it_later():
    import ranks

    check = unittest.TestCase()
    for waiting in (0, 1):
        if waiting == ranks.RANK:
            with check.assertRaises(ts.Error) as caught:
                ts.Group(ranks.COMM, timeout=0.3)
            check.assertEqual(caught.exception.status, "timeout")
        ranks.all_gather(None)
        assert sum_over(ts.Group(ranks.COMM), 1) == 2
    ranks.end()


def inherits_the_timeout():
    import torch
    import torch.distributed as dist

    import ranks
    import tesseral.torch.distributed as stand_in

    stand_in.init(dist.new_group([0, 1], timeout=timedelta(seconds=5)), None)
    sht = stand_in.DistributedRealSHT(8, 16)
    if ranks.RANK == 0:
        unittest.TestCase().assertRaisesRegex(ts.Error, "timeout of 5 s", sht, torch.ones(1, 4, 16))
    ranks.end()


def has_a_group_that_is_bound_to_a_gpu():
    import torch
    import torch.distributed as dist

    import ranks

    # No machine has that many, so the error shows which one was asked for.
    with mock.patch.object(dist.ProcessGroup, "bound_device_id", torch.device("cuda", 99)):
        unittest.TestCase().assertRaisesRegex(ts.Error, "99|CUDA", ts.Group, ranks.COMM)
        assert str(ts._hosts._torch_device(ranks.COMM, None)) == "cuda:99"
    ranks.end()


def passes_tensors_that_wrap_others():
    import torch
    from torch.distributed import _functional_collectives as functional
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import Shard, distribute_tensor

    import ranks

    sht, x = ts.RealSHT(ts.Grid.gauss(4, 8), 3), torch.linspace(0, 1, 128, dtype=torch.float64).reshape(4, 4, 8)
    pending = functional.all_reduce(x, "sum", ranks.COMM)[1:]
    torch.testing.assert_close(sht.analysis(pending), sht.analysis(2 * x[1:]))
    divided = distribute_tensor(x, init_device_mesh("cpu", (2,)), [Shard(0)])
    unittest.TestCase().assertRaisesRegex(ts.Error, "DTensor", sht.analysis, divided)
    ranks.end()


class HostTest(unittest.TestCase):
    def launcher(self, ranks):
        return [os.environ["TESSERAL_MPIRUN"], "--timeout", "60", "-n", str(ranks), sys.executable]

    def succeeds(self, case, ranks=1):
        launcher = self.launcher(ranks) if ranks > 1 else [sys.executable]
        # A file, because a child that hangs would hold a pipe open.
        with tempfile.TemporaryFile("w+") as log:
            command = [*launcher, __file__, case.__name__]
            status = subprocess.run(command, stderr=log, timeout=90, check=False).returncode
            log.seek(0)
            self.assertEqual(status, 0, log.read())


class UnderTorchrun(HostTest):
    def launcher(self, ranks):
        return [Path(__file__).with_name("torchrun"), sys.executable, str(ranks)]

    def test_forks_exits_interruptions_and_a_lost_rank(self):
        for case in (forks_with_a_group_of_ranks, exits_while_waiting, is_interrupted, loses_a_rank):
            with self.subTest(case.__name__):
                self.succeeds(case, ranks=2)

    def test_sibling_groups_do_not_mix(self):
        self.succeeds(has_siblings_that_share_a_store, ranks=4)

    def test_ranks_meet_after_restarts_and_timeouts(self):
        self.succeeds(was_restarted_on_one_node, ranks=2)
        self.succeeds(misses_a_rank_and_meets_it_later, ranks=2)

    def test_the_host_s_timeout_and_device_count(self):
        self.succeeds(inherits_the_timeout, ranks=2)
        self.succeeds(has_a_group_that_is_bound_to_a_gpu, ranks=2)

    def test_a_tensor_without_memory_is_unwrapped_or_refused(self):
        self.succeeds(passes_tensors_that_wrap_others, ranks=2)

    def test_nothing_keeps_a_destroyed_process_group_alive(self):
        self.succeeds(destroys_its_process_group, ranks=2)


class Hosts(HostTest):
    def test_a_forked_child_gets_the_same_bits(self):
        self.succeeds(forks)
        self.succeeds(forks_while_a_thread_is_in_a_call)

    def test_mpi_under_torchrun_is_refused(self):
        self.succeeds(uses_mpi_under_torchrun)

    def test_a_forked_child_is_refused_its_parents_ranks(self):
        self.succeeds(forks_with_a_group_of_ranks, ranks=2)

    def test_the_interpreter_exits_with_daemon_threads_in_calls(self):
        for _ in range(3):
            self.succeeds(exits_during_calls)

    def test_the_interpreter_exits_with_daemon_threads_that_wait_for_a_rank(self):
        self.succeeds(exits_while_waiting, ranks=2)

    def test_ctrl_c_ends_each_wait_and_retires_the_group(self):
        self.succeeds(is_interrupted, ranks=2)

    def test_a_transform_does_without_threads_that_cannot_start(self):
        self.succeeds(has_no_room_for_a_thread)

    def test_two_threads_layers_do_without_the_blas_s_buffers(self):
        for spare in ("64", "200"):
            with mock.patch.dict(os.environ, SPARE_MB=spare):
                self.succeeds(has_no_room_for_the_blas)


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1].islower() and sys.argv[1] in globals():
        globals()[sys.argv[1]]()
    else:
        unittest.main()
