from dream import progress


def test_the_time_left_does_not_count_the_start_up(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    counter = progress.Progress("Checking", 1000, "claims")
    for clock[0] in range(30, 81, 10):
        counter.advance(100)
    assert str(counter) == "Checking: 600/1,000 claims, 10.0/s, 40s left"
