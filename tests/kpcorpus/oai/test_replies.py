import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.oai_records import DC, DELICATE, dc, error, list_records, record
from kpcorpus.limits import MAX_XML_DEPTH
from kpcorpus.oai.framing import is_xml_records
from kpcorpus.oai.replies import OaiError, read_reply
from kpcorpus.records import Drop, Reason

TOKEN = '<resumptionToken completeListSize="70">\n a+/=&amp;%2F \n</resumptionToken>'
CDATA = DC.format(f"<dc:title><![CDATA[{DELICATE}]]></dc:title>")
BEFORE, AFTER = record("oai:x:1", dc(title=DELICATE)), record("oai:x:3", CDATA)
WHOLE = list_records(BEFORE, record("oai:x:2", dc(title="MIDDLE")), AFTER, token=TOKEN)
MARC = '<record xmlns="http://www.loc.gov/MARC21/slim"><leader>{}</leader></record>'


def contents(reply):
    return {
        item.locator: item.metadata.reason
        if isinstance(item.metadata, Drop)
        else "".join(item.metadata.itertext())
        for item in reply.items
    }


def assert_middle_is(expected, body):
    reply = read_reply(body)
    assert contents(reply) == {"oai:x:1": DELICATE, "oai:x:2": expected, "oai:x:3": DELICATE}
    assert (reply.token, reply.list_size, reply.damage) == ("a+/=&%2F", 70, None)


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        (b"a\x0bb &amp; c", "a b & c"),
        (b"a\x02b\x00", "a\ufffdb\ufffd"),
        ("a\ufffeb".encode(), "a\ufffdb"),
        (b"caf\xe9s &lt; th\xc3\xa9", "caf\ufffds < thé"),
        (b"a&#11;b&#x1;&#233;&#1114112;", "a b\ufffdé\ufffd"),
        (b"&#55357;&#56832; &#xD83D;", "😀 \ufffd"),
        (b"R&D; Q & A &#; &", "R&D; Q & A &#; &"),
        (b"caf&eacute; &amp;eacute; &LT;", "café &eacute; <"),
        (b'<?xml version="1.0"?>text', "text"),
        (b"<![CDATA[& &#1;]]> &", "& &#1; &"),
    ],
)
def test_a_fault_in_a_text_changes_nothing_else(fault, text):
    assert_middle_is(text, WHOLE.replace(b"MIDDLE", fault))


@pytest.mark.parametrize(
    "fault",
    ["p < 0.05", "<i>open", "</b>", "<![CDATA[open", "<!-- open", "<no:prefix/>", "</record>"],
)
def test_a_broken_record_costs_only_itself(fault):
    assert_middle_is(Reason.UNREADABLE, WHOLE.replace(b"MIDDLE", fault.encode()))


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("kept", [-9, -30, 90])
def test_a_record_without_its_end_costs_only_itself(place, kept):
    records = [record(f"oai:x:{number}", MARC.format("fine")) for number in range(3)]
    records[place] = records[place][:kept]
    reply = read_reply(list_records(*records, token=TOKEN))
    expected = {f"oai:x:{number}": "fine" for number in range(3)}
    assert contents(reply) == expected | {f"oai:x:{place}": Reason.UNREADABLE}
    assert reply.token


def test_records_quoted_in_cdata_are_text():
    quoted = record("oai:x:9", "<a/>")
    assert_middle_is(quoted, WHOLE.replace(b"MIDDLE", f"<![CDATA[{quoted}]]>".encode()))


def test_a_record_alone_keeps_the_namespaces_of_its_envelope():
    typed = record("oai:x:1", DC.format('<dc:title xsi:type="a">fine</dc:title>'))
    reply = read_reply(list_records(typed, record("oai:x:2", "<a>")))
    assert contents(reply)["oai:x:1"] == "fine"


@pytest.mark.parametrize(
    "body",
    [
        b"\xef\xbb\xbf" + WHOLE,
        b"\r\n\n" + WHOLE,
        b"<br />\n<b>Warning</b>: x & y in <b>oai.php</b><br />\n" + WHOLE + b"\n<b>Notice</b>",
        WHOLE.replace(b"</record><record>", b"</record><br><b>Notice</b><record>"),
        WHOLE.decode().replace("UTF-8", "UTF-16").encode("utf-16"),
        WHOLE.decode().replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        WHOLE.replace(b"=&amp;%", b"=&%"),
    ],
    ids=["bom", "blank", "php", "php-between", "utf-16", "latin-1", "bare-token"],
)
def test_what_surrounds_the_records_does_not_matter(body):
    assert is_xml_records(body)
    assert_middle_is("MIDDLE", body)


def test_replies_saved_one_after_another_are_all_read():
    assert list(contents(read_reply(list_records(BEFORE) + list_records(AFTER)))) == [
        "oai:x:1",
        "oai:x:3",
    ]


DUMPS = [
    "<repository>{}</repository>",
    '<?xml version="1.0"?><h:run xmlns:h="h"><h:date>2024</h:date><set>{}</set></h:run>',
    "{}",
]


@pytest.mark.parametrize("dump", DUMPS)
@pytest.mark.parametrize(("middle", "read"), [("R&D", "R&D"), ("p < 1", Reason.UNREADABLE)])
def test_a_dump_gives_its_records_whatever_its_root(dump, middle, read):
    between = record("oai:x:2", dc(title="MIDDLE")).replace("MIDDLE", middle)
    body = dump.format(BEFORE + between + AFTER).encode()
    reply = read_reply(body)
    assert is_xml_records(body)
    assert contents(reply) == {"oai:x:1": DELICATE, "oai:x:2": read, "oai:x:3": DELICATE}
    assert (reply.damage, reply.items[0].datestamp) == (None, "2024-01-01")


def test_a_dump_of_bare_records_and_one_that_is_cut_short():
    body = f"<export>{dc(title='a')}{dc(title='b')}{dc(title='c')}</export>".encode()
    assert list(contents(read_reply(body)).values()) == ["a", "b", "c"]
    cut = read_reply(body[:-20])
    assert cut.damage
    assert list(contents(cut).values()) == ["a", "b", Reason.UNREADABLE]


def test_a_reply_cut_anywhere_is_damaged_and_no_text_is_changed():
    for length in range(len(WHOLE)):
        reply = read_reply(WHOLE[:length])
        assert reply.damage
        assert set(contents(reply).values()) <= {DELICATE, "MIDDLE", Reason.UNREADABLE}


def test_depth_is_limited():
    def nested(depth):
        return WHOLE.replace(b"MIDDLE", b"<a>" * depth + b"deep" + b"</a>" * depth)

    assert_middle_is("deep", nested(MAX_XML_DEPTH - 10))
    assert_middle_is(Reason.TOO_LARGE, nested(MAX_XML_DEPTH))


def test_declared_entities_are_never_expanded(tmp_path):
    (tmp_path / "outside").write_text("not for the dataset")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    outside = f'<!ENTITY outside SYSTEM "{(tmp_path / "outside").as_uri()}">'
    dtd = f'<!DOCTYPE OAI-PMH [<!ENTITY e0 "ha">{laughs}{outside}]><OAI-PMH '.encode()
    for reference in (b"&e12;", b"&outside;"):
        body = WHOLE.replace(b"<OAI-PMH ", dtd).replace(b"MIDDLE", reference)
        assert_middle_is(Reason.UNREADABLE, body)


def test_deleted_empty_and_nameless_records():
    body = list_records(record("gone", None), record("bare", ""), record("", dc(title="a")))
    gone, bare, nameless = read_reply(body).items
    assert gone.deleted
    assert bare.metadata == Drop(Reason.NO_TEXT, "the record has no metadata")
    assert nameless.identifier is None
    assert nameless.locator == read_reply(list_records(record("", dc(title="a")))).items[0].locator


def test_an_error_is_read():
    assert read_reply(error("badArgument", "no")).error == OaiError("badArgument", "no")


@pytest.mark.parametrize(
    "body",
    [b"", b"{}", b"<!DOCTYPE html><html><pre><OAI-PMH >", b"<p>hello</p>", b"<urlset></urlset>"],
)
def test_other_content_is_not_taken_for_records(body):
    assert not is_xml_records(body)


MARKUP = [b"<", b">", b"&", b"&#", b"<!--", b"-->", b"<![CDATA[", b"]]>", b"<?", b"?>", b"\xff"]
NOISE = st.lists(st.sampled_from([*MARKUP, b"<a>", b"</a>", b'"', b"\0", b"x"])).map(b"".join)


@given(NOISE)
def test_no_noise_in_a_record_harms_its_neighbours(noise):
    found = contents(read_reply(WHOLE.replace(b"MIDDLE", noise)))
    assert list(found) == ["oai:x:1", "oai:x:2", "oai:x:3"]
    assert found["oai:x:1"] == found["oai:x:3"] == DELICATE


@pytest.mark.parametrize(
    "unit", ["<![CDATA[", "<!--", "<record>", "<header ", "&#1;", "&a", "<?xml ", " xmlns", "<a:"]
)
def test_repeated_markup_does_not_hang_the_reader(unit):
    reply = read_reply(WHOLE.replace(b"MIDDLE", b"<" + unit.encode() * 100_000))
    assert contents(reply)["oai:x:3"] == DELICATE
