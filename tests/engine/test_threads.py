"""Analyses that overlap in time leave the process as they found it."""

from threadpoolctl import threadpool_info, threadpool_limits

from unknot.engine.passes import small_matrices


def blas_threads():
    return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]


def test_blas_gets_its_threads_back_when_the_first_in_is_the_first_out():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        first = small_matrices(5)
        first.__enter__()
        with small_matrices(5):
            first.__exit__(None, None, None)
            assert 1 in blas_threads()
        assert blas_threads() == before
