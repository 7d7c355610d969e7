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
    hash TEXT, -- of its file's bytes, its text or, with neither, its vector
    given_cost REAL,
    starting_cost REAL,
    row INTEGER, -- in the first view's vector file; NULL until embedded
    problem TEXT, -- why it could not be read
    missing INTEGER NOT NULL DEFAULT 0,
    removed INTEGER NOT NULL DEFAULT 0, -- such an item is also missing, and has no row
    dated INTEGER NOT NULL DEFAULT 0, -- whether its file was searched for a capture time
    sequence INTEGER, -- the key of its sequence's first item
    frame INTEGER -- its place in that sequence
);
CREATE INDEX items_not_ready ON items (missing, problem) WHERE row IS NULL OR missing;
CREATE INDEX items_by_sequence ON items (sequence, frame) WHERE sequence IS NOT NULL;
CREATE INDEX items_with_segments ON items (start) WHERE start IS NOT NULL;

CREATE TABLE former_ids (
    id TEXT NOT NULL,
    item INTEGER NOT NULL REFERENCES items,
    until REAL NOT NULL -- when the item gave it up
);
CREATE INDEX former_ids_by_id ON former_ids (id, until);

-- How each file looked or read when it was first embedded, and each row when it was removed.
CREATE TABLE fingerprints (
    item INTEGER PRIMARY KEY REFERENCES items,
    fingerprint BLOB NOT NULL -- of an erased item, only a hash of it
);

CREATE TABLE metadata (
    name TEXT NOT NULL,
    chunk INTEGER NOT NULL,
    -- The values of the 1,024 items from key 1,024 * chunk on: a JSON list or, if all are floats
    -- or blank, little-endian float64 with NaN for blank.
    cells BLOB NOT NULL,
    UNIQUE (name, chunk)
);

CREATE TABLE vector_files (
    view TEXT PRIMARY KEY,
    file TEXT NOT NULL,
    width INTEGER NOT NULL,
    dtype TEXT NOT NULL -- '<f2', '<f4' or 'sparse'
);

-- A dense block is its rows. A sparse one is the int32 lengths of its rows, then their int32
-- columns, then their float32 values.
CREATE TABLE blocks (
    view TEXT NOT NULL REFERENCES vector_files,
    first_row INTEGER NOT NULL,
    rows INTEGER NOT NULL,
    first_byte INTEGER NOT NULL,
    size INTEGER NOT NULL, -- in bytes
    checksum TEXT NOT NULL,
    items BLOB, -- each row's int64 item key, or 0; NULL in the first view, whose rows are in items
    used INTEGER NOT NULL, -- how many of those keys are not 0
    PRIMARY KEY (view, first_row)
);
