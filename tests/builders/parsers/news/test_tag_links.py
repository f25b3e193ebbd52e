import pytest

from harness.articles import TITLE, URL, keyphrases_of, prose, read_article, text_of

TAGS = ["Ferry", "Market traders", "Tolls"]
OTHERS = ["Football", "Eurovision", "Oil prices"]
SECTIONS = ["Arts", "Cars", "Games", "Health", "Jobs", "Puzzles", "Recipes"]
FOLLOW = "<button>Add this to the things you follow</button>"
TEXT = f"<h1>{TITLE}</h1><p>{prose(1)}</p><p>{prose(2)}</p>"


def links(names, folder="tag", more=""):
    return " ".join(f'<a href="/{folder}/{name.lower()}/" {more}>{name}</a>' for name in names)


def tags_on(before="", within="", after="", text=TEXT, **metas):
    menu = f"<header><nav>{links(['World', 'Council', 'Sport', 'School'], 'topics')}</nav></header>"
    body = f"{menu}{before}<main><article>{text}{within}</article>{after}</main>"
    return keyphrases_of(read_article(body=body, **metas))


@pytest.mark.parametrize(
    "markup",
    [
        f"<div>{links(TAGS)}</div>",
        f"<footer>{links(TAGS, 'x', 'rel=tag')}</footer>",
        f'<ul class="postTagList">{"".join(f"<li>{links([tag], 1)}</li>" for tag in TAGS)}</ul>',
        f"<div><h3>关键词</h3><div>{links(['#' + tag for tag in TAGS], 'x')}</div></div>",
        f"<p>Mehr zum Thema: {links([*TAGS, 'Alle Themen'], 'x')}</p>",
        f"<div>{links(['Local'], 'category')} {links(['Ann Lee'], 'author')} {links(TAGS)}</div>",
        f"<div>{links(TAGS, 'x')}</div>",
        f'<div class="tagcloud">{links(TAGS)}</div>',
        f"<div><ul>{links(TAGS)}</ul><ul><li>{links(['Reuse this'], 'x')}</li></ul></div>",
        f"<div>Tags: {links(TAGS, 'x', 'class=pill')} {links(['Reuse'], 'x', 'class=b')}</div>",
        f"<div>{links(TAGS).replace('</a>', '<img></a>' + FOLLOW)}</div>",
    ],
)
@pytest.mark.parametrize("place", ["within", "after"])
def test_tags_are_read_from_the_links_that_follow_the_text(markup, place):
    assert tags_on(**{place: markup}) == TAGS


@pytest.mark.parametrize(
    "parts",
    [
        {},
        {"before": f"<div>{links(OTHERS)}</div>"},
        {"after": f"<div>{links(OTHERS)}</div>"},
        {"after": f'<aside class="tags"><h3>Trending</h3><div>{links(TAGS)}</div></aside>'},
        {"within": f'<div class="tagcloud">{links([*OTHERS, "Ferry"])}</div>'},
        {"within": f"<div>热门标签：{links(TAGS)}</div>"},
        {"within": f'<ol class="breadcrumb">{links(TAGS)}</ol>'},
        {"within": f"<p>{prose(3)} The {links(TAGS[:1])} and the {links(TAGS[1:2])} differ.</p>"},
        {"within": f"<div>{links(OTHERS, 'x')}</div>"},
        {"after": f'<article><h2>More</h2><div class="tags">{links(TAGS[1:])}</div></article>'},
        {"within": f"<div>{links(['World', 'Sport', 'Council'], 'topics')}</div>"},
        {"within": f"<div>{links([*OTHERS, 'Cars', 'Recipes', 'Puzzles'])}</div>"},
        {"within": f"<div>{links(sorted([*TAGS, *OTHERS, *SECTIONS]))}</div>"},
        {"within": f"<div>{links(['2', '3'])}</div>"},
        {"within": f"<div>{links(TAGS, more='rel=sponsored')}</div>"},
        {"within": f"<div>{links(TAGS, '/shop.example/buy?tag=ferry&')}</div>"},
        {"within": '<div><a href="/tag/ad">Ferry tickets</a> <a href="/tag/ad">Market</a></div>'},
    ],
)
def test_menus_trends_teasers_and_links_in_the_text_are_no_tags(parts):
    assert tags_on(**parts) == []


@pytest.mark.parametrize(
    "text",
    [
        "{tag}<span>{count}</span>",
        "{tag} ({count})",
        "<b>{count}</b> <span>{tag}</span>",
        "<span>{tag}</span>\n<small>{count} Artikel</small>",
        "{tag}<sup>1.{count}k</sup>",
        "<i>Thema: </i>{tag}",
        "<span>{tag}</span><button>Följ</button>",
    ],
)
@pytest.mark.parametrize("tags", [TAGS, ["Ferry 2030", "Harbor 7"]])
def test_what_a_template_adds_to_each_tag_is_no_part_of_it(text, tags):
    texts = (text.format(tag=tag, count=count) for count, tag in enumerate(tags, start=398))
    markup = "".join(
        f'<a href="/tag/{tag}">{text}</a>' for tag, text in zip(tags, texts, strict=True)
    )
    assert tags_on(within=f"<div>{markup}</div>") == tags


def test_a_number_stays_only_if_it_is_part_of_a_name():
    counted = '<a href="/tag/ferry">Ferry398</a> <a href="/tag/harbor">Harbor12</a>'
    assert tags_on(within=f"<div>{counted}</div>") == ["Ferry", "Harbor"]
    tags = ["Ferry 2030", "Harbor 7"]
    assert tags_on(within=f"<div>{links(tags)}</div>") == tags
    numbered = '<a href="/tag/a">Ferry 2030</a> <a href="/tag/b">Harbor</a>'
    assert tags_on(within=f"<div>{numbered}</div>") == ["Ferry 2030", "Harbor"]


def test_links_that_are_marked_twice_need_no_mention_and_a_permalink_is_none():
    permalink = f'<a href="{URL}" rel="tag">Permalink</a>'
    assert tags_on(after=f"<div>{links(OTHERS, more='rel=tag')} {permalink}</div>") == OTHERS


def test_tags_win_over_a_trending_list_and_keywords_that_describe_the_site():
    parts = {"within": f"<div>{links(TAGS)}</div>", "after": f"<div>{links(OTHERS)}</div>"}
    assert tags_on(**parts, keywords="Analysis,Comment,Experts,Background") == TAGS


def test_a_longer_list_in_the_metadata_wins_if_the_links_are_part_of_it():
    keywords = [*TAGS, "Harbor", "Commuting"]
    assert tags_on(within=f"<div>{links(TAGS)}</div>", keywords=",".join(keywords)) == keywords


def test_tags_are_told_by_a_text_without_spaces():
    text = "<h1>市议会否决港口大桥</h1>" + "".join(
        f"<p>第{day}日，市议会否决了港口大桥的方案，老城区的居民表示更愿意保留每天早晨往返的渡轮。</p>"
        for day in "一二三四"
    )
    tags = ["渡轮", "港口大桥", "交通"]
    assert tags_on(text=text, after=f"<div>{links(tags, 'x')}</div>") == tags


def test_shown_tags_do_not_get_into_the_body():
    record = read_article(body=f"<article>{TEXT}<p>Filed under: {links(TAGS)}</p></article>")
    assert (keyphrases_of(record), text_of(record)) == (TAGS, f"{prose(1)}\n{prose(2)}")


def test_some_of_the_tags_may_lead_to_one_page():
    tags = [*TAGS, "Harbor"]
    markup = "".join(f'<a href="/x/{tag == "Tolls"}">{tag}</a>' for tag in tags)
    assert tags_on(within=f'<div class="tags">{markup}</div>') == tags


def test_a_name_in_thai_is_short_enough_for_a_tag():
    tags = ["Ferry", "สะพานข้ามท่าเรือเมืองเก่าแห่งใหม่"]
    assert tags_on(within=f'<div class="tags">{links(tags)}</div>') == tags


def test_a_list_with_machine_labels_gives_way_to_one_without():
    labelled = {"keywords": "Ferry,Harbor,Region North,ctp_video"}
    assert tags_on(**labelled, **{"sailthru.tags": "Ferry,Harbor,Taxes"})[-1] == "Taxes"
