import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import infotheory as it
from infotheory.text import corpus


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Hello,\nWORLD!", "hello world"),
        ("C++, c# and F#; a+b, C++11", "c++ c# and f# a b c++ 11"),
        ("$5 or 1,000.50€.", "$ 5 or 1,000.50 €"),
        ("don’t 'quote' snake_case", "don't quote snake_case"),
        ("Straße STRASSE ＡＢＣ Brand™", "strasse strasse abc brand"),
        ("İstanbul ıslak", "istanbul ıslak"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("می\u200cخواهم", "می\u200cخواهم"),
        ("co\u00adoperate", "cooperate"),
        ("我爱NLP和北京市。茶", "我爱 nlp 和北 北京 京市 茶"),
        ("コーヒー、한국어", "コー ーヒ ヒー 한국어"),
        ("ok👍🏽❤️🇫🇷", "ok 👍🏽 ❤ 🇫🇷"),
        ("... ", ""),
        (None, ""),
    ],
)
def test_tokens(text, tokens):
    assert it.tokenize(text) == tokens.split()


@given(st.text())
def test_composed_and_decomposed_forms_are_alike(text):
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert it.tokenize(composed) == it.tokenize(decomposed)


@given(st.lists(st.text() | st.text("aC+#' \n\u0301\u00a0北京1.,\0\ud800"), min_size=1, max_size=8))
def test_a_corpus_is_tokenized_like_its_texts(either_path, monkeypatch, texts):
    monkeypatch.setattr(corpus, "_BYTES_AT_ONCE", 16)
    codes, starts, terms, _ = corpus.tokenize_all(texts)
    found = [terms[codes[starts[k] : starts[k + 1]]].tolist() for k in range(len(texts))]
    assert found == [it.tokenize(text) for text in texts]
