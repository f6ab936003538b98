import gzip

import pytest

from tests.sources.samples import answerers, load_files, words


def mail(number, name, subject, body="Text", to=None, sender=None, headers=""):
    """`to` is the number of the mail that it replies to."""
    return (
        f"From {name}@example.org Sat Jan 13 08:00:00 2024\n"
        f"From: {sender or f'{name} <{name}@example.org>'}\n"
        f"Date: Sat, 13 Jan 2024 08:{number:02}:00 +0000\n"
        f"Subject: {subject}\nMessage-ID: <m{number}@x>\n"
        + (f"In-Reply-To: <m{to}@x>\n" if to else "")
        + f"{headers}\n{body}\n\n"
    )


def read(*mails):
    return load_files({"list.mbox": "".join(mails)})


THREAD = [
    mail(1, "Ann", "[pots] Wood?", "Hello.\n\nFrom what I read, oak."),
    mail(2, "Bob", "Re: [pots] Wood?", to=1),
    mail(3, "Ann", "[pots] Re: Wood?", to=2),
]
FORMS = {
    "Pipermail": {"2024-January.txt.gz": gzip.compress("".join(THREAD).encode()), "a.txt": "Hi"},
    "Apple Mail": {"pots.mbox/mbox": "".join(THREAD).replace("\n", "\r")},
    "newest first": {"a.mbox": "".join(THREAD[::-1]).replace("\n", "\r\n")},
    "a file each": {f"{n}.eml": text.partition("\n")[2] for n, text in enumerate(THREAD)},
    "Maildir": {f"cur/170000000{n}.M1.host:2,S": text for n, text in enumerate(THREAD)},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_mailbox_gives_the_same_thread(form):
    community, _ = load_files(FORMS[form])
    assert answerers(community) == {"Wood?": ["Bob"]}
    assert words(community.questions["body"]) == ["Hello. From what I read, oak."]
    assert community.questions["category"].to_list() == ["pots"]
    assert community.comments["author_id"].to_list() == ["ann@example.org"]


def test_threads_whose_headers_are_missing_or_misleading():
    community, summary = read(
        mail(1, "Ann", "Wood?"),
        mail(2, "Bob", "AW: Wood?"),
        mail(3, "Cy", "Glue?", to=1),  # a new question, written as a reply
        mail(4, "Di", "Re: Glue?", to=3),
        mail(5, "Ed", "Wood?"),  # another question with the same subject
        mail(6, "Di", "Re: Last year's question", to=99),
        mail(7, "Bob", "Re: A loop", to=8),
        mail(8, "Di", "Re: A loop", to=7),
    )
    assert answerers(community, "id") == {"m1@x": ["Bob"], "m3@x": ["Di"], "m5@x": []}
    assert summary.skipped == {"answer without its question": 3}


@pytest.mark.parametrize(
    "body",
    [
        "On Sat, Jan 13, 2024 at 8:01 AM Ann <\nann@example.org> wrote:\n\n> Which?\n>\nUse oak.",
        "Use oak.\n\nAm 13.01.24 um 08:01 schrieb Ann:\n> Which?",
        "Use oak.\n\n-----Original Message-----\nFrom: Ann\n\nWhich?",
        "Use oak.\n\nFrom: Ann <ann@example.org>\nSent: Saturday\nSubject: Wood?\n\nWhich?",
        "Use oak.\n\n    On Saturday, 13 January 2024, Ann wrote:  \n \n Which?",
        "> Which?\nUse oak.\n\n-- \nBob Roy, carpenter",
        "Use oak.\n\t[[alternative HTML version deleted]]\n\n" + "_" * 47 + "\nPots mailing list",
        '<p>Use oak.</p><div class="gmail_quote">Ann wrote:<blockquote>Which?</blockquote></div>',
    ],
)
def test_quotes_and_signatures_are_left_out(body):
    community, _ = read(mail(1, "Ann", "Wood?", "> sand(oak)"), mail(2, "Bob", "Wood?", body, to=1))
    assert words(community.answers["body"]) == ["Use oak."]
    assert words(community.questions["body"]) == ["> sand(oak)"]  # a prompt, as nothing came before


@pytest.mark.parametrize(
    ("sender", "person"),
    [
        ("Bob at Example.org (Bob Roy)", ("bob@example.org", "Bob Roy")),
        ("=?iso-8859-1?Q?Roy=2C_Zo=EB?= <zoe@example.org>", ("zoe@example.org", "Roy, Zoë")),
        ("Zoë <zoe@example.org>", ("zoe@example.org", "Zoë")),
        ('"bob@example.org" <bob@example.org>', ("bob@example.org", None)),
        ("bob at example.org (bob at example.org)", ("bob@example.org", None)),
        ("Bob via pots <pots@example.org>\nReply-To: bob@example.org", ("bob@example.org", "Bob")),
        ("Bob via pots <pots@example.org>", ("Bob", "Bob")),
    ],
)
def test_ways_to_write_the_sender(sender, person):
    assert read(mail(1, "Bob", "Wood?", sender=sender))[0].people.row(0)[:2] == person


def test_a_mail_in_parts_gives_its_plain_text():
    parts = (
        "--b\nContent-Type: text/plain; charset=cp1252\nContent-Transfer-Encoding: base64\n\n"
        "Q2Fm6Q==\n--b\nContent-Disposition: attachment\n\nA log\n--b--"
    )
    headers = "Content-Type: multipart/mixed; boundary=b\n"
    assert read(mail(1, "Ann", "Wood?", parts, headers=headers))[0].questions["body"][0] == "Café"


def test_mail_that_is_private_or_automatic_stays_out():
    listed = "List-Id: Pots <pots.example.org>\n"
    community, _ = read(
        mail(1, "Ann", "Wood?", headers=listed),
        mail(2, "Bob", "Re: Wood?", to=1, headers=listed),
        mail(3, "Cy", "Re: Wood?", to=1, headers=listed + "Auto-Submitted: auto-replied\n"),
        mail(4, "Di", "Re: Wood?", to=1),  # to Ann alone
        mail(5, "Ed", "Secret", headers=listed + "Sensitivity: Private\n"),
    )
    assert answerers(community) == {"Wood?": ["Bob"]}
