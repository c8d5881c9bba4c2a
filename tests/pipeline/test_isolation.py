import pyarrow as pa
import pytest

from dream.errors import DreamError
from dream.pipeline.isolation import call_isolating
from tests.toy_stages import ToySelect


def test_only_the_rows_that_raise_are_rejected():
    claims = ["One", "RAISE", "Three", "Four", "RAISE"]
    rows = call_isolating(ToySelect(), pa.table({"claim": claims})).to_pylist()
    assert [row["pages"] for row in rows] == [["One"], None, ["Three"], ["Four"], None]
    assert [bool(row["reject"]) for row in rows] == [claim == "RAISE" for claim in claims]


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        RuntimeError("CUDA out of memory. Tried to allocate 2 GiB"),
        Exception("JVM exception occurred: java.io.IOException"),
    ],
)
def test_faults_of_the_machine_stop_the_job(error):
    class Failing(ToySelect):
        def row(self, claim):
            raise error

    with pytest.raises((MemoryError, DreamError)):
        call_isolating(Failing(), pa.table({"claim": ["One"]}))
