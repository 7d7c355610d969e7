import pytest

from farsighted.labelling import Browser
from farsighted.project import Answer


def key(project, name):
    return next(one.key for one in project.class_details if one.name == name)


@pytest.fixture
def browser(project, truth):
    """Ninety labels, of which item 4's is wrong."""
    project.record(Answer(str(n), ("cat" if n == 4 else truth(n),), "ana") for n in range(90))
    return Browser(project)


def test_disagreements_then_doubts_then_mistakes_come_first(browser, project):
    project.record(
        [Answer("0", ("bee",), "ben"), Answer("200", annotator="ben", action="unsure")],
    )
    cards = browser.review("doubtful").cards
    assert [(card.item.id, card.reason) for card in cards] == [
        ("0", "disagreement"),
        ("200", "unsure"),
        ("4", "mistake"),
    ]
    assert cards[0].votes == ((key(project, "ant"),), (key(project, "bee"),))
    assert (*cards[2].labels, *cards[2].suggestion) == (key(project, "cat"), key(project, "bee"))


def test_a_label_that_a_reviewer_kept_is_not_raised_again(browser, project):
    project.record([Answer("4", ("cat",), "ben", action="review")])
    assert browser.review("doubtful").cards == []


def test_a_class_is_listed_with_its_likeliest_mistake_first(browser, project):
    cards = browser.review("labelled", "", key(project, "cat")).cards
    assert cards[0].item.id == "4"
    assert {card.item.id for card in cards[1:]} == {str(n) for n in range(2, 90, 3)}


def test_pages_of_predictions_do_not_shift_under_corrections(browser, project):
    first = browser.review("predicted", "", key(project, "ant"))
    confidences = [card.confidence for card in first.cards]
    assert confidences == sorted(confidences)
    project.record(Answer(card.item.id, ("ant",)) for card in first.cards[:20])
    second = browser.review("predicted", "", key(project, "ant"), first.next)
    assert second.next == second.total == 70
    assert {card.item.id for card in first.cards + second.cards} == set(map(str, range(90, 300, 3)))


def test_reserved_items_are_listed_unless_they_are_spot_checks(browser, project):
    picks = project.select("100items", annotator="ben")
    listed = {
        card.item.id
        for at in range(0, 210, 60)
        for card in browser.review("predicted", offset=at).cards
    }
    assert (
        {pick.id for pick in picks} - listed == {pick.id for pick in picks if pick.audit} != set()
    )


def test_a_first_opinion_is_kept_from_the_second_person(browser, project):
    project.reserve(["4"], "ben")
    assert (browser.history("4", "Ben"), browser.review("doubtful", "Ben").cards) == ([], [])
    assert [card.labels for card in browser.similar("4", "Ben")[:1]] == [None]
    assert [answer.annotator for answer in browser.history("4", "cy")] == ["ana"]


def test_neighbours_that_are_with_someone_else_are_left_out(browser, project, truth):
    project.reserve(map(str, range(90, 200)), "ben")
    ids = [card.item.id for card in browser.similar("0", "ana")]
    assert (ids[0], {truth(id) for id in ids}) == ("0", {"ant"})
    assert not [id for id in ids if 90 <= int(id) < 200]


def test_skipped_items_can_be_found_again(browser, project):
    project.record([Answer("100", action="skip")])
    assert [card.item.id for card in browser.review("skipped").cards] == ["100"]


@pytest.mark.parametrize("name", ["doubtful", "labelled", "predicted", "skipped"])
def test_a_new_project_has_empty_lists(project, name):
    assert Browser(project).review(name) == ([], 0, 0)


def test_a_forgotten_label_among_several_is_a_likely_mistake(blank, vectors):
    blank.add(vectors, multilabel=True)
    sets = [("ant", "small"), ("bee", "small"), ()]
    blank.record(Answer(str(n), ("ant",) if n == 3 else sets[n % 3]) for n in range(90))
    (card,) = Browser(blank).review("doubtful").cards
    assert (card.item.id, card.suggestion) == ("3", (key(blank, "ant"), key(blank, "small")))


def test_the_only_example_of_a_class_is_no_likely_mistake(browser, project):
    project.record([Answer("200", ("dodo",), "ana")])
    assert [card.item.id for card in browser.review("doubtful").cards] == ["4"]
    assert [
        card.suggestion for card in browser.review("labelled", "", key(project, "dodo")).cards
    ] == [None]
