import pytest

from dream.screening.stages import screen


def read(claim, question=None, part=None, context=None):
    return screen(claim, context, question, part, is_bare=False)


@pytest.mark.parametrize(
    "worded",
    [
        "Plan B costs $49 [2].",
        "Plan B costs $49.[1][2]",
        "Plan B costs $49【4:0†source】.",
        "Plan B costs $49 (Source: prices.pdf).",
        "Plan B costs $49 (Passage 2, step 1).",
        "According to passage 2, plan B costs **$49**.",
        "Based on the information provided, it appears that plan B costs $49.",
        "Document 2 states that plan B costs $49.",
        "Plan B costs $49, according to the documentation.",
        "- [Plan B](https://example.org/b) costs `$49`.",
        "Sure! Plan B costs $49. Let me know if you need anything else 😊",
        "I couldn't find plan C, but plan B costs $49.",
        "Here's what I found: plan B costs $49.",
        "Let me clarify: plan B costs $49.",
    ],
)
def test_a_chatbots_wording_is_left_out(worded):
    assert read(worded) == ("Plan B costs $49.", [], None, ())


@pytest.mark.parametrize(
    "claim",
    [
        "Hi there! Thanks for reaching out.",
        "Great question!",
        "Here are the 3 options:",
        "To change your plan, follow these steps:",
        "I'm sorry, I don't have enough information to answer that.",
        "The provided documents do not contain this information.",
        "Thanks for your patience, and have a great day!",
        "I'm sorry to hear that you had a bad visit.",
        "Remember to adapt these steps to your situation.",
        "For the most accurate information, check the official website.",
        "No idea, sorry.",
        "## What to know before you go",
        "<think>It may cost $5.</think>",
        "Would you like to know more about plan B?",
        "Hope that clears things up",
        "Please contact support for more details.",
        "[1]",
        "Don't forget to consult a doctor.",
        "If you want to cancel, follow these steps:",
        "## Monthly plans",
        "Sources:\n- Lee, A. (2020). The effects of sleep on memory.\n- Elm Help Centre, Refunds.",
        "Source: the firm's annual report.",
    ],
)
def test_what_asserts_nothing_is_marked(claim):
    assert read(claim) == ("", ["no_claim"], None, ())


@pytest.mark.parametrize(
    "claim",
    [
        "The agreement does not mention a penalty.",
        "The model is based on the data.",
        "Thanks to the merger, sales doubled.",
        "I hope you enjoy your 20% discount.",
        "We don't offer refunds.",
        "Help is free.",
        "The passage of the bill did not provide relief.",
        "The room has 20 m² of floor.",
        "Does the contract allow subletting?",
        "I'd be happy to refund your monthly plan in full.",
        "Remember to bring your own towel.",
        "You can contact support at any time.",
        "I have checked your details.",
        "If you cancel early, you get a refund.",
        "Don't worry about the fee.",
        "About an hour.",
        "Don't consult a doctor.",
        "Reference 123 is your code.",
        "Call close() first.",
        "Rated ★★★★☆",
        "It ends its thoughts with </think> and stops.",
        "Passwords are not included in the results.",
        "It is safe to use.",
        "You are welcome to smoke.",
        "You need about two weeks.",
        "One liked it, but overall, the others did not.",
    ],
)
def test_a_claim_that_only_looks_like_chat_stays_whole(claim):
    assert read(claim)[0] == claim


@pytest.mark.parametrize(
    ("question", "answer", "statement"),
    [
        ("What is the price of plan B?", "$99", "The price of plan B is $99."),
        ("How much does the Pro plan cost?", "**$99** [1]", "The Pro plan does cost $99."),
        ("How much does plan B cost?", "It costs $99.", "Plan B costs $99."),
        ("What's the price of plan B?", "The price is $99.", "For plan B, the price is $99."),
        ("Who wrote Hamlet?", "William Shakespeare", "William Shakespeare wrote Hamlet."),
        ("When was the company founded?", "1999", "The company was founded in 1999."),
        ("How many days do employees get?", "25", "Employees do get 25 days."),
        ("price of plan B", "$99", "Price of plan B: $99."),
        ("Does plan B include support?", "Yes.", "Plan B does include support."),
        ("Does Plan A offer SSO?", "No.", "Plan A does not offer SSO."),
        ("Is plan B refundable?", "No, it isn't.", "Plan B is not refundable."),
        ("Is plan B refundable?", "I'm afraid not.", "Plan B is not refundable."),
        ("Can I smoke?", "Sure, you can.", "You can smoke."),
        ("Is parking free?", "Absolutely! Hope this helps.", "Parking is free."),
        ("Can I cancel?", "Of course, feel free.", "You can cancel."),
        ("Is parking free?", "Of course it is.", "Parking is free."),
        ("Is parking free?", "Sure! Hope this helps.", "Parking is free."),
        ("Is parking free?", "Sure! I can't tell, sorry.", ""),
        ("Is parking free?", "## Pets welcome", "Pets welcome"),
        ("Is parking free?", "Sure! Parking costs $4.", "Parking costs $4."),
        ("Can you give me the fee?", "Of course! Parking costs $4.", "Parking costs $4."),
        ("Is parking free?", "**No**\n\nHope this helps.", "Parking is not free."),
        ("Is parking free?", "The answer is no.", "Parking is not free."),
        ("Do you deliver?", "We do.", "We do deliver."),
        ("Are pets allowed?", "Yes, up to two.", "Pets are allowed, and up to two."),
        ("Who signed it?", "Ann Lee signed the lease.", "Ann Lee signed the lease."),
        ("What is the price of plan B?", "I don't know.", ""),
        ("So Pro is $10, correct?", "That's right.", "Pro is $10."),
        ("If I move, who pays the fee?", "The owner", "If I move, who pays the fee? The owner."),
        ("I lost my email.", "Booking: K81QZ", "Booking: K81QZ"),
    ],
)
def test_a_question_completes_a_short_answer(question, answer, statement):
    assert read(answer, question)[0] == statement


@pytest.mark.parametrize(
    ("answer", "statement"),
    [
        (
            "I can't help with that, because plans are never refundable.",
            "Plans are never refundable.",
        ),
        ("I'm sorry to tell you that the pool has closed.", "The pool has closed."),
        ("Sure. Did you know that Pro costs $5?", "Pro costs $5."),
        ("## A pass costs nothing\n\nHope this helps!", "A pass costs nothing"),
        ("Since it never closes, remember:\n- ✅ Lockers", "Since it never closes. Lockers"),
        (
            "The gym offers:\n- ❌ Towels\n- [x] Soap",
            "The gym offers: no Towels The gym offers: Soap",
        ),
        ("| Gym | Towels |\n|-|-|\n| Elm | ❌ |", "Gym: Elm; Towels: no."),
        ("## Sources\n- a.pdf\n- Price list\n\n## Fees\nIt is free.", "It is free."),
        (
            '{"answer": "It is free.", "max_guests": 2, "confidence": 0.9}',
            "It is free. max guests: 2",
        ),
        ("I can't help with that because the pool has closed.", "The pool has closed."),
        ("I can't answer that as the pool closed in 2019.", "The pool closed in 2019."),
        ("It is free. <think>Or $5?</think> It is big.", "It is free. It is big."),
        ("<think>Hm.</think>It is free.<think>Hm.</think>", "It is free."),
        ("It may be $5.\n</think>\nIt is free.", "It is free."),
        ("Source: a.pdf. The pool is free.", "The pool is free."),
        ("Sources: a.pdf\n\n- The pool is free.", "The pool is free."),
        ("```markdown\n## Fees\nIt is **free**\n```", "It is free"),
        ("```\nHello! The pool is free.\n```", "The pool is free."),
        ('{"model": "Corolla", "source_country": "Peru"}', "model: Corolla source country: Peru"),
        ('{"model": "m-1", "answer": "It is free.", "sources": ["a"]}', "It is free."),
        ("Is the sauna heated? No.", "The sauna is not heated."),
        ("Reference: ZX-99812", "ZX-99812"),
        ("## No refunds", "No refunds"),
        ("## Free shipping", "Free shipping"),
        ("## Founded in 1999", "Founded in 1999"),
        ("## If you cancel, Elm keeps the fee", "If you cancel, Elm keeps the fee"),
        ("Towels: ❌ (bring your own)", "Towels: no (bring your own)"),
        ("Towels ❌ Soap ✅", "Towels: no; Soap: yes"),
        ("Parking ✗, sauna ✓", "Parking: no, sauna: yes"),
        ("❌ No pets ❌ Smoking", "No pets no Smoking"),
        ("❌❌ Smoking", "Not Smoking"),
        ("✅ Soap ❌ Towels", "Soap no Towels"),
        ("Towels: ❌ Not included", "Towels: Not included"),
        ("For details, see [this](https://a.example/b).", "https://a.example/b"),
    ],
)
def test_nothing_that_stands_beside_a_claim_hides_it(answer, statement):
    assert read(answer).statement == statement


@pytest.mark.parametrize(
    ("denial", "topic"),
    [
        ("Sadly, the provided documents do not mention the 2024 fee.", "the 2024 fee"),
        ("There is no information about parking in the passages.", "parking"),
        ("There's no mention of parking.", "parking"),
        ("The price isn't specified in the provided context.", "The price"),
    ],
)
def test_what_the_sources_are_said_to_leave_out_is_looked_for(denial, topic):
    assert read(denial) == (denial, [], f"The text mentions {topic}.", ())


@pytest.mark.parametrize("asked", ["whether {}", "if {}", "whether or not {}"])
def test_a_question_that_is_said_to_be_open_is_asked(asked):
    denial = f"The context doesn't say {asked.format('towels are provided')}."
    assert read(denial) == (denial, [], "Towels are provided.", ())


def test_an_item_or_a_row_is_read_with_what_stands_above_it():
    assert read("$49 a month", None, "item", "### Plan B")[0] == "Plan B: $49 a month"
    assert read("Email", None, "item", "Here are the options:")[0] == "Email"
    assert read("| B | $49 |", None, "table row", "| Plan | Price |")[0] == "Plan: B; Price: $49."


def test_a_lone_yes_or_no_answers_what_was_asked_last():
    assert read("No.", "Is it free?", "sentence", "Is the sauna heated?")[0] == (
        "The sauna is not heated."
    )
    assert read("Absolutely!", "Is parking free?", "sentence")[0] == "Parking is free."
    assert read("**No**", "Is parking free?", "heading")[0] == "Parking is not free."


def test_fevers_own_claims_are_left_alone():
    assert screen("Here Is the News is a song [2].") == (
        "Here Is the News is a song [2].",
        [],
        None,
        (),
    )


@pytest.mark.parametrize(
    ("question", "answer", "statement"),
    [
        ("Was kostet der Tarif?", "49 Euro.", "Was kostet der Tarif? 49 Euro."),
        ("¿Puedo llevar a mi perro?", "No.", "¿Puedo llevar a mi perro? No."),
        ("Was kostet der Tarif?", "Der Tarif kostet 49 Euro.", "Der Tarif kostet 49 Euro."),
    ],
)
def test_another_language_is_not_reworded(question, answer, statement):
    assert read(answer, question).statement == statement


@pytest.mark.parametrize(
    ("sequel", "statement"),
    [("Hope this helps.", "Parking is free."), ("Here are the fees:", ""), ("It costs $4.", "")],
)
def test_sure_says_yes_where_only_courtesies_follow(sequel, statement):
    assert screen("Sure!", None, "Is parking free?", "sentence", sequel).statement == statement
