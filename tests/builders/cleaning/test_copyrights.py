"""Copyright lines around made-up abstracts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kpcorpus.builders.cleaning.copyrights import cut_copyright

ABSTRACT = "The U.S. Beaver Survey counts dams from the air. Ponds have doubled in ten years."


@pytest.mark.parametrize(
    "notice",
    [
        "© 2019, © 2019 Society of Dam Builders.",
        "© Pond Press 2017",
        "(C) 2010 Pondworth Inc. All rights reserved.",
        "(c) 2021 The Author(s). Published by Pondworth Ltd. This is an open access article.",
        "Crown Copyright (C) 2008 Published by Pondworth Inc.",
        "Copyright 2023 Castor et al.",
        "Copyright Pond Society 2012.",
        "Copyright: © 2022 Castor et al. This is an open access article" + ", which permits" * 20,
        "Copyright held by the owner/author(s).",
        "Published by Pondworth B.V.",
        "This article is protected by copyright. All rights reserved.",
        "(PsycInfo Database Record (c) 2020 APA, all rights reserved).",
        "[ABSTRACT FROM AUTHOR] Copyright of Ponds is the property of Pondworth and so on.",
    ],
)
def test_a_closing_notice(notice):
    assert cut_copyright(f"{ABSTRACT} {notice}") == ABSTRACT


@pytest.mark.parametrize(
    "notice",
    [
        "© 2016 IEEE.",
        "© 2016 Pondworth Ltd ",
        "© 2015 Pondworth B.V. All rights reserved.",
        "© 2017 The Authors",
        "© 2018 ",
        "© 2018 Pond Society ",
        "© 2020, The Author(s), under exclusive licence to Pond Media, LLC, part of Pondworth. ",
        "© The Author(s) 2016. ",
        "Copyright © 2014 by the authors. Licensee Pond, Basel, Switzerland. ",
        "(C) 2012 Castor et al. This is an open access article under the CC BY license. ",
    ],
)
def test_an_opening_notice(notice):
    assert cut_copyright(notice + ABSTRACT) == ABSTRACT


@pytest.mark.parametrize(
    "text",
    [
        "Copyright law protects maps. Copyright holders seldom sue. Copyright in Canada is older.",
        "Dams were mapped with PondView© software. Their area (PondView ©) has doubled.",
        "Three sets were used. (a) 100 ponds. (b) 300 dams. (c) 2000 lodges.",
        "The atlas is old. Published by Pondworth in 1900, it is the source that we compare with.",
        "Copyright Act 1976 changed how maps are shared.",
    ],
)
def test_prose_stays(text):
    assert cut_copyright(text) == text


@settings(max_examples=100)
@given(st.lists(st.sampled_from(["©", "(c)", "2019", "Copyright", "Ltd", ".", " ", "The", "dam"])))
def test_only_the_ends_are_cut(pieces):
    assert cut_copyright(text := "".join(pieces)) in text


def test_an_unmistakable_notice_needs_no_full_stop_before_it():
    notice = "This article is protected by copyright. All rights reserved."
    assert cut_copyright(f"{ABSTRACT[:-1]} {notice}") == ABSTRACT[:-1]
