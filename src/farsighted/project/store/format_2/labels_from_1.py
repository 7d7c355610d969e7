"""Format 1's classes and label log, in format 2."""

import time

from farsighted.project.consensus import Logged
from farsighted.project.store.annotators import Annotators
from farsighted.project.store.answers import Answers
from farsighted.project.store.database import Database, from_json


def copy(database: Database) -> None:
    database.run("INSERT INTO classes (key, name) SELECT key, name FROM old_classes")
    people = Annotators(database)
    names = database.run("SELECT annotator FROM old_answers GROUP BY 1 ORDER BY min(key)")
    database.run("CREATE TABLE old_spellings (written TEXT PRIMARY KEY, name TEXT)")
    database.run_many(
        "INSERT INTO old_spellings VALUES (?, ?)", [(n, people.register(n)) for (n,) in names]
    )
    database.run(
        "INSERT INTO answers SELECT key, item, action, classes, name, seconds, audit, token,"
        " made_at, spent, NULL FROM old_answers JOIN old_spellings ON written = annotator"
    )
    database.run("DROP TABLE old_spellings")
    answers = Answers(database)
    answers.recount(item for (item,) in database.run("SELECT item FROM old_verdicts"))
    _keep_agreed_labels(database, answers, people)


def _keep_agreed_labels(database: Database, answers: Answers, people: Annotators) -> None:
    """Format 1 let a label replace a review, and counted "ben" and "Ben" as two votes.

    Where counting again would change an agreed label, a review keeps it.
    """
    changed = database.run(
        "SELECT item, old.classes, coalesce(old.annotator, '')"
        " FROM old_verdicts AS old JOIN consensus AS new USING (item)"
        " WHERE old.classes IS NOT NULL AND old.classes IS NOT new.classes"
    )
    now = time.time()
    answers.append(
        [
            Logged(
                item, "review", from_json(classes), people.register(name), now, f"format-1:{item}"
            )
            for item, classes, name in changed
        ]
    )
