import pytest

from harness.articles import URL, linked_data, prose, read_article

FIRST, SECOND = (f"<p>{prose(number, words=120)}</p>" for number in (1, 2))
PAID_PART = {"hasPart": {"isAccessibleForFree": "False", "cssSelector": ".paid"}}


def is_preview(text, free=False, **fields):
    head = linked_data(isAccessibleForFree=free, **fields)
    return bool(read_article(head, f"<article>{text}</article>").partial)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (f"<p>{prose(1, words=50)}</p>", {}),
        (FIRST + SECOND.replace(".</p>", "…</p>"), {}),
        (FIRST + SECOND + "<p>La suite de cet article est réservée aux abonnés.</p>", {}),
        (FIRST + "<aside>Subscribe to continue reading.</aside>", {}),
        (FIRST + '<div class="paywall"><button>Tilaa</button></div>', {}),
        (FIRST.replace(".</p>", "</p>"), {}),
        (FIRST + SECOND, {"wordCount": 900}),
        (FIRST, {"articleBody": " ".join(f"word{number}" for number in range(300))}),
        (FIRST + SECOND + '<div class="paid"><button>Pay</button></div>', PAID_PART),
        (FIRST + SECOND, PAID_PART),
    ],
)
def test_a_paid_article_that_is_cut_is_a_preview(text, fields):
    assert is_preview(text, **fields)
    assert not is_preview(text, free=True, **fields | {"hasPart": None})


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (FIRST + SECOND, {}),
        (FIRST + SECOND + FIRST.replace("<p>", "<p>Then ") + '<div class="paywall"></div>', {}),
        (FIRST + "<p>Reporting by Ann Lee, with agencies</p>", {}),
        (f'{FIRST}<div class="paid">{SECOND}</div>', PAID_PART),
        (f"<p>{prose(1, words=50)}</p>", {"wordCount": "52"}),
        (FIRST + SECOND, {"hasPart": {"cssSelector": "..["}}),
        (f"<p>{'市議会は港の橋の建設を否決し、住民は渡し船の存続を求めている。' * 9}</p>", {}),
    ],
)
def test_a_paid_article_that_is_sent_whole_is_none(text, fields):
    assert not is_preview(text, **fields)


def test_only_this_articles_next_page_makes_it_partial():
    assert read_article(f'<link rel="next" href="{URL}?page=2">').partial
    assert not read_article('<link rel="next" href="/local/another-post">').partial
