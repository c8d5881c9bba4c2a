"""Published checkers as judges: classifiers of texts or of tokens, and T5s."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from dream.errors import InputError
from dream.judge import Case, Judge, Judgement, Mark
from dream.judges.prompts import Format, Prompt, known_format, prompt_of
from dream.labels import REFUTES, SUPPORTS, read_model_label
from dream.runtime.batching import collect, pad, token_budget
from dream.runtime.checkpoints import Checkpoint, load_model, load_tokenizer
from dream.runtime.devices import best_device
from dream.runtime.location import Location

if TYPE_CHECKING:
    from torch import Tensor

    from dream.config.judge import Rung


class HubJudge(Judge):
    is_free = wants_gpu = True
    marks_words = False
    # Its name in `known_format`, how its architecture's name ends, and the class that loads it.
    family: str
    architecture: str
    loader: str

    def __init__(self, checkpoint: Checkpoint, config: Mapping[str, Any], settings: Rung):
        self.checkpoint, self.name = checkpoint, checkpoint.name
        self.english_only = checkpoint.is_english_only
        self.max_tokens = settings.max_tokens or self.max_tokens
        given = settings.model_dump(include=set(Format._fields), exclude_none=True)
        self.format = known_format(self.family, self.name)._replace(**given)
        names = config.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}
        self.outputs = [str(names[number]) for number in sorted(names, key=int)]
        self._read_labels(is_told="supported" in given)

    def _read_labels(self, is_told: bool) -> None:
        """What the user says comes first, then the outputs' names, then what its authors say."""
        self.labels = list(map(read_model_label, self.outputs))
        told, numbers = str(self.format.supported), list(map(str, range(len(self.outputs))))
        if self.labels.count(SUPPORTS) == 1 and not is_told:
            self.supported = self.labels.index(SUPPORTS)
        elif told in (*self.outputs, *numbers):
            self.supported = int(told) if told in numbers else self.outputs.index(told)
        else:
            raise InputError(
                f"which output of {self.name} means supported? It has {', '.join(self.outputs)}; "
                "say so with --set judge.supported=NAME, or its number from 0"
            )

    def identity(self) -> Mapping[str, Any]:
        return {"model": self.checkpoint.identity, "room": self.max_tokens, "format": self.format}

    def locations(self) -> list[Location]:
        return self.checkpoint.locations()

    def revisions(self) -> Mapping[str, str]:
        return {self.name: self.checkpoint.revision}

    def setup(self) -> None:
        import transformers

        path = self.checkpoint.path()
        self._tokenizer = tokenizer = load_tokenizer(path, self.checkpoint.token_types)
        if not tokenizer.is_fast or tokenizer.pad_token_id is None:
            raise InputError(f"{self.name}'s tokenizer gives no offsets or has no padding token")
        if "{eos}" in self.format.template and not tokenizer.eos_token:
            tokenizer.eos_token = tokenizer.sep_token
        model, _ = load_model(getattr(transformers, self.loader), path, dtype="float32")
        self._model = model.to(best_device()).eval().requires_grad_(False)

    def __call__(self, cases: Sequence[Case]) -> list[Judgement | Exception]:
        room = min(self.max_tokens, self._tokenizer.model_max_length)
        prompts = [prompt_of(case, self.format.template, self._tokenizer, room) for case in cases]
        usable = [prompt for prompt in prompts if isinstance(prompt, Prompt)]
        lengths, budget = [len(p.in_claim) for p in usable], token_budget(self._model.device.type)
        found = iter(collect(self._chances, usable, lengths, budget))
        return [
            self._judgement(prompt, next(found)[0].tolist())._replace(cut_at=prompt.cut_at)
            if isinstance(prompt, Prompt)
            else prompt
            for prompt in prompts
        ]

    def _chances(self, batch: list[Prompt]) -> list[Tensor]:
        inputs = pad(self._tokenizer, [prompt.inputs for prompt in batch], self._model.device)
        return [self._logits(inputs).softmax(-1)]

    def _logits(self, inputs: dict[str, Tensor]) -> Tensor:
        return self._model(**inputs).logits

    @abstractmethod
    def _judgement(self, prompt: Prompt, chances: list[Any]) -> Judgement: ...


class Classifier(HubJudge):
    family, architecture = "classifier", "ForSequenceClassification"
    loader = "AutoModelForSequenceClassification"

    def _read_labels(self, is_told: bool) -> None:
        if len(self.outputs) not in (2, 3):
            raise InputError(f"{self.name} has {len(self.outputs)} outputs; a judge has 2 or 3")
        super()._read_labels(is_told)
        is_three_way = len(self.outputs) == 3 and REFUTES in self.labels
        self.refuted = self.labels.index(REFUTES) if is_three_way else self.supported

    def _judgement(self, prompt: Prompt, chances: list[float]) -> Judgement:
        refutes = None if self.refuted == self.supported else chances[self.refuted]
        return Judgement(chances[self.supported], refutes)


class TokenClassifier(HubJudge):
    """A claim is as well supported as its least supported token."""

    family, architecture = "tokens", "ForTokenClassification"
    loader = "AutoModelForTokenClassification"
    marks_words = True

    def setup(self) -> None:
        super().setup()
        self._tokenizer.padding_side = "right"

    def _judgement(self, prompt: Prompt, chances: list[list[float]]) -> Judgement:
        tokens = zip(prompt.in_claim, chances, strict=False)  # the rest is padding
        doubts = [(span, 1 - own[self.supported]) for span, own in tokens if span]
        marks = []
        for is_wrong, run in groupby(doubts, key=lambda token: token[1] > 0.5):
            spans, own = zip(*run, strict=True)
            marks += [Mark(spans[0][0], spans[-1][1], max(own))] * is_wrong
        return Judgement(1 - max((doubt for _, doubt in doubts), default=1), wrong=marks)


class T5(HubJudge):
    """One step of the decoder, in which two tokens compete."""

    family, architecture = "t5", "T5ForConditionalGeneration"
    loader = "AutoModelForSeq2SeqLM"

    def _read_labels(self, is_told: bool) -> None:
        if None in self.format or "{claim}" not in self.format.template:
            raise InputError(
                f"how is {self.name} asked, and how does it answer? Set judge.template, with "
                "{passage} and {claim}, and the words judge.supported and judge.unsupported"
            )

    def setup(self) -> None:
        super().setup()
        self._answers = list(map(self._token, self.format[1:]))
        if len(set(self._answers)) < 2 or max(self._answers) >= self._model.config.vocab_size:
            raise InputError(f"{self.name} has no two tokens for the answers {self.format[1:]}")

    def _token(self, answer: Any) -> int:
        if isinstance(answer, int):
            return answer
        return self._tokenizer(answer, add_special_tokens=False)["input_ids"][0]

    def _logits(self, inputs: dict[str, Tensor]) -> Tensor:
        ids, mask = inputs["input_ids"], inputs["attention_mask"]
        output = self._model(ids, mask, decoder_input_ids=ids.new_zeros(len(ids), 1))
        return output.logits[:, 0, self._answers]

    def _judgement(self, prompt: Prompt, chances: list[float]) -> Judgement:
        return Judgement(chances[0])


def hub_judge(settings: Rung) -> Judge:
    checkpoint = Checkpoint.resolve(settings.use)
    try:
        config = dict(Location.of(checkpoint.path() / "config.json").read_json())
    except (OSError, ValueError, TypeError):
        raise InputError(f"{settings.use} is not a model: it has no readable config.json") from None
    architecture = (config.get("architectures") or ["model of no stated kind"])[0]
    for kind in (Classifier, TokenClassifier, T5):
        if architecture.endswith(kind.architecture):
            return kind(checkpoint, config, settings)
    raise InputError(
        f"{settings.use} is a {architecture}; a judge is a classifier of texts or tokens, or a T5. "
        "Serve a chat model, and name it as openai:MODEL"
    )
