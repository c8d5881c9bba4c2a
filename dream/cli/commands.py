"""Every command and its flags. The code that runs one is imported only once it is chosen."""

from collections.abc import Sequence
from typing import NamedTuple

from dream.baselines.names import HEADS, PAIR_MODELS
from dream.cli.flags import (
    ADDRESS,
    CLAIMS,
    JOB,
    JUDGE,
    MODELS,
    REUSE,
    SETTING,
    SPLIT,
    TRUST,
    Flag,
    column,
    encoding,
    flag,
    indexes,
    number,
    repeated,
    setting,
    share,
    switch,
)


class Command(NamedTuple):
    # `module:function` in this package. It is given the flags that it names, and `settings`.
    run: str
    summary: str
    flags: Sequence[Flag]


# By name. Those of two words are below a command of the first.
COMMANDS: dict[str, Command] = {}


def _command(name: str, run: str, summary: str, *flags: Flag) -> None:
    COMMANDS[name] = Command(run, summary, flags)


def _json(what: str) -> Flag:
    return switch("--json", f"print {what}", dest="as_json")


_command(
    "run",
    "jobs:run",
    "index, train, score and submit, in one job",
    setting("--corpus", "CORPUS", "data.corpus", "FEVER's wiki-pages, or documents"),
    setting("--train", "CLAIMS", "data.train", "labelled claims to train on"),
    setting("--dev", "CLAIMS", "data.dev", "labelled claims to score"),
    setting("--test", "CLAIMS", "data.test", "claims to write a submission for"),
    *indexes("default: in indexes/", f"{SETTING}data.index"),
    flag("--out", "DIR", "the run folder (default: in runs/)"),
    *JOB,
    JUDGE,
)
_command(
    "read",
    "read:read",
    "show what would be read from documents or claims",
    flag("path", "PATH", "a file, folder, glob or s3:// URI"),
    switch("--claims", "read claims, as a backfill does"),
    switch("--all", "read to the end, and show everything", dest="everything"),
    _json("all of it, as a line of JSON each"),
    SPLIT,
    *CLAIMS,
)
_command(
    "index",
    "index:index",
    "index a corpus",
    flag(
        "corpus", "CORPUS", "a FEVER or MediaWiki dump, or a file or folder of documents", nargs="?"
    ),
    flag("--index", "DIR", "where it goes (default: indexes/<corpus name>)"),
    switch("--update", "read only the files that changed; the index comes to hold exactly CORPUS"),
    switch(
        "--replace", "even if the index is of another corpus, or would lose most of its documents"
    ),
    switch("--restore", "build nothing, and put back the generation before the current one"),
    encoding("documents"),
    setting(
        "--dense",
        "MODEL",
        "index.dense",
        "search by meaning too; MODEL is a sentence-transformers model, or false to stop",
        nargs="?",
        const="true",
    ),
    setting(
        "--field",
        "NAME",
        "documents.fields",
        "a column to keep for --filter; may be repeated",
        action="append",
    ),
    ADDRESS,
)
_command(
    "backfill",
    "jobs:backfill",
    "check a file of claims; the same command resumes",
    flag("claims", "CLAIMS", "a file, folder, glob or s3:// URI; a draft; or a finished run"),
    *indexes(),
    flag("--out", "DIR", "the run folder", required=True),
    REUSE,
    number("--sample", 1, "check N random rows, and estimate the verdicts and cost of all"),
    share("--fail-above", "exit with 3 if more than this share of the rows fail, as 0.1 or 10%%"),
    flag("--until", "STAGE", "stop after retrieve, select, parse or graph", default="verify"),
    flag("--export", "FILE", "also write a .csv, .xlsx or .jsonl"),
    TRUST,
    SPLIT,
    *CLAIMS,
    *JOB,
    JUDGE,
)
_command(
    "check",
    "check:check",
    "check a few claims and show why each came out so",
    flag("claims", "CLAIM", "with none, or with -, standard input has a claim a line", nargs="*"),
    *indexes(),
    repeated("--against", "FILE", "a document, folder or glob to check against, with no index"),
    flag("--question", None, "the question that the claims answer"),
    SPLIT,
    TRUST,
    encoding("documents"),
    _json("one JSON object a claim"),
    flag("--html", "FILE", "also write a page like a run's report"),
    MODELS,
    JUDGE,
)
_command(
    "evaluate",
    "review:evaluate",
    "score predictions with FEVER's metrics",
    flag("predictions", "PREDICTIONS", "a submission or a run folder"),
    flag("gold", "GOLD", "labelled claims in FEVER's format"),
    _json("the metrics as JSON"),
)
_command(
    "status",
    "status:status",
    "tell how far a running or dead job got, and the time left",
    flag("folder", "DIR", "a run folder or an index"),
    _json("the status as JSON"),
)
_command(
    "diff",
    "review:diff",
    "list the verdicts that flipped between two runs",
    flag("before", "RUN", "the earlier run folder"),
    flag("after", "RUN", "the later run folder"),
    _json("a JSON object for each flip"),
)
_command(
    "report",
    "jobs:report",
    "write a run's HTML report again",
    flag("folder", "DIR", "a finished run"),
    flag("--where", "SQL", "show those that meet a condition, like \"verdict = 'REFUTES'\""),
    flag("--id", "ID", "show these claims", dest="ids", action="extend", nargs="+", default=[]),
    flag("--out", "FILE", "default: report.html in the run"),
    number(
        "--stances", 0, "work out at most N sentences' stances (default: all; 0 loads no model)"
    ),
)
_command(
    "parse",
    "jobs:parse",
    "find the semantic roles of sentences",
    flag("sentences", "SENTENCES", "text, a sentence a line, or JSONL with `sentence`"),
    flag("--out", "FILE", "JSONL: words, verbs", required=True),
    setting("--engine", "ENGINE", "srl.engine", "dependency, bert or allennlp"),
    setting("--tagger", "TAGGER", "srl.model", "a trained folder, an archive or its URL"),
    MODELS,
)

_OUT = flag("--out", "DIR", "a run folder for --models", required=True)
_ON_GOLD = [
    flag("--train", "CLAIMS", "with gold evidence", required=True),
    flag("--index", "DIR", "built by `dream index`", required=True),
    _OUT,
    *JOB,
]
_ON_LABELS = [
    flag("--train", "CLAIMS", "labelled; gold evidence is optional", required=True),
    *indexes(),
    _OUT,
    REUSE,
    setting("--backbone", "MODEL", "verifier.model", "the encoder to start from"),
    *CLAIMS,
    *JOB,
]
_command(
    "train selector",
    "train:selector",
    "train the sentence selector",
    *_ON_GOLD,
    repeated("--backbone", "MODEL", "the model to start from, each in a folder below --out"),
    flag("--dev", "CLAIMS", "print the precision, recall and F1 of the evidence for these"),
)
_command(
    "train verifier",
    "train:verifier",
    "teach the verifier from labels, or from the run of a stronger judge, and calibrate it",
    *_ON_LABELS,
)
_command(
    "train srl",
    "train:srl",
    "train the semantic-role tagger",
    flag("--train", "FILE", "JSONL: words, verbs[{tags}] in BIO", required=True),
    _OUT,
    flag("--archive", "FILE", "also write an AllenNLP .tar.gz"),
    setting("--encoder", "MODEL", "srl.encoder", "the BERT to start from"),
    ADDRESS,
)
_command("train nsmn", "train:nsmn", "train the ranker of pages that share a name", *_ON_GOLD)
for name, description in PAIR_MODELS.items():
    _command(
        f"train {name}",
        "train:on_pairs",
        f"baseline: {'score' if name == 'nli' else 'train'} {description}",
        flag(
            "--train",
            "PAIRS",
            "labelled claims with evidence text; a tenth scores it",
            required=True,
        ),
        _OUT,
        setting(
            "--split",
            None,
            "baselines.split",
            "disjoint puts no claim on two sides",
            choices=["random", "disjoint"],
        ),
        setting("--labels", "LABELS", "baselines.labels", "what 0, 1, 2 mean: NEI,SUPPORTS"),
        setting("--backbone", "MODEL", "baselines.nli_model", "its name")
        if name == "nli"
        else setting("--vectors", "FILE", "baselines.vectors", "word2vec's"),
        *map(column, ("claim", "evidence", "label")),
        *JOB,
    )
for name, description in HEADS.items():
    dev = flag("--dev", "CLAIMS", "check these into the same folder")
    _command(f"train {name}", "train:head", f"baseline: train {description}", *_ON_LABELS, dev)

_command(
    "calibrate",
    "calibrate:calibrate",
    "fit the verifier's confidence to a few hundred labelled claims",
    flag("claims", "CLAIMS", "labelled claims like those to be checked"),
    *indexes(),
    _OUT,
    REUSE,
    flag("--name", None, "what summaries call these claims (default: their file)"),
    share("--recall", "catch this share of the unsupported claims, as 0.9 or 90%%"),
    share("--false-alarms", "fail at most this share of the supported claims"),
    SPLIT,
    *CLAIMS,
    *JOB,
    JUDGE,
)
_command(
    "ablate",
    "compare:ablate",
    "run the paper's Table 2, or a grid of settings, and compare the variants",
    flag("--dev", "CLAIMS", "labelled claims to score", required=True),
    flag("--train", "CLAIMS", "train each variant on these first"),
    *indexes(),
    flag("--out", "DIR", "holds a run for each variant", required=True),
    repeated("--grid", "KEY=A,B", "a setting's values, in place of Table 2's variants"),
    number("--seeds", 1, "average over N seeds of the graph step", default=1),
    *CLAIMS,
    *JOB,
    JUDGE,
)
_command(
    "compare",
    "compare:compare",
    "say whether runs are better or worse than the first, and show how the failing share moves",
    flag("runs", "RUN", "a finished run folder, or runs:/ID", nargs="+"),
    repeated("--by", "COLUMN", "break the figures down by this column, or by a date's day"),
    flag("--metric", "NAME", "the one that decides, such as label_accuracy or recall"),
    switch("--fail-if-worse", "exit with 1 if a run is worse, and 2 if it cannot be compared"),
    number("--show", 0, "list N fixed and N broken claims", default=5),
    _json("JSON, with metrics from 0 to 1"),
)
_command(
    "ui",
    "ui:ui",
    "open MLflow's web interface",
    flag("--port", None, "on 127.0.0.1 (default: 5000)", type=int, default=5000),
)
_command(
    "track", "ui:track", "copy a finished run to MLflow", flag("folder", "DIR", "a run folder")
)
_command(
    "fetch",
    "machine:fetch",
    "download a public data set",
    flag("name", None, "FEVER's pages and claims", choices=["fever"]),
    flag("--out", "DIR", "default: ~/.local/share/dream/fever"),
    flag("--url", None, "a mirror to download from"),
)
_command(
    "setup",
    "machine:setup",
    "fetch Java and the models that the settings name",
    switch("--training", "also what `dream train srl` starts from"),
    switch("--allennlp", "also the environment for srl.engine=allennlp"),
    MODELS,
    JUDGE,
)
_command(
    "doctor",
    "machine:doctor",
    "examine Java, models, GPUs, storage and the cluster",
    flag("--index", "DIR", "also check this index, from every node"),
    flag("--out", "DIR", "also check that results can go here"),
    *JOB,
    JUDGE,
)
