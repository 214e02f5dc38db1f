"""Runs a file's tests on every rank, under mpirun or torchrun. Its one argument is the rank count."""

import io
import os
import sys
import unittest

ON_TORCH = "TORCHELASTIC_RUN_ID" in os.environ

if ON_TORCH:
    import torch.distributed as dist

    dist.init_process_group("gloo")
    COMM = dist.group.WORLD
    RANK, SIZE = dist.get_rank(), dist.get_world_size()
else:
    from mpi4py import MPI

    COMM = MPI.COMM_WORLD
    RANK, SIZE = COMM.rank, COMM.size


def all_gather(value):
    if not ON_TORCH:
        return COMM.allgather(value)
    values = [None] * SIZE
    dist.all_gather_object(values, value)
    return values


def host_group(*lists):
    """The host's own group of the list that has this rank."""
    own = next(ranks for ranks in lists if RANK in ranks)
    if not ON_TORCH:
        return COMM.Split(own[0], own.index(RANK))
    return [dist.new_group(ranks) for ranks in lists][lists.index(own)]


def main():
    assert int(sys.argv.pop(1)) == SIZE
    log = io.StringIO()
    result = unittest.main(exit=False, testRunner=unittest.TextTestRunner(log, failfast=True)).result
    if not result.wasSuccessful() or not result.testsRun:
        print(f"rank {RANK}:", log.getvalue(), file=sys.stderr, flush=True)
        sys.exit(1) if ON_TORCH else COMM.Abort(1)
    end()


def end():
    """A process that exits just after one of PyTorch's collectives on tensors can abort in PyTorch's thread."""
    if ON_TORCH:
        dist.barrier()
        dist.destroy_process_group()
