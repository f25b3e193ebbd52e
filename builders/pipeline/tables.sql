-- The ledger's entries.
CREATE TABLE entries (
    source TEXT, locator TEXT, key TEXT, first_crawl INTEGER,
    segment INTEGER, position BIGINT, reason TEXT, error TEXT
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
    stored_name TEXT,  -- `document` before it lost its credentials; the split depends on this
    source TEXT,
    locator TEXT,
    url TEXT,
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

CREATE TABLE sources (source TEXT, split TEXT, seeks_labels BOOLEAN);
CREATE TABLE limits (source TEXT, fewest INTEGER, most INTEGER);  -- of keyphrases in a row
CREATE TABLE site_labels (source TEXT, label UBIGINT);
CREATE TABLE withdrawn (document TEXT);
CREATE TABLE listed (document TEXT, split TEXT);  -- by the release that is being rebuilt
CREATE TABLE leaked (document TEXT, language TEXT);  -- likewise
CREATE TABLE papyrus_splits (handle TEXT, split TEXT);
CREATE TABLE outside_bands (number INTEGER, band UBIGINT);  -- of the texts in `exclude`
CREATE TABLE old_locators (document TEXT, locator TEXT);  -- of the dataset to be replaced
CREATE TABLE duplicates (id BIGINT, original BIGINT, reason TEXT, detail TEXT);

CREATE VIEW documents AS
    SELECT records.*, languages
    FROM records JOIN (
        SELECT id, list(language ORDER BY place) AS languages
        FROM candidate_rows WHERE reason IS NULL GROUP BY id
    ) USING (id)
    WHERE reason IS NULL;
