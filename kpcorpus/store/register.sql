-- One line for each version of a record that has had a text, in the order of their arrival.
CREATE TABLE register (
    line BIGINT,
    version UBIGINT,  -- a hash of the record's place and content, by which a build looks it up

    -- Who it is. Of all this, a release holds only `name_hash`.
    name TEXT,
    name_hash UBIGINT,
    source TEXT,
    locator TEXT,
    place TEXT,  -- what its source calls it: the locator, or an id within the file
    series TEXT,  -- of an export's record: see `Revision`
    url TEXT,
    doi TEXT,
    date TEXT,
    captured_at TIMESTAMPTZ,
    crawl INTEGER,

    -- What it is: see text/traces.py. Only the first line with a text has its sample.
    title UBIGINT,
    text UBIGINT,
    sample UBIGINT[],

    -- Where its split comes from: its own name, source and date, or those of an earlier line.
    origin UINTEGER,  -- that name, as the number which `split_shares` is compared with
    origin_source TEXT,
    origin_date TEXT,
    source_split TEXT,  -- the `split` that the origin's source had in the settings when last there
    pinned_split TEXT,  -- given by the record's own file, or kept from an older format
    also_like UBIGINT[],  -- earlier texts that it shares a part with, and did not follow

    -- 'withdrawn', or 'copy' for another document that has a withdrawn one's text.
    state TEXT
);

CREATE MACRO origin_of(name) AS ('0x' || sha256(name)[:8])::UINTEGER;
CREATE MACRO hash_of(name) AS md5_number_lower(name);
