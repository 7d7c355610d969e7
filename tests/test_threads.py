import threading

import pytest
from threadpoolctl import threadpool_limits

from farsighted.threads import map_on_cores, thread_count


def test_jobs_share_the_cores_and_come_back_in_order():
    meeting = threading.Barrier(2, timeout=30)

    def job(number):
        if number < 2:
            meeting.wait()
        return number, thread_count(), map_on_cores(abs, range(-5, 0))

    with threadpool_limits(2):
        assert map_on_cores(job, range(9)) == [(n, 1, [5, 4, 3, 2, 1]) for n in range(9)]
        assert thread_count() == 2


def test_an_error_is_raised_and_the_limit_is_put_back():
    with threadpool_limits(2):
        with pytest.raises(ZeroDivisionError):
            map_on_cores(lambda number: 1 / (number - 3), range(50))
        assert thread_count() == 2
