"""Real stores, workers and MLflow clients, made to fail on a seeded schedule."""

import random
from collections import Counter
from contextlib import closing, contextmanager

from mlflow import MlflowClient

from seedwise.errors import StoreError
from seedwise.orchestrator.execution.job import Node
from seedwise.orchestrator.execution.worker import Worker


class Killed(BaseException):
    pass


class Schedule:
    """Decides what goes wrong. It has a limited number of faults, so that a sweep can end."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.left = self.random.randint(3, 10)
        self.struck = Counter()

    def strikes(self, fault, chance):
        if self.left and self.random.random() < chance:
            self.left -= 1
            self.struck[fault] += 1
            return True
        return False


class FaultyStore:
    """One driver's view of a store. Once killed, it can do nothing more, like a dead process."""

    def __init__(self, store, schedule, acknowledged):
        self._store, self._schedule, self._acknowledged = store, schedule, acknowledged
        self.is_dead = False
        self._outage = 0

    def __getattr__(self, name):
        return getattr(self._store, name)

    def put(self, key, data):
        self._maybe_fail()
        self._store.put(key, data)
        self.maybe_die("kill after a checkpoint")

    def get(self, key):
        self._maybe_fail()
        return self._store.get(key)

    def delete(self, key):
        self.maybe_die("kill before a deletion")
        self._store.delete(key)

    @contextmanager
    def writing(self):
        with self._store.writing() as real:

            def append(lines):
                self.maybe_die("kill before a record")
                if self._schedule.strikes("torn journal", 0.02):
                    real(lines[: self._schedule.random.randrange(1, len(lines))])
                    self.is_dead = self._schedule.random.random() < 0.5
                    raise Killed if self.is_dead else StoreError("No space left on device")
                self._maybe_fail()
                real(lines)
                self._acknowledged += lines.splitlines()
                self.maybe_die("kill after a record")

            yield append

    def maybe_die(self, fault):
        self.is_dead = self.is_dead or self._schedule.strikes(fault, 0.01)
        if self.is_dead:
            raise Killed

    def _maybe_fail(self):
        if self.is_dead:
            raise Killed
        if not self._outage and self._schedule.strikes("store outage", 0.01):
            self._outage = self._schedule.random.randint(1, 6)
        if self._outage:
            self._outage -= 1
            raise StoreError("the store is unreachable")


class FaultyEngine:
    """Several workers whose updates arrive in any order, or not at all."""

    def __init__(self, schedule, store, meddle):
        self._schedule, self._store, self._meddle = schedule, store, meddle

    def nodes(self):
        return [Node(cpus=4, gpus=0)]

    def run(self, feed):
        schedule, flights = self._schedule, []
        workers = schedule.random.randint(1, 4)
        while True:
            while len(flights) < workers and (job := feed.next_job()):
                flights.append((job, self._updates(job)))
            if not flights:
                return
            self._meddle()
            self._store.maybe_die("loss of the head")
            if schedule.strikes("SIGTERM", 0.01):
                raise KeyboardInterrupt
            flight = job, updates = schedule.random.choice(flights)
            # The worker has trained on, as one does behind a cut link, and left its checkpoints.
            if schedule.strikes("lost worker", 0.03):
                updates.clear()
                feed.lost(job, "the worker died", 0)
            else:
                feed.report(job, updates.pop(0))
            if schedule.strikes("node crash", 0.01):
                for job, _ in (crashed := [f for f in flights if f[1]]):
                    feed.lost(job, "the node died", 0)
                flights = [f for f in flights if f not in crashed]
            if not updates and flight in flights:
                flights.remove(flight)

    def _updates(self, job):
        # All at once: the global generators cannot be shared between runs under way.
        if self._schedule.strikes("hung run", 0.02):
            job = type(job)(
                **vars(job) | {"params": job.params | {"pause": 99}, "seconds_used": 1e9}
            )
        with closing(Worker(job)) as worker:
            updates = [worker.advance()]
            while not updates[-1].is_last:
                updates.append(worker.advance())
        return updates


def faulty_client(schedule):
    class FaultyClient:
        def __init__(self, uri):
            self._client = MlflowClient(uri)

        def __getattr__(self, name):
            def call(*args, **kwargs):
                if schedule.strikes("MLflow outage", 0.01):
                    raise ConnectionError
                reply = getattr(self._client, name)(*args, **kwargs)
                if schedule.strikes("dropped MLflow reply", 0.01):
                    raise TimeoutError
                return reply

            return call

    return FaultyClient
