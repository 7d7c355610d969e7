CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL -- JSON
);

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
    missing INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX items_not_ready ON items (missing, problem) WHERE row IS NULL OR missing;

CREATE TABLE former_ids (
    id TEXT PRIMARY KEY,
    item INTEGER NOT NULL REFERENCES items
);

CREATE TABLE blocks (
    first_row INTEGER PRIMARY KEY,
    rows INTEGER NOT NULL,
    checksum TEXT NOT NULL
);

CREATE TABLE classes (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

CREATE TABLE answers (
    key INTEGER PRIMARY KEY,
    item INTEGER NOT NULL REFERENCES items,
    action TEXT NOT NULL CHECK (action IN ('label', 'review', 'skip', 'unsure', 'undo')),
    classes TEXT NOT NULL, -- JSON list of class keys
    annotator TEXT NOT NULL,
    seconds REAL,
    audit INTEGER NOT NULL,
    token TEXT UNIQUE,
    made_at REAL NOT NULL,
    spent REAL NOT NULL -- what it counts for in the spend, in the project's cost unit
);
CREATE INDEX answers_by_item ON answers (item);
CREATE TRIGGER answers_are_never_changed BEFORE UPDATE ON answers
BEGIN SELECT RAISE(ABORT, 'the label log is append-only'); END;
CREATE TRIGGER answers_are_never_removed BEFORE DELETE ON answers
BEGIN SELECT RAISE(ABORT, 'the label log is append-only'); END;

-- What the log comes to for each answered item, written in the same transaction as the log.
CREATE TABLE verdicts (
    item INTEGER PRIMARY KEY REFERENCES items,
    classes TEXT, -- NULL without a label, or in a tie
    voters TEXT NOT NULL, -- JSON list: whose labels count
    passers TEXT NOT NULL, -- JSON list: who skipped it or was unsure
    disagreed INTEGER NOT NULL,
    unsure INTEGER NOT NULL,
    annotator TEXT,
    seconds REAL,
    last_answer INTEGER NOT NULL
);
CREATE INDEX verdicts_by_change ON verdicts (last_answer);

CREATE TABLE audits (
    item INTEGER PRIMARY KEY REFERENCES items,
    predicted TEXT, -- JSON list of class keys, given before the item was taught
    spent REAL, -- the project's spend at that moment; NULL until scored
    labelled INTEGER -- how many labels that model had
);

CREATE TABLE reservations (
    item INTEGER NOT NULL REFERENCES items,
    annotator TEXT NOT NULL,
    cost REAL NOT NULL,
    suggestion TEXT,
    confidence REAL,
    audit INTEGER NOT NULL,
    expires_at REAL NOT NULL,
    UNIQUE (item, annotator)
);
