from dream.runtime import progress


def test_the_time_left_does_not_count_the_start_up(monkeypatch):
    clock, lines = [0.0], []
    monkeypatch.setattr("tqdm.std.time", lambda: clock[0])
    monkeypatch.setattr(progress.logger, "info", lambda text, *values: lines.append(text % values))
    with progress.Progress("Checking", 1000, "claims") as counter:
        for clock[0] in (30, 40, 45, 50):
            counter.advance(100)
    assert lines == [
        "Checking: 200/1,000 claims, 10.00 claims/s, 01:20 left",
        "Checking: 400/1,000 claims, 15.00 claims/s, 00:40 left",
        "Checking: 400 claims",
    ]


def test_a_slow_rate_is_not_turned_over(monkeypatch):
    clock, lines = [0.0], []
    monkeypatch.setattr("tqdm.std.time", lambda: clock[0])
    monkeypatch.setattr(progress.logger, "info", lambda text, *values: lines.append(text % values))
    with progress.Progress("Training", 10, "steps") as counter:
        for clock[0] in (0, 20):
            counter.advance()
    assert lines[0] == "Training: 2/10 steps,  0.05 steps/s, 02:40 left"
