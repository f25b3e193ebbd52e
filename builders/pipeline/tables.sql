-- The tables that a build's steps share, beside `register` (see kpcorpus/store/register.sql).
-- A `slot` is a parsed record's address: its segment in the high 32 bits, and its number there.
-- The steps add these, whose columns are declared beside the code that fills them:
--   parsed        parse.py: who each stored record says it is
--   cleaned       clean.py: what cleaning found in each
--   described     identity.py: `records` joined with `cleaned`
--   rows          rows.py: each candidate's rows, without their texts
--   documents, staying_rows   rows.py: the records and rows that have no reason for a drop so far
--   copies        copies.py: the pairs of abstracts that are one text

-- The ledger's entries.
CREATE TABLE entries (
    source TEXT, locator TEXT, key TEXT, first_crawl INTEGER, since_crawl INTEGER, deleted TINYINT,
    segment INTEGER, position BIGINT, reason TEXT, error TEXT, version TEXT
);
-- raw/withdrawn.jsonl
CREATE TABLE withdrawals (
    document TEXT, source TEXT, locator TEXT, part TEXT, url TEXT, doi TEXT, text UBIGINT,
    is_copy BOOLEAN, is_past BOOLEAN
);
-- The sources of the settings.
CREATE TABLE sources (source TEXT, split TEXT, is_located_by_version BOOLEAN);
-- The documents of the release that is being rebuilt, if one is.
CREATE TABLE listed (document TEXT, split TEXT);

-- Every record in the segments, current or not, and every entry that has no record.
CREATE TABLE versions (
    slot BIGINT, position BIGINT, ordinal INTEGER, is_current BOOLEAN,
    version UBIGINT, line BIGINT,  -- in the register; null without a text
    name TEXT,  -- with any credentials
    source TEXT, publisher TEXT, locator TEXT, listed_locator TEXT, url TEXT,
    captured_at TIMESTAMPTZ, first_crawl INTEGER, crawl INTEGER, text UBIGINT,
    reason TEXT, detail TEXT  -- where there is no slot
);
-- The versions that the register does not know yet.
CREATE TABLE arrivals (
    version UBIGINT, name TEXT, source TEXT, locator TEXT, place TEXT, series TEXT, is_sure BOOLEAN,
    url TEXT, doi TEXT, date TEXT, captured_at TIMESTAMPTZ, is_current BOOLEAN,
    first_crawl INTEGER, crawl INTEGER, has_subjects BOOLEAN,
    title UBIGINT, text UBIGINT, sample UBIGINT[], pinned_split TEXT, state TEXT,
    is_renamed BOOLEAN DEFAULT false
);
-- Filled by the migration of an old corpus: the new lines of the register that follow no other,
-- each with the split that it must keep, if any.
CREATE TABLE kept_splits (line BIGINT, split TEXT);

-- Each current record. `reason` stays null for as long as it may become a document.
CREATE TABLE records (
    id BIGINT,  -- in the order first seen
    slot BIGINT, line BIGINT, first_crawl INTEGER,
    name TEXT, document TEXT,  -- with credentials, and without
    source TEXT, locator TEXT, listed_locator TEXT, url TEXT, captured_at TIMESTAMPTZ,
    split TEXT,
    is_given_test BOOLEAN DEFAULT false,  -- by its source's `split` or its own file
    removed_by TEXT,  -- a detail for `excluded`, which it is dropped as in the end
    reason TEXT, detail TEXT
);
-- The documents that are dropped as another's copy.
CREATE TABLE duplicates (id BIGINT, original BIGINT, reason TEXT, detail TEXT);
