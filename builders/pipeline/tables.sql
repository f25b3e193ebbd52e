-- The ledger's entries, of the sources in the settings.
CREATE TABLE entries (
    source TEXT, locator TEXT, key TEXT, first_crawl INTEGER, since_crawl INTEGER,
    segment INTEGER, position BIGINT, reason TEXT, error TEXT
);

-- Every capture that the ledger knows. A removed source's are neither current nor superseded.
CREATE TABLE stored (
    source TEXT, locator TEXT, key TEXT, first_crawl INTEGER, since_crawl INTEGER,
    segment INTEGER, position BIGINT, is_current BOOLEAN, is_superseded BOOLEAN
);

-- Every version of a record that the corpus has had. See traces.py for the last columns.
CREATE TABLE versions (
    version BIGINT,
    name TEXT,
    source TEXT,
    locator TEXT,
    first_crawl INTEGER,
    since_crawl INTEGER,
    captured_at TIMESTAMPTZ,
    segment INTEGER,  -- null once its capture is gone; `ordinal` is then its line in the history
    position BIGINT,
    ordinal INTEGER,
    is_current BOOLEAN,
    released_split TEXT,  -- if it was in the dataset when the ledger left format 1
    place TEXT, url TEXT, doi TEXT, date TEXT, has_subjects BOOLEAN, title UBIGINT, text UBIGINT
);

-- The versions that have a text, in the order in which they may have an origin. See origins.py.
CREATE TABLE turns (
    turn BIGINT, version BIGINT, id BIGINT, name TEXT, text UBIGINT, batch INTEGER,
    is_released BOOLEAN, is_strict BOOLEAN, is_usable BOOLEAN,
    segment INTEGER, start BIGINT, size INTEGER
);
CREATE TABLE kin (turn BIGINT, other BIGINT, share DOUBLE);  -- `other` had much of its text
CREATE TABLE origins (turn BIGINT, origin BIGINT);

-- raw/withdrawn.jsonl
CREATE TABLE withdrawals (
    document TEXT, source TEXT, locator TEXT, part TEXT, url TEXT, doi TEXT, text UBIGINT,
    is_copy BOOLEAN, is_past BOOLEAN
);

-- What is known of each source, or of each publisher in it. `habit` is null where one is refused.
CREATE TABLE habits (
    source TEXT, publisher TEXT, trait UBIGINT, habit TEXT, text TEXT, records INTEGER
);

-- The word of the settings, for every publisher, or of the release that is being rebuilt.
CREATE TABLE rulings (
    source TEXT, publisher TEXT, trait UBIGINT, habit TEXT, holds BOOLEAN, typed TEXT
);

-- One line for each current record. `reason` stays null as long as the record is in the running.
CREATE TABLE records (
    id BIGINT,  -- in the order first seen
    document TEXT,
    stored_name TEXT,  -- `document` before it lost its credentials
    source TEXT,
    locator TEXT,
    url TEXT,
    captured_at TIMESTAMPTZ,
    text UBIGINT,  -- the fingerprint of its first abstract
    segment INTEGER,
    position BIGINT,
    ordinal INTEGER,
    start BIGINT,
    size INTEGER,
    split TEXT,
    is_listed_test BOOLEAN,
    reason TEXT,
    detail TEXT
);

-- The lines of the sheets in `corrections`, and the rows that they edit.
CREATE TABLE sheet_lines (
    place TEXT, row_id TEXT, document TEXT, is_marked BOOLEAN,
    is_right BOOLEAN, problem TEXT, detail TEXT
);
CREATE TABLE corrections (
    id BIGINT, place INTEGER, language TEXT, keyphrases INTEGER, correction TEXT  -- as JSON
);

-- One line for each candidate row, with a `reason` if it is removed.
CREATE TABLE candidate_rows (
    id BIGINT,
    place INTEGER,
    language TEXT,
    text UBIGINT,
    keyphrases INTEGER,  -- how many, without site labels
    with_labels INTEGER,
    reason TEXT
);

CREATE TABLE sources (source TEXT, seeks_labels BOOLEAN);
CREATE TABLE set_splits (source TEXT, split TEXT);  -- also of sources that have been removed
CREATE TABLE released (document TEXT, locator TEXT, split TEXT);  -- the ledger's
CREATE TABLE strangers (version BIGINT);  -- which have the key of another document
CREATE TABLE limits (source TEXT, fewest INTEGER, most INTEGER);  -- of keyphrases in a row
CREATE TABLE site_labels (source TEXT, label UBIGINT);
CREATE TABLE withdrawn (document TEXT);
CREATE TABLE listed (document TEXT, split TEXT);  -- by the release that is being rebuilt
CREATE TABLE leaked (document TEXT, language TEXT);  -- likewise
CREATE TABLE papyrus_splits (handle TEXT, split TEXT);
CREATE TABLE old_locators (document TEXT, locator TEXT);  -- of the dataset to be replaced
CREATE TABLE duplicates (id BIGINT, original BIGINT, reason TEXT, detail TEXT);

-- The name of an export's record that has to leave its key to another.
CREATE MACRO suffixed(name, identity) AS name || '~' || md5(identity)[:8];

CREATE VIEW documents AS
    SELECT records.*, languages
    FROM records JOIN (
        SELECT id, list(language ORDER BY place) AS languages
        FROM candidate_rows WHERE reason IS NULL GROUP BY id
    ) USING (id)
    WHERE reason IS NULL;
