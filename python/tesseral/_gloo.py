"""The library's messages under torch.distributed. They go over Gloo connections of their own, made through the store
of the host's group. So they never meet the host's messages, and the host's back end does not matter."""

import atexit
import contextlib
import itertools
import os
import queue
import secrets
import threading
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from ._errors import Error, error

Messages = list[tuple[int, memoryview]]

# Gloo closes all its connections when a wait times out. The library keeps the time instead.
_NEVER = timedelta(days=10_000)


@contextlib.contextmanager
def _as_connection_error() -> Iterator[None]:
    """The library takes this class for a failure of the link, and any other for an interruption."""
    try:
        yield
    except RuntimeError as fault:
        raise ConnectionError(f"Gloo failed: {fault}") from None


class _Batch:
    """Messages in flight. Gloo can only block for them, so another thread does, and this one can be interrupted."""

    def __init__(self, gloo: Any, works: list[Any], peer: int) -> None:
        self.gloo = gloo
        self.works = works
        self.peer = peer
        self.is_watched = False
        self.ended = threading.Event()
        self.fault: RuntimeError | None = None

    def wait(self) -> None:
        try:
            for work in self.works:
                work.wait(_NEVER)
        except RuntimeError as fault:
            self.fault = fault
        self.works.clear()

    def break_connections(self) -> None:
        unused_tag = 2**31 - 1
        with contextlib.suppress(RuntimeError):
            self.gloo.recv([torch.empty(1)], self.peer, unused_tag).wait(timedelta(milliseconds=1))


class _Watchers:
    """As many threads as there are batches to wait for at once."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.is_exiting = False
        self._queue: queue.SimpleQueue[_Batch] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._watched: set[_Batch] = set()

    def watch(self, batch: _Batch) -> None:
        batch.is_watched = True
        self._watched.add(batch)
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="tesseral-gloo", daemon=True).start()
        self._queue.put(batch)

    def _serve(self) -> None:
        while True:
            batch = self._queue.get()
            batch.wait()
            self._watched.discard(batch)
            self._idle.release()
            ended = batch.ended
            # The last reference to a group's connections must not die on a daemon thread.
            batch.gloo = None
            del batch
            ended.set()

    def end_waits(self) -> None:
        """A wait of PyTorch's that returned while the interpreter is being torn down would abort the process."""
        self.is_exiting = True
        for batch in list(self._watched):
            if batch.gloo is not None:
                batch.break_connections()
            batch.ended.wait(5)


_WATCHERS = _Watchers()
atexit.register(_WATCHERS.end_waits)
os.register_at_fork(after_in_child=_WATCHERS.reset)


def _stop_if_exiting() -> None:
    while _WATCHERS.is_exiting and threading.current_thread().daemon:
        time.sleep(1)


def _part_of(store: Any, name: str) -> Any:
    return dist.PrefixStore(f"tesseral/{name}", store)  # type: ignore[attr-defined]


class _Meeting:
    """The ranks find a part of the store that nobody has used before, once all of them are here.

    The store outlives a job's restarts, and each node counts those for itself. So only an answer to a random token
    of this meeting is trusted: rank 0 calls with one, each other rank answers with its own, and rank 0 confirms.
    """

    def __init__(self, store: Any, timeout: float) -> None:
        self._store, self._timeout = store, timeout
        self._token = secrets.token_hex(16)
        self._start = time.monotonic()

    def lead(self, size: int) -> str:
        self._store.set("call", self._token)
        keys = [f"answer of {rank}" for rank in range(1, size)]
        while keys:
            answers = [text.decode().split() for text in self._store.multi_get(keys)] if self._store.check(keys) else []
            if answers and all(answer[0] == self._token for answer in answers):
                self._store.multi_set([f"start of {answer[1]}" for answer in answers], [self._token] * len(keys))
                break
            self._pause()
        return self._token

    def follow(self, rank: int) -> str:
        try:
            while not self._store.check([f"start of {self._token}"]):
                if self._store.check(["call"]):
                    self._store.set(f"answer of {rank}", f"{self._store.get('call').decode()} {self._token}")
                self._pause()
        except BaseException:
            self._store.set(f"answer of {rank}", "gone")
            raise
        return str(self._store.get(f"start of {self._token}").decode())

    def _pause(self) -> None:
        waited = time.monotonic() - self._start
        if waited > self._timeout:
            raise error("timeout", f"another rank did not arrive within the timeout of {self._timeout:g} s")
        time.sleep(min(0.1, 0.001 + waited / 10))
        _stop_if_exiting()


class GlooLink:
    """What tesseral/host_communicator.hpp asks for. Collective over the ranks that share `store` and `name`."""

    def __init__(self, store: Any, name: str, rank: int, size: int, timeout: float) -> None:
        self.rank = rank
        self.size = size
        self._tickets = itertools.count()
        self._batches: dict[int, _Batch] = {}
        try:
            meeting = _Meeting(_part_of(store, name), timeout)
            own_store = _part_of(store, meeting.lead(size) if rank == 0 else meeting.follow(rank))
            # All ranks are here, so only connecting can take time.
            self._gloo: Any = dist.ProcessGroupGloo(own_store, rank, size, timedelta(seconds=min(max(timeout, 5), 1e6)))
        except Error:
            raise
        except RuntimeError as fault:
            raise error("communication", f"Gloo cannot connect the ranks: {fault}") from None

    def start(self, tag: int, sends: Messages, receives: Messages) -> int:
        _stop_if_exiting()
        ticket = next(self._tickets)
        # It is kept from the first message on, since Gloo must not lose one that is pending.
        batch = self._batches[ticket] = _Batch(self._gloo, [], (sends + receives)[0][0])
        with _as_connection_error():
            for post, messages in ((self._gloo.recv, receives), (self._gloo.send, sends)):
                for peer, memory in messages:
                    batch.works.append(post([torch.frombuffer(memory, dtype=torch.uint8)], peer, tag))
        return ticket

    def test(self, ticket: int, patience: float) -> bool:
        _stop_if_exiting()
        batch = self._batches[ticket]
        if not batch.is_watched:
            _WATCHERS.watch(batch)
        if not batch.ended.wait(patience):
            return False
        _stop_if_exiting()
        if batch.fault is not None:
            with _as_connection_error():
                raise batch.fault
        del self._batches[ticket]
        return True
