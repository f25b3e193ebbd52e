import pytest

from harness.articles import keyphrases_of, page, prose, read, story, text_of
from kpcorpus.records import Reason

URL = "https://www.nytimes.com/2012/03/04/world/europe/ferry.html"
JAPAN = "https://www.japantimes.co.jp"
BODY = "First <a href='/'>link</a>, then <em>more</em>."
TEMPLATES = {
    "2006": f"""<div id="articleBody"><nyt_text><p>{BODY}</p><div id="articleInline"><p>Related</p>
        </div>Second.<nyt_author_id><p>Ann Lee is a writer.</p></nyt_author_id></nyt_text></div>""",
    "2010": f"""<div class="articleBody"><p>{BODY}</p></div><div class="articleInline"><p>Photo</p>
        </div><div class="articleBody"><p>Second.</p><p>Photo: A ferry (Ann Lee)</p></div>""",
    "2010 blog": f"""<div class="entry-content"><div class="w190"><p>Caption</p></div>
        <p>{BODY}</p><blockquote><p>Second.</p></blockquote></div>""",
    "2014": f"""<p class="story-body-text">{BODY}</p><figure><p>Caption</p></figure>
        <h4 class="story-subheading">Second.</h4><footer><p>A version appears</p></footer>""",
    "2018": f"""<section name="articleBody"><div class="StoryBodyCompanionColumn"><div>
        <p>[Get our made-up newsletter in your inbox.]</p><p>{BODY}</p><div><p>Promotion</p></div>
        <ul><li><p>Second.</p></li></ul><p>Ann Lee contributed reporting from Oslo.</p></div>
        <aside><p>Advertisement</p></aside></div><section><p>Chart</p></section></section>""",
    "interactive": f"""<div class="rad-story-body"><p>{BODY}</p><div><p>Map</p></div>
        <p>Second.</p></div>""",
}


@pytest.mark.parametrize("template", TEMPLATES)
def test_each_template_gives_the_body_and_nothing_else(template):
    assert text_of(read(page(TEMPLATES[template], URL))) == "First link, then more.\nSecond."


def test_the_other_fields_of_an_article():
    record = read(
        page(
            TEMPLATES["2014"],
            URL + "?hp",
            "Opinion | A Ferry’s End (Published 2012)",
            og__description="It sails no more.",
            byl="By ANN McLEE, BO RAY, Jr. and CY DOE",
            author="Ann McLee",
        )
    )
    assert (record.titles[0].value, record.headline) == ("A Ferry’s End", "It sails no more.")
    assert (record.url, record.date, record.categories) == (URL, "2012-03-04", ("world", "europe"))
    assert record.authors == ("Ann McLee", "BO RAY, Jr.", "CY DOE")
    assert record.partial is None


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"keywords": "Lee  Ann,Oslo (Norway  EU)"}, ["Lee, Ann", "Oslo (Norway, EU)"]),
        ({"keywords": "Lee Ann,Ferries", "per": "Lee, Ann"}, ["Lee, Ann", "Ferries"]),
        ({"des": "Ships, Boats;Tolls", "per": "Lee, Ann"}, ["Ships, Boats", "Tolls", "Lee, Ann"]),
        ({"keywords": "Tolls,MapWidget,YouTube", "org": "YouTube"}, ["Tolls", "YouTube"]),
        ({"keywords": "Tolls,Ships", "news_keywords": "Toll;Ship"}, ["Toll", "Ship"]),
        ({"keywords": "A,B", "news_keywords": "Toll;Oslo, Norway"}, ["Toll", "Oslo, Norway"]),
        ({"keywords": "Tolls", "news_keywords": "Toll;Fee"}, ["Toll;Fee"]),
        ({"keywords": "Tolls,Ships", "news_keywords": "Toll;Fee,Ship"}, ["Toll;Fee", "Ship"]),
        ({"keywords": "Tolls,Ships", "news_keywords": "null"}, ["Tolls", "Ships"]),
        ({"news_keywords": "Toll;Fee,,Storm (Jan, 2021),null"}, ["Toll;Fee", "Storm (Jan, 2021)"]),
        ({"news_keywords": "AT&amp;amp;T,Lee&amp;#x27;s"}, ["AT&T", "Lee's"]),
    ],
)
def test_the_keyword_tags_of_each_period(tags, expected):
    assert keyphrases_of(read(page(TEMPLATES["2014"], URL, **tags))) == expected


def test_a_page_of_2007_is_known_by_its_markup_and_its_script():
    script = f"<script>function getShareURL() {{\n return encodeURIComponent('{URL}');\n}}</script>"
    record = read(page(script + TEMPLATES["2006"], hdl="A Ferry"), "http://127.0.0.1/1.html")
    assert (record.url, record.titles[0].value, record.date) == (URL, "A Ferry", "2012-03-04")


def test_the_tags_of_an_early_blog_are_not_its_posts_keyphrases():
    post = f"""<div class="blog_post"><h2 class="post-title">A Ferry</h2>
        <div class="post-content"><p>{BODY}</p></div></div>"""
    record = read(page(post, keywords="Opinion, Web"), "http://a.blogs.nytimes.com/2007/12/27/b/")
    assert (record.titles[0].value, text_of(record)) == ("A Ferry", "First link, then more.")
    assert not record.subjects


def test_a_page_saved_with_the_wayback_toolbar_gives_the_same_record():
    toolbar = (
        "<!-- BEGIN WAYBACK TOOLBAR INSERT --><p class='story-body-text'>12 captures</p>"
        "<!-- END WAYBACK TOOLBAR INSERT -->"
    )
    saved = story(1).replace('href="', 'href="https://web.archive.org/web/20190701000000/')
    assert read(saved.replace("<body>", "<body>" + toolbar)) == read(story(1))


@pytest.mark.parametrize(
    ("url", "markup"),
    [
        (URL, TEMPLATES["2010"] + '<div id="pageLinks"><a href="?pagewanted=2">Next</a></div>'),
        (URL, TEMPLATES["2018"] + '<script>x = {"isOptimisticallyTruncated":true}</script>'),
        (URL, TEMPLATES["2018"] + '<div data-testid="optimistic-truncator-message"></div>'),
        (
            f"{JAPAN}/news/2024/01/02/a/",
            '<div class="article-body blurred-text"><p>Start</p></div>',
        ),
    ],
)
def test_part_of_an_article_is_read_and_marked(url, markup):
    record = read(page(markup, url))
    assert text_of(record)
    assert record.partial


def test_a_stray_end_of_the_page_loses_nothing():
    markup = '<div class="articleBody"><p>First.</p></body></html><p>Second.</p></div>'
    assert text_of(read(page(markup, URL))) == "First.\nSecond."


def test_a_login_page_is_an_error_page():
    assert read("<title>Log In - The New York Times</title>", URL).reason == Reason.ERROR_PAGE


def test_an_unknown_template_is_guessed_only_for_a_dated_address():
    markup = f"<article><p>{prose(1)}</p><p>{prose(2)}</p></article>"
    assert prose(2) in text_of(read(page(markup, URL)))
    assert not text_of(read(page(markup, "https://www.nytimes.com/pages/world/index.html")))


@pytest.mark.parametrize(
    ("path", "container", "categories"),
    [
        ("/news/2019/05/27/national/crime/toll/", 'id="jtarticle"', ("national", "crime")),
        ("/business/2024/01/02/tech/toll/", 'class="article-body"', ("business", "tech")),
    ],
)
def test_the_japan_times(path, container, categories):
    markup = f"""<div {container}><p>{BODY}</p><p><div class="jt_content_ad">Buy</div></p>
        <ul><li>Second.</li></ul><ul class="single-sns-area"><li>Share</li></ul></div>"""
    tags = {"keywords": "Kobe, tolls", "author": "No Author"}
    record = read(page(markup, JAPAN + path, "A toll | The Japan Times", **tags))
    assert (record.titles[0].value, text_of(record)) == (
        "A toll",
        "First link, then more.\nSecond.",
    )
    assert keyphrases_of(record) == ["Kobe", "tolls"]
    assert (record.authors, record.categories) == ((), categories)
