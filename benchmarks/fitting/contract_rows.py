"""Makes rows of `contract-clauses` that cannot be answered by heart.

The set has eleven statements, most with one usual label, and its NOT ENOUGH INFO rows have random
clauses. Here a statement is also reworded or turned round, and meets its contract's nearest
clauses. The wordings are model-written.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from benchmarks.accuracy.grounded_sets import Row
from dream.config.verifier import VerifierSettings
from dream.text.cover import terms, word_count

_PASSAGE_WORDS = VerifierSettings().passage_words
_TURNED = {"SUPPORTS": "REFUTES", "REFUTES": "SUPPORTS"}
# By words that only one statement has: what says the same, and what says the opposite.
_WORDINGS = {
    "reverse engineer": (
        ["Taking samples apart to learn how they work is forbidden."],
        ["Receiving Party may reverse engineer objects which embody Confidential Information."],
    ),
    "grant": (
        ["The recipient gets no licence or other rights in the information."],
        ["Agreement gives Receiving Party rights to Confidential Information."],
    ),
    "negotiated": (
        ["The existence of the agreement or the talks must be kept secret."],
        ["Receiving Party may tell anyone that Agreement was agreed or negotiated."],
    ),
    "technical": (
        ["Nothing but technical information counts as confidential."],
        [
            "Confidential Information may include information that is not technical.",
            "More than technical information is protected.",
        ],
    ),
    "independently": (
        ["The recipient is free to work out similar information on its own."],
        ["Receiving Party shall not independently develop similar information."],
    ),
    "verbally": (
        ["What is disclosed orally can be confidential."],
        ["Confidential Information shall only include written information."],
    ),
    "third-parties": (
        ["The recipient can pass some of the information to outsiders such as its advisers."],
        [
            "Receiving Party shall not share Confidential Information with any third-party, "
            "not even with consultants, agents or advisors."
        ],
    ),
    "create a copy": (
        ["Copying the information is allowed in some cases."],
        ["Receiving Party shall never create a copy of any Confidential Information."],
    ),
    "notify": (
        ["If the law compels a disclosure, the recipient must tell the discloser."],
        [
            "Receiving Party need not notify Disclosing Party when the law requires it to "
            "disclose Confidential Information."
        ],
    ),
    "employees": (
        ["Some of the recipient's staff may be given the information."],
        ["Receiving Party shall not share any Confidential Information with any of its employees."],
    ),
    "purposes stated": (
        ["The information may be used only for the agreed purpose."],
        ["Receiving Party may use Confidential Information for any purpose."],
    ),
}


def contract_rows(rows: Sequence[Row], each: int, seed: int) -> Iterator[Row]:
    """Up to `each` rows of every statement and label that the set has."""
    chance, clauses, kinds = random.Random(seed), defaultdict(dict), defaultdict(list)
    for row in rows:
        clauses[row["group"]] |= dict.fromkeys(filter(str.strip, row["document"].splitlines()))
        kinds[row["claim"], row["label"]].append(row)
    for (statement, label), own in kinds.items():
        [(same, opposite)] = [own for key, own in _WORDINGS.items() if key in statement]
        for row in chance.sample(own, min(each, len(own))):
            claim = chance.choice(
                chance.choice([[statement], [statement], same, opposite, opposite])
            )
            gold = row["document"].splitlines() * (label in _TURNED)
            yield row | {
                "claim": claim,
                "label": _TURNED.get(label, label) if claim in opposite else label,
                "document": _among_rivals(claim, gold, list(clauses[row["group"]]), chance),
            }


def _among_rivals(claim: str, gold: list[str], clauses: list[str], chance: random.Random) -> str:
    blocks, room = ["\n".join(gold)] * bool(gold), _PASSAGE_WORDS - word_count(" ".join(gold))
    for clause in sorted(clauses, key=lambda clause: -len(terms(clause) & terms(claim))):
        if clause not in gold and (not blocks or word_count(clause) / 2 <= room):
            blocks.append(clause)
            room -= word_count(clause)
    chance.shuffle(blocks)
    return "\n".join(blocks)
