"""Two people do things at random, and the log must hold just what their screens showed."""

import random
from collections import defaultdict

import pytest
from playwright.sync_api import expect

from farsighted.project import Answer
from farsighted.project.consensus import standing

COLOURS = ["red", "green", "blue"]

# Notes the screen just before and just after the page handles each key or click. It reads only
# what a person can see, and nothing of the page's own state.
WITNESS = """() => {
    const $ = (selector, within = document) => within.querySelector(selector);
    const answerOn = (tile) => {
        const tag = $(".caption > *", tile) ?? $("h2 > *", tile.closest(".group"));
        return $(".media img", tile) ? tag.title || tag.textContent : null;
    };
    const screen = () => ({
        view: location.hash.slice(1),
        item: $(".single .frame img")?.alt ?? null,
        offer: $(".prompt .chip")?.title ?? null,
        tiles: Object.fromEntries(
            [...document.querySelectorAll(".floating .tile")].map((t) => [t.title, answerOn(t)]),
        ),
    });
    window.witnessed = [];
    let before;
    for (const type of ["keydown", "click"]) {
        addEventListener(type, () => (before = screen()), true);
        addEventListener(type, ({ key, target }) => {
            const pressed = key ?? (target.closest(".confirm") ? "Enter" : null);
            witnessed.push({ pressed, before, after: screen(), toast: $("#toast").textContent });
        });
    }
}"""


def meaning(shown):
    """Classes are renamed by adding digits."""
    answer = shown and shown.rstrip("0123456789")
    return answer if answer in [*COLOURS, "skip", "unsure"] else None


class Person:
    """Works out from the screen alone what this person has answered, and has yet to confirm."""

    def __init__(self, name, annotator):
        self.name, self.annotator, self.page = name, annotator, annotator.page
        self.steps, self.fixes, self.away = defaultdict(list), {}, False
        self.page.evaluate(WITNESS)

    @property
    def answers(self):
        return {pair for steps in self.steps.values() for step in steps for pair in step.items()}

    def take_note(self):
        for event in self.page.evaluate("witnessed.splice(0)"):
            key, before, after = event["pressed"], event["before"], event["after"]
            steps = self.steps[before["view"]]
            if key == "Backspace":
                self.fixes.clear()
                if event["toast"].startswith(("Took back “", "Took back your answers", "Took no")):
                    steps.pop()
            elif before["view"] == after["view"] == "single" and before["item"] != after["item"]:
                keys = dict(zip("123-?", [*COLOURS, "skip", "unsure"], strict=True))
                steps.append({before["item"]: keys.get(key) or meaning(before["offer"])})
            elif before["view"] == after["view"] == "grid":
                tiles = {id: meaning(shown) for id, shown in before["tiles"].items()}
                if key == "Enter" and tiles.keys() != after["tiles"].keys():
                    steps.append({id: answer for id, answer in tiles.items() if answer})
                elif key in ["1", "2", "3", "-", "?"]:
                    now = {id: meaning(shown) for id, shown in after["tiles"].items()}
                    self.fixes |= {id: now[id] for id in now if now[id] != tiles[id]}
                for id, answer in tiles.items():
                    assert key in ["1", "2", "3", "-", "?"] or answer in (
                        None,
                        self.fixes.get(id, answer),
                    )
            for id, _ in self.answers:
                self.fixes.pop(id, None)

    def come_back(self):
        self.page.context.set_offline(False)
        self.away = False


@pytest.mark.parametrize("seed", [0, 1])
def test_the_log_is_what_was_on_screen(seed, in_grid, serve, make_project, swatches):
    rows = [row | {"id": f"{row['id']}-{copy}"} for copy in range(3) for row in swatches]
    taught = make_project(rows)
    taught.record(Answer(row["id"], (COLOURS[n % 3],), "Ben") for n, row in enumerate(rows[:18]))
    rng, site = random.Random(seed), serve(taught)
    team = [Person(name, in_grid(site, name)) for name in ["Ana", "Cy"]]

    def key(person):
        for pressed in rng.choices(["1", "2", "3", "-", "?", "ArrowRight", "Enter"], k=3):
            person.annotator.press(pressed)
            person.page.wait_for_timeout(rng.choice([0, 250]))

    def confirm(person):
        person.page.wait_for_timeout(rng.choice([0, 1000]))
        person.annotator.press(*["Enter"] * rng.choice([1, 2]))

    def double_click(person):
        person.annotator.confirm_button.dblclick(force=True)

    def undo(person):
        person.annotator.press("Backspace")

    def change_view(person):
        person.annotator.go(rng.choice(["Review", "Progress", "Grid"]))
        person.annotator.go(rng.choice(["Single", "Single", "Grid"]))

    def reload(person):
        person.come_back()
        person.annotator.saved()
        person.page.reload()
        expect(person.page.locator("nav [aria-current]")).to_be_visible()
        person.page.evaluate(WITNESS)

    def take_a_break(person):
        """Cut off, while the reservations run out and Ben labels some of those items."""
        person.away = not person.away
        person.page.context.set_offline(person.away)
        if person.away:
            ids = [pick.id for pick in taught.reserved(person.name)]
            taught.release(annotator=person.name)
            lapsed = ids[::2]
            taught.record(Answer(id, (taught.classes[0],), "Ben") for id in lapsed)
            rng.choice([key, confirm])(person)

    def restart(person):
        site.restart()

    def rename(person):
        old = rng.choice(taught.classes)
        taught.rename_class(old, f"{old}0")

    actions = [key, confirm, double_click, undo, change_view, reload, take_a_break, restart, rename]
    for action in rng.choices(actions, [9, 4, 2, 3, 4, 1, 2, 1, 1], k=60):
        action(person := rng.choice(team))
        person.take_note()
    for person in team:
        person.come_back()
        person.annotator.saved()

    ids = [row["id"] for row in rows]
    histories = {id: taught.history(id) for id in ids}
    for person in team:
        logged = {
            (id, meaning(answer.labels[0]) if answer.labels else answer.action)
            for id in ids
            for answer in standing(histories[id])
            if answer.annotator == person.name
        }
        assert logged
        assert logged <= person.answers
        for id, _ in person.answers - logged:  # Only a teammate's earlier label excuses a loss.
            assert any(one.labels and one.annotator != person.name for one in histories[id])
    # Ben does not use the page, so nothing stops him from coming second.
    late = [one for id in ids for one in [a for a in standing(histories[id]) if a.labels][1:]]
    assert [one for one in late if one.annotator != "Ben"] == []
