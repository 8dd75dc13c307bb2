"""The dealing of jobs, with scripted members in place of threads and clocks."""

import random
from concurrent.futures import Future

import pytest

import ntru_accel as na
from ntru_accel._runtime.pool.dispatcher import Dispatcher
from ntru_accel._runtime.pool.member import Health, Member


class Scripted(Member):
    def __init__(self, dispatcher, capacity=1):
        super().__init__(f"member {id(self)}", deadline=60)
        self.capacity, self.state, self.held = capacity, Health.WORKING, []
        dispatcher.add(self)

    def start(self, job):
        self.held.append((job, Future()))
        return self.held[-1][1]

    def health(self):
        return self.state if self.held else Health.IDLE

    def finish(self, error=None):
        job, future = self.held.pop(0)
        self.state = Health.WORKING
        future.set_exception(error) if error else future.set_result(job)


@pytest.mark.parametrize(
    ("state", "next_job"), [(Health.WORKING, 2), (Health.LABOURING, 2), (Health.SILENT, 0)]
)
def test_only_a_silent_members_job_goes_ahead_of_new_work(state, next_job):
    dispatcher = Dispatcher()
    slow, fast = Scripted(dispatcher), Scripted(dispatcher)
    for job in range(3):
        dispatcher.submit(job)
    slow.state = state
    fast.finish()
    assert [job for job, _ in fast.held] == [next_job]


def test_a_job_that_kills_each_new_member_fails():
    dispatcher = Dispatcher()
    ticket = dispatcher.submit(0)
    for _ in range(3):
        assert ticket.end is None
        member = Scripted(dispatcher)
        dispatcher.deal()
        member.finish(na.DeviceError("gone"))
    assert "keeps losing its device: gone" in str(ticket.end)


@pytest.mark.parametrize("seed", range(30))
def test_one_sound_member_finishes_every_job_whatever_the_others_do(seed):
    rng, dispatcher = random.Random(seed), Dispatcher()
    sound, *others = (Scripted(dispatcher, rng.choice([1, 2])) for _ in range(5))
    tickets = [dispatcher.submit(job) for job in range(40)]
    for _ in range(60):
        member = rng.choice([sound, *others])
        if member.held and member is not sound and rng.random() < 0.3:
            member.state = rng.choice([Health.LABOURING, Health.SILENT, Health.HUNG])
        elif member.held:
            errors = [None] * 6 + [na.DeviceError(), na.MissingTool()]
            member.finish(None if member is sound else rng.choice(errors))
        dispatcher.deal()
    for member in others:
        member.state = Health.SILENT
    for _ in range(100):  # An idle one takes a job before it can fall silent.
        dispatcher.deal()
        if sound.held:
            sound.finish()
    assert [ticket.end[0] for ticket in tickets] == list(range(40))
