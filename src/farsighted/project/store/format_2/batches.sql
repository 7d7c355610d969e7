-- Items drawn uniformly to measure accuracy, answered or not.
CREATE TABLE audits (
    item INTEGER PRIMARY KEY REFERENCES items,
    predicted TEXT, -- JSON list of class keys, given before the item was taught
    spent REAL, -- the project's spend at that moment; NULL until scored
    labelled INTEGER, -- how many labels that model had or, until then, the one at the draw
    batch INTEGER NOT NULL, -- rises with each batch that draws any
    newest INTEGER NOT NULL, -- the highest item key that could have been drawn
    unseen INTEGER NOT NULL -- how many items could not, since they were not embedded yet
);

-- The frozen labels that an accuracy goal's bound is about. It has one row, or none.
-- Each blob has four little-endian bytes for each item key from 0.
CREATE TABLE proof (
    attempt INTEGER PRIMARY KEY, -- later attempts must meet a stricter level
    labels_version INTEGER NOT NULL, -- the consensus's version when they were frozen
    labels TEXT NOT NULL, -- JSON list of lists of class keys
    covered INTEGER NOT NULL, -- how many items have a frozen label
    codes BLOB NOT NULL, -- int32: a place in labels, or -1
    confidence BLOB NOT NULL, -- float32
    chances BLOB NOT NULL -- float32: the chance of being wrong
);

CREATE TABLE proof_draws (
    place INTEGER PRIMARY KEY,
    item INTEGER NOT NULL UNIQUE REFERENCES items,
    weight REAL NOT NULL,
    step REAL NOT NULL
);

-- Items with a frozen label that can no longer be drawn.
CREATE TABLE proof_exits (
    item INTEGER PRIMARY KEY REFERENCES items,
    draws INTEGER NOT NULL -- how many it took part in
);

CREATE TABLE recall_audits (
    class INTEGER PRIMARY KEY REFERENCES classes,
    audit BLOB NOT NULL
);

CREATE TABLE reservations (
    item INTEGER NOT NULL REFERENCES items,
    annotator TEXT NOT NULL,
    cost REAL NOT NULL,
    suggestion TEXT,
    confidence REAL,
    audit INTEGER NOT NULL,
    expires_at REAL NOT NULL,
    id TEXT NOT NULL, -- what the item was called when it went out
    UNIQUE (item, annotator)
);
CREATE INDEX reservations_by_id ON reservations (id);
