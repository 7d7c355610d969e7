import pytest

from farsighted.labelling import Review
from farsighted.project import Answer


@pytest.fixture
def review(project, truth):
    """Ninety labels, of which item 4's is wrong."""
    project.record(Answer(str(n), ("cat" if n == 4 else truth(n),), "ana") for n in range(90))
    return Review(project)


def test_disagreements_then_doubts_then_mistakes_come_first(review, project):
    project.record(
        [Answer("0", ("bee",), "ben"), Answer("200", annotator="ben", action="unsure")],
    )
    cards = review.page("doubtful").cards
    assert [(card.id, card.reason) for card in cards] == [
        ("0", "disagreement"),
        ("200", "unsure"),
        ("4", "mistake"),
    ]
    assert cards[0].note == "ant or bee"
    assert (cards[2].item.labels, cards[2].suggestion) == (("cat",), ("bee",))


def test_a_label_that_a_reviewer_kept_is_not_raised_again(review, project):
    project.record([Answer("4", ("cat",), "ben", action="review")])
    assert review.page("doubtful").cards == []


def test_a_class_is_listed_with_its_likeliest_mistake_first(review):
    cards = review.page("labelled", "cat").cards
    assert cards[0].id == "4"
    assert {card.id for card in cards[1:]} == {str(n) for n in range(2, 90, 3)}


def test_pages_of_predictions_do_not_shift_under_corrections(review, project):
    first = review.page("predicted", "ant")
    confidences = [card.confidence for card in first.cards]
    assert confidences == sorted(confidences)
    project.record(Answer(card.id, ("ant",)) for card in first.cards[:20])
    second = review.page("predicted", "ant", first.next)
    assert second.next == second.total == 70
    assert {card.id for card in first.cards + second.cards} == set(map(str, range(90, 300, 3)))


def test_items_that_are_out_with_someone_are_not_listed(review, project):
    project.reserve(map(str, range(90, 297)), "ben")
    page = review.page("predicted")
    assert ({card.id for card in page.cards}, page.total) == ({"297", "298", "299"}, 3)


def test_skipped_items_can_be_found_again(review, project):
    project.record([Answer("100", action="skip")])
    assert [card.id for card in review.page("skipped").cards] == ["100"]


@pytest.mark.parametrize("listing", ["doubtful", "labelled", "predicted", "skipped"])
def test_a_new_project_has_empty_listings(project, listing):
    assert Review(project).page(listing) == ([], 0, 0)


def test_a_forgotten_label_among_several_is_a_likely_mistake(blank, vectors):
    blank.add(vectors, multilabel=True)
    sets = [("ant", "small"), ("bee", "small"), ()]
    blank.record(Answer(str(n), ("ant",) if n == 3 else sets[n % 3]) for n in range(90))
    (card,) = Review(blank).page("doubtful").cards
    assert (card.id, card.suggestion) == ("3", ("ant", "small"))


def test_the_only_example_of_a_class_is_no_likely_mistake(review, project):
    project.record([Answer("200", ("dodo",), "ana")])
    assert [card.id for card in review.page("doubtful").cards] == ["4"]
    assert [card.suggestion for card in review.page("labelled", "dodo").cards] == [None]
