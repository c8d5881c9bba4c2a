"""Makes the judges that `judge.use` names."""

from dream.baselines.judge import Baseline
from dream.baselines.model_folder import is_baseline
from dream.baselines.names import HEADS, PAIR_MODELS
from dream.config import Settings
from dream.config.judge import DREAM, DREAM_WITH, OPENAI, Rung, is_code_or_service
from dream.errors import InputError
from dream.judge import Judge
from dream.judges.checkers import hub_judge
from dream.judges.endpoint import Endpoint
from dream.runtime import users_code
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST
from dream.verification.judge import Dream
from dream.verification.model_folder import VerifierModel

_NEEDS = {"graph", "roles"}


def load_judge(settings: Settings, rung: Rung | None = None) -> Judge:
    """That of a `rung`, or else the first. No model loads before its `setup`."""
    rung = rung or settings.judge.rungs[0]
    use = rung.use
    if use == DREAM:
        return _trained_here(settings.verifier.model, settings)
    if use.startswith(DREAM_WITH):
        judge = _trained_here(use.removeprefix(DREAM_WITH), settings)
        judge.name = use
        return judge
    if use.startswith(OPENAI):
        return Endpoint(use.removeprefix(OPENAI), rung)
    if is_code_or_service(use):
        return checked(users_code.load(use, rung.arguments, "judge.use"))
    if (Location.of(use) / MANIFEST).exists():
        of_run = Location.of(use) / "models" / "verifier"
        return _trained_here(str(of_run) if of_run.is_dir() else use, settings)
    if use in PAIR_MODELS | HEADS and not Location.of(use).is_dir():
        raise InputError(f"make {use} with `dream train {use}`, and give --judge its folder")
    return hub_judge(rung)


def checked(judge: object) -> Judge:
    """A user's judge, if it keeps the contract."""
    if not isinstance(judge, Judge):
        raise InputError(f"{type(judge).__name__} is not a subclass of dream.Judge")
    title = f"the judge {type(judge).__name__}"
    if not isinstance(judge.needs, tuple | list) or not set(judge.needs) <= _NEEDS:
        raise InputError(f"{title}: `needs` is a tuple that may hold 'graph' and 'roles'")
    if not (isinstance(judge.max_tokens, int) and judge.max_tokens > 0):
        raise InputError(f"{title}: `max_tokens` must be a whole number above 0")
    users_code.check_description(judge, title)
    return judge


def _trained_here(reference: str, settings: Settings) -> Judge:
    verifier = settings.verifier.model_copy(update={"model": reference})
    if is_baseline(reference):
        return Baseline(verifier)
    return Dream(VerifierModel.of(verifier), verifier, settings.graph.enabled)
