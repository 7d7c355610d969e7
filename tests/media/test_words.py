import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from farsighted.media import WORDS_WIDTH, apply_idf, count_words, default_models, fit_idf
from farsighted.media.words import split_words

ENGLISH = ["My card has not arrived", "Top-up failed", "Café René is closed", "USB-C cable, 2 m"]


def test_similarities_are_those_of_scikit_learn():
    random = np.random.default_rng(0)
    vocabulary = [f"Word{number}" for number in range(15)]
    texts = [", ".join(random.choice(vocabulary, size)) for size in random.integers(0, 30, 40)]
    texts = ["", *texts, "?"]
    counts = count_words(texts)
    ours = apply_idf(counts, fit_idf(counts))
    theirs = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(texts)
    assert (ours.shape, ours.dtype) == ((42, WORDS_WIDTH), np.float32)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def test_columns_are_stored_and_so_never_change():
    assert count_words(["sea otter"]).indices.tolist() == [30383, 685281, 822830]
    assert (count_words(["a", "sea otter"] * 3000)[-1] != count_words(["Sea, otter!"])).nnz == 0
    assert count_words([]).shape == (0, WORDS_WIDTH)
    assert apply_idf(count_words(["?"]), np.ones(WORDS_WIDTH, np.float32)).nnz == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Straße_12 \uff21\udce9", ["strasse", "12", "a"]),
        ("iPhone很好👍", ["iphone", "很", "好", "👍"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("น้ำดี", ["น้ํ", "า", "ดี"]),
    ],
)
def test_words_in_any_script(text, words):
    assert split_words(text) == words


@pytest.mark.parametrize(
    "foreign",
    [
        "บัตรของฉันยังไม่มาถึง",
        "我的卡还没有到",
        "Выдра плывёт",
        "Je ne trouve pas ma carte",
        "Mi tarjeta no ha llegado",
        "Meine Karte ist nicht angekommen",
        "Kartu saya belum sampai",
    ],
)
def test_a_collection_in_other_languages_gets_a_multilingual_model(foreign):
    assert "multilingual" in default_models("text", [foreign, *ENGLISH])[0]
    assert default_models("text", [foreign, *ENGLISH * 10]) == default_models("text")
    assert default_models("text", [foreign])[-1] == "words"
