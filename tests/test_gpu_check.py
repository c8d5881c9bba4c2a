import subprocess
import sys
from pathlib import Path

# What dream needs and the check must do without.
BARE_MACHINE = """
import runpy, sys
absent = "ray pyarrow pandas pydantic spacy jnius pyserini mlflow sklearn scipy cachetools rattler"
sys.modules.update(dict.fromkeys(absent.split()))
runpy.run_module("benchmarks.speed.gpu_check", run_name="__main__")
"""


def test_the_gpu_check_runs_on_a_cpu_with_only_torch_and_its_models():
    command = [sys.executable, "-c", BARE_MACHINE, "--cpu", "--tiny", "--actors=1"]
    check = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert check.returncode == 0, check.stdout + check.stderr
    passed = [line.split()[1] for line in check.stdout.splitlines() if line.startswith("ok")]
    assert sorted(passed) == sorted(
        ["selector", "deberta", "xlnet", "graph", "tagger"] * 2 + ["words", "adapter", "judge"]
    )
    assert "claims/s" in check.stdout
