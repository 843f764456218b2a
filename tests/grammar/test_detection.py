"""Detection by kind of fault. Each [form] is a modal; nothing else in the sentence is."""

import re

import pytest

import mscspark

CENTRAL = {
    "contraction": [
        "It [wo]n't start and we [can]'t push.",
        "That[’ll] do.",
        "I [sha]n’t ask.",
        "I [can]not say.",
    ],
    "other apostrophes": ["They[`ll] phone.", "He [wo]n´t eat.", "You[ʼd] enjoy it.", "I [can]‘t sleep."],
    "no apostrophe": [
        "they [wo]nt answer my emails",
        "sorry we [can]t come tonight",
        "you [should]nt have, it [must]ve cost a lot",
        "ok i[ll] be there, you[ll] see",
    ],
    "stacked": ["We [would]n't've known.", "He['d]'ve told us."],
    "pre-tokenised": ["They [wo] n't go and I [ca] n't stay .", "I ['ll] wait .", "We [can] 't tell ."],
    "tag question and ellipsis": ["You [can] swim, [can]'t you?", "Help if you [can].", "Yes, I [will]."],
    "broken across lines": [
        "The council [sho-\nuld] decide.",
        "An Ameri-\ncan lit the can-\ndle in dis-\nmay.",
    ],
    "archaic": [
        "Thou [shalt] not steal.",
        "[Wouldst] thou go? Thou [canst] not.",
        "He [wou'd] not come, and they [muſt] wait.",
        "[Wilt] thou be gone? The roses wilt.",
    ],
    "capitals": [
        "THE LICENSOR [SHALL] NOT BE LIABLE.",
        "Servers [MAY] cache it.",
        "Storm [May] Close Schools",
    ],
    "month or name": ["It opened on 5 May 1998.", "Theresa May spoke.", "I met Will at the station."],
    "noun": [
        "He opened a can of beans.",
        "They came of their own free will.",
        "The might of the empire faded.",
        "A warm coat is a must.",
        "She left it to him in her will.",
    ],
    "'d for had or did": ["They'd already eaten.", "How'd you find me?", "You'd better hurry."],
    "compound": ["It is a must-have gadget.", "The would-be king fled."],
    "address or identifier": ["See https://a.example/you/can/go now.", "Call can_read or user_may first."],
    "slash": ["Nobody [can]/[should] do that."],
}

SEMI = [
    "We [have] to leave, but she doesn't [need] to.",
    "You've [got] to see it. I [gotta] go.",
    "It's [going] to rain, and I'm [gonna] stay in.",
    "They were [unable] to pay, so you'd [better] ask.",
    "It is [supposed] to work, and you [need] not worry.",
    "We are going to Rome.",
    "I'm going to the shop, and he is going to school.",
    "She had to her credit two books.",
    "They got to the station late.",
    "There is no need to shout.",
]


def check(marked, **options):
    text = re.sub(r"[][]", "", marked)
    matches = enumerate(re.finditer(r"\[([^]]*)]", marked))
    expected = [(match.start() - 2 * number, match[1]) for number, match in matches]
    rows = mscspark.label([text], **options).to_pylist()
    assert [(row["start"], row["form"]) for row in rows] == expected


@pytest.mark.parametrize(("kind", "marked"), [(kind, text) for kind in CENTRAL for text in CENTRAL[kind]])
def test_central_modals(kind, marked):
    check(marked)


@pytest.mark.parametrize("marked", SEMI)
def test_semi_modals_are_found_only_when_asked_for(marked):
    check(marked, semi_modals=True)
    check(re.sub(r"[][]", "", marked))


def test_will_between_ambiguous_words_of_a_headline():
    check("Fed [Will] Cut Rates")
