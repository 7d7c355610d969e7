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
    id TEXT NOT NULL, -- what the item was called when it went out
    UNIQUE (item, annotator)
);
CREATE INDEX reservations_by_id ON reservations (id);
