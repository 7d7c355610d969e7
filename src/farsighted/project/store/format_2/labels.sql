CREATE TABLE classes (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    description TEXT,
    retired INTEGER NOT NULL DEFAULT 0, -- merged or deleted; the log still names it
    successor INTEGER REFERENCES classes -- the class in use that it was merged into
);
CREATE UNIQUE INDEX classes_by_name ON classes (name) WHERE NOT retired;

CREATE TABLE former_class_names (
    name TEXT PRIMARY KEY,
    class INTEGER NOT NULL REFERENCES classes
);

CREATE TABLE annotators (
    folded TEXT PRIMARY KEY, -- without case or spare spaces
    name TEXT NOT NULL -- as first written, and as the other tables hold it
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
    spent REAL NOT NULL, -- what it counts for in the spend, in the project's cost unit
    undoes TEXT -- the token of the answer withdrawn; NULL for that person's last
);
CREATE INDEX answers_by_item ON answers (item);
CREATE TRIGGER answers_are_never_changed BEFORE UPDATE ON answers
BEGIN SELECT RAISE(ABORT, 'the label log is append-only'); END;
CREATE TRIGGER answers_are_never_removed BEFORE DELETE ON answers
BEGIN SELECT RAISE(ABORT, 'the label log is append-only'); END;

-- What the log comes to for each answered item, written in the same transaction as the log.
CREATE TABLE consensus (
    item INTEGER PRIMARY KEY REFERENCES items,
    classes TEXT, -- NULL without a label, or in a tie
    voters TEXT NOT NULL, -- JSON list: whose labels count
    skipped_by TEXT NOT NULL, -- JSON list: who skipped it or was unsure
    labelled_by TEXT NOT NULL, -- JSON list: the voters, and those whom a review overrules
    disagreed INTEGER NOT NULL,
    unsure INTEGER NOT NULL,
    reviewed INTEGER NOT NULL,
    annotator TEXT,
    seconds REAL,
    version INTEGER NOT NULL -- rises with every change to this table
);
CREATE INDEX consensus_by_version ON consensus (version);

-- Each file of labels that was imported, so that the same file always means the same items.
CREATE TABLE imports (
    checksum TEXT PRIMARY KEY,
    ids_as_of REAL NOT NULL
);
