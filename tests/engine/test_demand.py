from dream.engine.demand import at_most

CPU, GPU, HALF = {"CPU": 1.0}, {"GPU": 1.0}, {"GPU": 0.5}


def test_only_a_pool_that_can_grow_gets_a_spare():
    actors = [{"CPU": 1, "GPU": 0}] * 5 + [{"CPU": 0, "GPU": 1}]
    assert at_most([CPU, GPU, CPU, GPU], actors) == [CPU, GPU, CPU]


def test_pools_of_one_size_share_their_room():
    assert at_most([HALF] * 3, [HALF, CPU, HALF]) == [HALF] * 2


def test_a_size_of_no_pool_passes():
    assert at_most([GPU, GPU], [CPU]) == [GPU, GPU]
