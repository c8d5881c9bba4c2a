"""Logs as chatbots and evaluation tools export them."""

import csv
import io
import json

import pytest

from dream.cli.main import main
from dream.errors import InputError
from tests.formats.claim_files import json_lines
from tests.formats.test_cells import read as in_memory
from tests.formats.test_claims import read

ASKED, FOUND, ANSWER = "Is the ferry running?", "The ferry is cancelled.", "No, it is cancelled."
CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": "c"}]}
OPENAI = [
    {"role": "user", "content": ASKED},
    {"role": "assistant", "content": "It runs daily."},
    CALL,
    {"role": "tool", "tool_call_id": "c", "content": FOUND},
    {"role": "assistant", "content": ANSWER},
    {"role": "user", "content": "So it sank."},
]
CONVERSATIONS = {
    "openai": OPENAI,
    "request": {"model": "m", "messages": OPENAI},
    "as json": json.dumps(OPENAI),
    "responses": [
        {"role": "user", "content": [{"type": "input_text", "text": ASKED}]},
        {"type": "function_call", "call_id": "c", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": FOUND},
        {"role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]},
    ],
    "anthropic": [
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": [{"type": "tool_use", "input": {"q": "ferry"}}]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "content": [{"type": "text", "text": FOUND}]}],
        },
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": ANSWER}],
        },
    ],
    "google": [
        {"role": "user", "parts": [{"text": ASKED}]},
        {"role": "user", "parts": [{"functionResponse": {"response": {"content": FOUND}}}]},
        {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": ANSWER}]},
    ],
    "sharegpt": [
        {"from": who, "value": text}
        for who, text in [("human", ASKED), ("observation", FOUND), ("gpt", ANSWER)]
    ],
    "langchain": [
        {"type": who, "data": {"content": text}}
        for who, text in [("human", ASKED), ("tool", FOUND), ("ai", ANSWER)]
    ],
    "printed": f"[HumanMessage(content={ASKED!r}), ToolMessage(content={FOUND!r}), "
    f"AIMessage(content={ANSWER!r})]",
}


def table(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_a_conversation_gives_its_answer_question_and_evidence(name):
    [whole] = in_memory({"messages": CONVERSATIONS[name]}, evidence_column="messages")
    [beside] = in_memory({"claim": ANSWER, "log": CONVERSATIONS[name]}, evidence_column="log")
    for claim in (whole, beside):
        assert (claim.text, claim.question, claim.given_evidence) == (ANSWER, ASKED, FOUND)


def test_what_the_user_states_is_evidence_and_a_call_is_no_answer():
    turns = [("system", "Fares are $4."), ("user", "I am 12. Is it free?"), ("ai", "No.")]
    told, called = in_memory(
        {"messages": turns}, {"messages": OPENAI[:3]}, evidence_column="messages"
    )
    assert [p[:2] for p in told.passages] == [("system", "Fares are $4."), ("user", "I am 12.")]
    assert "no answer" in called.reason
    [staff] = in_memory(
        {"claim": "A.", "e": [{"name": "Al", "role": "agent"}]}, evidence_column="e"
    )
    assert "Al" in staff.given_evidence


@pytest.mark.parametrize("name", ["log.jsonl", "log.json"])
def test_a_file_of_conversations_needs_no_flags(save, capsys, name):
    row = {"messages": OPENAI}
    assert (
        main(
            [
                "read",
                save(name, json.dumps({"data": [row]} if name == "log.json" else row)),
                "--claims",
                "--json",
            ]
        )
        == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert (found["claim"], found["evidence"]) == (ANSWER, [FOUND])


@pytest.mark.parametrize(
    "cell",
    [
        [ANSWER],
        repr([ANSWER]),
        OPENAI[4],
        [{"type": "text", "text": ANSWER}],
        {"choices": [{"message": OPENAI[4]}, {"message": OPENAI[1]}]},
    ],
)
def test_an_answer_is_taken_out_of_its_wrapping(cell):
    assert in_memory({"claim": cell})[0].text == ANSWER


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t.csv"])
def test_a_column_may_be_a_path(save, name):
    output = {"choices": [{"answer": ANSWER}], "docs": [{"gist": FOUND}, {"gist": "Fog."}]}
    content = {
        "t.jsonl": json_lines([{"out": output}, {"out": {}}]),
        "t.json": json.dumps({"data": [{"out": output}, {"out": {}}]}),
        "t.csv": table(["out"], [json.dumps(output)], ["{}"]),
    }
    path = save(name, content[name])
    claim, reject = read(
        path, claim_column="out.choices.-1.answer", evidence_column="out.docs.gist"
    )
    assert (claim.text, claim.given_evidence) == (ANSWER, f"{FOUND}\nFog.")
    assert "no claim" in reject.reason
    with pytest.raises(InputError, match=r"out\.reply"):
        read(path, claim_column="out.reply")


def test_every_evidence_column_counts(save, capsys):
    row = {"claim": "A.", "user_input": "Why?", "docs": [FOUND, "Fog."], "fare": 4}
    flags = ["--claims", "--json", "--evidence-column=docs", "--evidence-column=fare"]
    assert main(["read", save("t.jsonl", json.dumps(row)), *flags]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["evidence"], found["question"]) == ([FOUND, "Fog.", "4"], "Why?")
    [claim] = in_memory(row, evidence_column=["docs", "fare"])
    assert claim.passages[-1] == ("3", "4", "fare")


def test_strings_of_json_are_decoded_and_a_quotation_is_not(save):
    rows = [map(json.dumps, row) for row in [("It is hot.", "Tea is hot."), ("It is €2.", "A\nB")]]
    claims = read(save("t.csv", table(["claim", "e"], *rows)), evidence_column="e")
    assert [(c.text, c.given_evidence) for c in claims] == [
        ("It is hot.", "Tea is hot."),
        ("It is €2.", "A\nB"),
    ]
    assert in_memory('"We shall win."')[0].text == '"We shall win."'


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Dogs are allowed|Cats are not.|||Birds pay", 3),
        ("|Room type|Price a night|\n|Twin room|80 euros|", 1),
        ("Run `ps aux|grep ray` first", 1),
        ("Answer yes|no|maybe here", 1),
        ("Home page | Our prices", 1),
    ],
)
def test_bare_bars_part_passages(text, count):
    assert len(in_memory({"claim": "A.", "e": text}, evidence_column="e")[0].passages) == count


def test_a_passage_brings_its_author_and_date():
    about = {"authors": [{"name": "Al"}, "Bo"], "published_at": "2020-01-02", "authority": 0.7}
    [claim] = in_memory({"claim": "A.", "e": [{"text": FOUND, "meta": about}]}, evidence_column="e")
    assert claim.given_evidence == f"{FOUND}\n\nauthors: Al, Bo; published at: 2020-01-02."


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("is_hallucination", [True, "no", "faithful"], "USS"),
        ("hasErrors", [1, 0.0], "US"),
        ("unsupported", ["TRUE", "FALSE"], "US"),
        ("not_hallucinated", [True, False], "SU"),
        ("is_supported", ["1", "0"], "SU"),
        ("faithfulness", [1, 5], "--"),
        ("hallucination_score", [1, 0], "--"),
        ("passed_hallucination_filter", [True, False], "--"),
        ("flagged", [True, "hallucinated"], "-U"),
        ("label", [True, "No", "factual", 1, -1], "SRS--"),
        ("ground_truth", ["No", "At nine."], "--"),
        ("ground_truth", ["Yes", "No"], "--"),
        ("ground_truth", [True, "refuted"], "SR"),
    ],
)
def test_a_label_is_read_only_where_it_is_certain(caplog, column, cells, expected):
    named = {} if column in ("label", "ground_truth") else {"label_column": column}
    claims = in_memory(*({"claim": "A.", column: cell} for cell in cells), **named)
    assert "".join((claim.label or "-")[0] for claim in claims) == expected
    assert ("--label-map" in caplog.text) == ("-" in expected)


def test_a_named_column_with_no_label_stops_until_it_is_mapped(save):
    path = save("t.csv", "claim,thumb\nA.,1\nB.,-1\nC.,")
    with pytest.raises(InputError, match=r"'1', '-1'.*--label-map"):
        read(path, label_column="thumb")
    claims = read(path, label_column="thumb", label_map="1=supported, -1=refuted")
    assert [claim.label for claim in claims] == ["SUPPORTS", "REFUTES", None]
