CREATE TABLE sources (
    key INTEGER PRIMARY KEY,
    description TEXT NOT NULL -- JSON: its place, id prefix, reading options and skipped files
);

CREATE TABLE items (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    source INTEGER NOT NULL REFERENCES sources,
    name TEXT, -- what the source calls it, where that is not its id
    kind TEXT,
    path TEXT,
    text TEXT,
    start REAL,
    end REAL,
    size INTEGER,
    modified_ns INTEGER,
    hash TEXT,
    given_cost REAL,
    starting_cost REAL,
    row INTEGER, -- in the vector file; NULL until embedded
    problem TEXT, -- why it could not be read
    missing INTEGER NOT NULL DEFAULT 0,
    removed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX items_not_ready ON items (missing, problem) WHERE row IS NULL OR missing;

CREATE TABLE former_ids (
    id TEXT NOT NULL,
    item INTEGER NOT NULL REFERENCES items,
    until REAL NOT NULL -- when the item gave it up
);
CREATE INDEX former_ids_by_id ON former_ids (id, until);

CREATE TABLE blocks (
    first_row INTEGER PRIMARY KEY,
    rows INTEGER NOT NULL,
    checksum TEXT NOT NULL
);
