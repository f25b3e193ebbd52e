-- Only the first `length` bytes of a segment count. Anything after them is a torn write.
CREATE TABLE segments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    length INTEGER NOT NULL DEFAULT 0,
    sha256 TEXT NOT NULL DEFAULT '',
    verified_mtime INTEGER  -- the file's, when it last matched `sha256`
);

CREATE TABLE entries (
    source TEXT NOT NULL,
    locator TEXT NOT NULL,
    key TEXT,                   -- the id given in a URL list
    first_crawl INTEGER,        -- the crawl that first captured it
    last_crawl INTEGER NOT NULL,  -- the last crawl in which the source listed it
    checked_crawl INTEGER NOT NULL,  -- the last crawl that asked for it
    deleted INTEGER NOT NULL DEFAULT 0,
    segment INTEGER,            -- with `position`, the current capture; null if there is none
    position INTEGER,
    digest TEXT,
    etag TEXT,
    last_modified TEXT,
    version TEXT,               -- as listed when it was fetched: a sitemap's lastmod, or its file
    failures INTEGER NOT NULL DEFAULT 0,  -- crawls in a row that could not get it
    reason TEXT,                -- what it is dropped as while it has no capture
    error TEXT,
    since_crawl INTEGER,        -- the crawl that gave it this capture and key
    PRIMARY KEY (source, locator)
) WITHOUT ROWID;

-- Each source's settings at its last crawl, as JSON, to read its captures once it is removed.
CREATE TABLE sources (source TEXT PRIMARY KEY, settings TEXT NOT NULL);

CREATE TABLE crawls (
    id INTEGER NOT NULL,
    source TEXT NOT NULL,
    started_at TEXT NOT NULL,
    finished_at TEXT,           -- null while it runs, and if it was killed
    problem TEXT,               -- why something is still missing; null if complete
    PRIMARY KEY (id, source)
);

-- Watermarks, resumption tokens and sweep dates, as JSON.
CREATE TABLE bookmarks (
    source TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (source, name)
);
