"""What `dream doctor` looks at on one machine: Java, models, GPUs and disks."""

import importlib.util
import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from dream.baselines.model_folder import is_baseline
from dream.baselines.names import require_extra
from dream.config import Settings
from dream.config.judge import DREAM, DREAM_WITH, OPENAI, Rung, is_code_or_service
from dream.errors import DreamError
from dream.judges.loading import load_judge
from dream.labels import LABELS
from dream.runtime.cache import cache_root
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.devices import why_no_gpu
from dream.runtime.java import JAVA_VERSION, installed_java_home, java_home
from dream.runtime.location import Location
from dream.runtime.spacy_models import MODEL_SERIES, spacy_model_path
from dream.selection.stand_in import BACKBONE, stands_in
from dream.srl.engines import EngineChoice
from dream.store.manifest import MANIFEST
from dream.verification.model_folder import VerifierModel

_SPACY_MODEL = "en_core_web_sm"
_LEAST_FREE_GIB = 2
_PROGRAM_SECONDS = 30
_FETCH = "run `dream setup` (with no network: elsewhere, and copy the folders that it names)"


class Finding(NamedTuple):
    """All is well unless there is a `fix`."""

    topic: str
    detail: str
    fix: str | None = None


def machine_findings(settings: Settings, *, gpus: bool = True) -> Iterator[Finding]:
    yield _java()
    yield _roles(settings)
    yield _model("Selector", "selector.model", settings.selector.model, _checkpoint)
    if stands_in(settings.scorer):
        yield _model("Stand-in", "selector.stand_in", BACKBONE, _checkpoint)
    yield from (_judge(settings, rung) for rung in settings.judge.rungs)
    if settings.retrieval.nsmn:
        yield _model("Title matcher", "retrieval.nsmn", settings.retrieval.nsmn, _checkpoint)
    if gpus:
        yield _gpus()
    yield folder_finding("Cache", Location.of(cache_root()), "set DREAM_CACHE to another folder")
    yield folder_finding(
        "Scratch", Location.of(tempfile.gettempdir()), "set TMPDIR to another folder"
    )


def last_line(error: object) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[-1]


def _is_cached(name: str) -> bool:
    return all((cache_root() / each).exists() for each in (name, f"{name}.whole"))


def _output(*command: str | Path) -> str:
    """The first line that a program prints."""
    child = subprocess.run(
        command, capture_output=True, text=True, timeout=_PROGRAM_SECONDS, check=True
    )
    return (child.stdout or child.stderr).strip().partition("\n")[0]


def _java() -> Finding:
    if not (installed_java_home() or _is_cached(f"openjdk-{JAVA_VERSION}")):
        return Finding("Java", f"no Java {JAVA_VERSION} or newer yet", _FETCH)
    home = java_home()
    try:
        return Finding("Java", f"{_output(home / 'bin' / 'java', '--version')} in {home}")
    except (OSError, subprocess.SubprocessError) as error:
        fix = f"correct JAVA_HOME, or delete openjdk-{JAVA_VERSION} from the cache"
        return Finding("Java", f"the one in {home} does not start: {last_line(error)}", fix)


def _roles(settings: Settings) -> Finding:
    if not (importlib.util.find_spec(_SPACY_MODEL) or _is_cached(f"{_SPACY_MODEL}-{MODEL_SERIES}")):
        return Finding("Roles", f"spaCy's {_SPACY_MODEL} is not here yet", _FETCH)
    detail = f"{settings.srl.engine} engine, with {spacy_model_path().name}"
    if (settings.srl.model or "").startswith(("http://", "https://")):
        return Finding("Roles", f"{detail} (the tagger's URL was not tried)")
    try:
        EngineChoice(settings.srl)
    except (DreamError, OSError) as error:
        return Finding("Roles", str(error), "correct srl.engine or srl.model")
    return Finding("Roles", detail)


def _model(topic: str, key: str, reference: str, describe: Callable[[str], str | None]) -> Finding:
    try:
        if detail := describe(reference):
            return Finding(topic, detail)
    except (DreamError, OSError, ValueError) as error:
        return Finding(topic, f"{reference}: {last_line(error)}", f"correct {key}")
    return Finding(topic, f"{reference} is not here yet", f"check {key}, then {_FETCH}")


def _checkpoint(reference: str) -> str | None:
    """None where using it would mean a download."""
    from huggingface_hub import try_to_load_from_cache

    folder = Location.of(reference)
    if not folder.is_dir():
        if folder.is_remote or reference.startswith(("/", ".", "~")):
            raise DreamError("there is no such folder")
        name, _, revision = reference.partition("@")
        config = try_to_load_from_cache(name, "config.json", revision=revision or None)
        if not isinstance(config, str):
            return None
        folder = Location.of(config).parent
    if not any(file.name.endswith((".safetensors", ".bin", ".pt")) for file in folder.files()):
        return None
    return f"{reference} ({Checkpoint.resolve(reference).revision[:8]})"


def _judge(settings: Settings, rung: Rung) -> Finding:
    use = rung.use
    if use.startswith(OPENAI):
        is_named = os.environ.get("OPENAI_API_KEY") or os.environ.get("OPENAI_BASE_URL")
        fix = None if is_named else "set OPENAI_API_KEY or OPENAI_BASE_URL"
        return Finding("Judge", f"{use} (not tried)", fix)
    if is_code_or_service(use):
        return _model(
            "Judge", "judge.use", use, lambda _: type(load_judge(settings, rung)).__name__
        )
    key, use = ("verifier.model", settings.verifier.model) if use == DREAM else ("judge.use", use)
    if is_baseline(use := use.removeprefix(DREAM_WITH)):
        return _baseline(use)
    of_run = Location.of(use) / "models" / "verifier"
    return _model("Verifier", key, str(of_run) if of_run.is_dir() else use, _verifier)


def _baseline(reference: str) -> Finding:
    """From the manifest alone: resolving the model could fetch its encoder."""
    manifest = (Location.of(reference) / MANIFEST).read_json()
    if len(manifest.get("labels", ())) != len(LABELS):
        fix = "finish training it, on data that have all three labels"
        return Finding("Verifier", f"{reference} is an unfinished or two-way baseline", fix)
    try:
        require_extra(manifest["model"])
    except DreamError as error:
        problem, _, fix = str(error).partition("; ")
        return Finding("Verifier", problem, fix)
    return Finding("Verifier", f"{reference} (the baseline {manifest['model']})")


def _verifier(reference: str) -> str | None:
    manifest = Location.of(reference) / MANIFEST
    if not manifest.exists():
        return _checkpoint(reference)
    if (encoder := manifest.read_json().get("encoder")) and not _checkpoint(encoder):
        return None
    return (
        f"{reference} (trained: {', '.join(VerifierModel.resolve(reference).trained) or 'nothing'})"
    )


def _gpus() -> Finding:
    import torch

    if not (problem := why_no_gpu()):
        names = map(torch.cuda.get_device_name, range(torch.cuda.device_count()))
        return Finding("GPUs", f"{', '.join(names)} (CUDA {torch.version.cuda})")
    try:
        card = _output("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
    except (OSError, subprocess.SubprocessError):
        if not torch.cuda.is_available():
            return Finding("GPUs", "none here, so models run on the CPU")
        card = "GPU"
    detail = f"torch cannot use the {card.replace(', ', ' with driver ')}: {problem}"
    release = torch.__version__.partition("+")[0]
    fix = f"install a CUDA build of torch {release} that suits the card and its driver"
    return Finding("GPUs", detail, f"{fix}, check CUDA_VISIBLE_DEVICES, or --set engine.gpus=0")


def folder_finding(topic: str, folder: Location, fix: str) -> Finding:
    """Writes a file where the folder is or would be, and removes it."""
    nearest = folder
    try:
        while not nearest.is_remote and not nearest.exists():
            nearest = nearest.parent
        if not nearest.is_remote and not nearest.is_dir():
            return Finding(topic, f"{nearest} is a file", fix)
        probe = nearest / f".dream-doctor-{uuid.uuid4().hex[:8]}"
        probe.write_bytes(b"")
        probe.remove()
    except OSError as error:
        if folder.is_remote:
            fix = (
                "check the bucket, AWS_REGION and the keys; to use a machine's role, set "
                "AWS_EC2_METADATA_DISABLED=false"
            )
        return Finding(
            topic, f"cannot write in {folder}: {error.strerror or last_line(error)}", fix
        )
    if folder.is_remote:
        return Finding(topic, f"{folder} is writable")
    free = shutil.disk_usage(nearest.path).free / 2**30
    lack = f"free some space, or {fix}" if free < _LEAST_FREE_GIB else None
    return Finding(topic, f"{folder}, {free:,.1f} GiB free", lack)
