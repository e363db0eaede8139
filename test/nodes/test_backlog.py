import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_context.nodes.base.backlog import Backlog


def test_a_short_burst_is_kept_whole_and_in_order():
    backlog = Backlog(0.07, on_drop=pytest.fail)
    for job in range(3):
        backlog.put(job, job / 100)
    assert [backlog.take(0.05) for _ in range(4)] == [(0, 0.0), (1, 0.01), (2, 0.02), None]


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 0.2)), max_size=60))
def test_a_job_is_fresh_or_the_newest_and_every_other_is_counted(events):
    drops, taken, now, newest = [], [], 0.0, 0
    backlog = Backlog(0.07, on_drop=lambda: drops.append(now))
    for putting, pause in [*events, *[(False, 0)] * len(events)]:
        now += pause
        if putting:
            newest += 1
            backlog.put(newest, now)
        elif found := backlog.take(now):
            assert now - found[1] <= 0.07 or found[0] == newest
            taken.append(found[0])
    assert taken == sorted(taken) and len(taken) + len(drops) == newest
