import pytest

from harness.articles import ARTICLE, TITLE, keyphrases_of, linked_data, page, read, read_article


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Ferries; Tolls;", ["Ferries", "Tolls"]),
        ("渡轮，桥、港", ["渡轮", "桥", "港"]),
        ("渡轮 大桥 港口", ["渡轮", "大桥", "港口"]),
        ("渡轮/大桥/港口", ["渡轮", "大桥", "港口"]),
        ("渡轮,大桥,港城新闻", ["渡轮", "大桥"]),
        ("Lee, Ann; Tolls", ["Lee, Ann", "Tolls"]),
        ("Ferries, Tolls, Taxes; Oslo", ["Ferries", "Tolls", "Taxes", "Oslo"]),
        ("Tolls, Bo Ray, Jr., Incomes", ["Tolls", "Bo Ray, Jr.", "Incomes"]),
        ("عبارة، جسر", ["عبارة", "جسر"]),
        ("Oslo (Norway, EU), tolls, Tolls", ["Oslo (Norway, EU)", "tolls"]),
        ("@post-id:7, ctp_video, Section:local, local/transport, Front Page, Tolls", ["Tolls"]),
        ("The Daily Ferry, dailyferry deals, news, Tolls", ["Tolls"]),
        ("hiv/aids, 9/11, Harbor Bridge: Part I", ["hiv/aids", "9/11", "Harbor Bridge: Part I"]),
        ("Content Type: Long Read, Ressort: Aus aller Welt, 栏目：社会, Tolls", ["Tolls"]),
        ("Council: North East, Topic: Tolls, #Ferry", ["Tolls", "Ferry"]),
        ("Island Times, Hafenzeitung, Diario del Puerto, 港城晚报, dpa, Tolls", ["Tolls"]),
        ("Von Ann Lee, Startseite, À la une, Tolls", ["Tolls"]),
        ("10,000 steps,Euro 2016,100 metres", ["10,000 steps", "Euro 2016", "100 metres"]),
        ("Ferry Tolls/Oslo/Old Town", ["Ferry Tolls", "Oslo", "Old Town"]),
        ("Tolls(398), Oslo (12)", ["Tolls", "Oslo"]),
        ("Dune (2021), Alien (1979)", ["Dune (2021)", "Alien (1979)"]),
        ("Day: Monday, Subject: Tolls, Subject: Oslo", ["Tolls", "Oslo"]),
        ("topStories, iPhone, macOS", ["iPhone", "macOS"]),
        ("topic/tolls, sections/local", ["tolls"]),
        (f"{TITLE} - Daily Ferry, Tolls", ["Tolls"]),
        ("council, votes, against, harbor, bridge", []),
        ("Daily Ferry, local news, sports news, weather, bridge", ["bridge"]),
        ("0b9e933f-38cf-4fba-b6c6-ad438e82010a, NLP Category: Travel, Tolls", ["Tolls"]),
        ("www.dailyferry.example, Live, EditorsChoice, n, Tolls", ["Tolls"]),
        (
            "harbor, ferry, school, council, market",
            ["harbor", "ferry", "school", "council", "market"],
        ),
        ("The Daily Ferry,社会,渡船,港区,Daily Ferry,ニュース,新聞", ["社会", "渡船", "港区"]),
        ("Ann Lee PERSON, Choice Plus, Tolls", []),
    ],
)
def test_keywords_are_split_and_lose_their_junk(content, expected):
    assert keyphrases_of(read_article(keywords=content)) == expected


@pytest.mark.parametrize(
    "tags",
    [
        {"article__tag": ["Oslo, Norway", "Tolls"]},
        {"news_keywords": "video", "parsely-tags": "Oslo (Norway),Tolls"},
        {"dc.subject": ["Oslo", "Tolls"]},
        {"head": linked_data("WebPage", mainEntity={"@type": "Article", "keywords": "Oslo,Tolls"})},
        {"head": linked_data("WebPage", mainEntity={"keywords": "Oslo,Tolls"})},
        {"head": linked_data(about=[{"name": "Oslo"}, {"name": "Tolls"}])},
        {"sailthru.tags": "Oslo,Tolls"},
        {"head": linked_data(keywords=["Oslo", "Tolls"]).replace('"]', '",]')},
    ],
)
def test_keywords_are_found_wherever_sites_put_them(tags):
    first, second = keyphrases_of(read_article(**tags))
    assert (first[:4], second) == ("Oslo", "Tolls")


def test_a_keyword_that_is_listed_alone_keeps_its_comma():
    keywords = ["Oslo, Norway", "Tolls"]
    assert keyphrases_of(read_article(linked_data(keywords=keywords))) == keywords


@pytest.mark.parametrize("tag", ["author", "sailthru.author"])
@pytest.mark.parametrize(
    ("ending", "expected"),
    [("", []), ("By Ann Lee.", []), ("They chose Ann Lee, and Ann Lee agreed.", ["Ann Lee"])],
)
def test_an_author_is_a_keyword_only_if_the_article_speaks_of_them(tag, ending, expected):
    body = ARTICLE.replace("HIV/AIDS.", ending)
    assert (
        keyphrases_of(read_article(body=body, keywords="Ann Lee", **{tag: "Ann Lee"})) == expected
    )


@pytest.mark.parametrize(
    "byline",
    [
        '<a href="/autoren/lee">Lee Ann</a>',
        '<a rel="author" href="/p/7">Ann M. Lee</a>',
        '<span class="storyByline">Von Ann Lee</span>',
        '<div class="author-name">Ann Lee</div>',
    ],
)
def test_an_author_is_also_known_from_the_shown_byline(byline):
    record = read_article(body=byline + ARTICLE, keywords="Ann Lee,Bo Ray")
    assert keyphrases_of(record) == ["Bo Ray"]


def test_the_sites_owner_and_sister_sites_are_keywords_only_if_the_text_names_them():
    sisters = '<a href="https://a.example/">Islander</a><a href="//b.example">Market</a>'
    head = linked_data("Organization", parentOrganization={"name": "Coast Media"})
    keywords = "Islander,Coast Media,Market,DFerry,Tolls"
    body = f"{ARTICLE}<footer>{sisters}</footer>"
    record = read_article(head, body, keywords=keywords, twitter__site="@dferry")
    assert keyphrases_of(record) == ["Market", "Tolls"]


@pytest.mark.parametrize(("count", "kept"), [(2, 2), (5, 0)])
def test_a_few_sections_are_topics_but_not_the_whole_menu(count, kept):
    sections = ["Politics", "Travel", "Sport", "Money", "Arts"]
    menu = "".join(f'<a href="/{name}">{name}</a>' for name in sections)
    keywords = ",".join(["Ferry", *sections[:count]])
    record = read_article(body=f"<nav>{menu}</nav>{ARTICLE}", keywords=keywords)
    assert keyphrases_of(record) == ["Ferry", *sections[:kept]]


@pytest.mark.parametrize(
    "tags",
    [
        {"ads:tags": "Market,School"},
        {"head": '<script>data = {"tags": [{"name": "Market"}, {"name": "School"}]}</script>'},
    ],
)
def test_less_certain_places_count_only_for_want_of_better(tags):
    assert keyphrases_of(read_article(**tags)) == ["Market", "School"]
    assert keyphrases_of(read_article(keywords="Oslo,Tolls", **tags)) == ["Oslo", "Tolls"]
    assert keyphrases_of(read_article(body="<p>On something else entirely.</p>", **tags)) == []


@pytest.mark.parametrize(("topic", "expected"), [("Market", ["Market"]), ("Lifestyle", [])])
def test_a_lone_about_needs_the_texts_word(topic, expected):
    assert keyphrases_of(read_article(linked_data(about={"name": topic}))) == expected


@pytest.mark.parametrize(
    ("good", "bad"), [("keywords", "news_keywords"), ("news_keywords", "keywords")]
)
def test_the_list_that_the_text_bears_out_wins_wherever_it_stands(good, bad):
    tags = {good: "Ferries,Market traders,Schools", bad: "Lifestyle,Opinion,Weather,Recipes"}
    assert keyphrases_of(read_article(**tags)) == ["Ferries", "Market traders", "Schools"]


def test_a_name_that_another_list_has_whole_is_not_split():
    tags = {"keywords": "Ferry,Lee, Ann,Harbor,Council", "article__tag": ["Lee, Ann", "Ferry"]}
    assert keyphrases_of(read_article(**tags)) == ["Ferry", "Lee, Ann", "Harbor", "Council"]


def test_the_words_of_the_address_are_no_keywords():
    address = "https://dailyferry.example/town-keeps-its-old-ferry-running"
    assert not read(page(ARTICLE, address, TITLE, keywords="town,keeps,old,ferry,running")).subjects


def test_a_sections_name_counts_only_beside_other_keywords():
    assert keyphrases_of(read_article(keywords="Opinion", article__section="Opinion")) == []
    tags = {"keywords": "Transport,Ferry", "article__section": "Transport"}
    assert keyphrases_of(read_article(**tags)) == ["Transport", "Ferry"]
