from tests.ui.card.picture import FILE, picture


def test_the_picture_in_the_docs_is_of_todays_card():
    assert FILE.read_text("utf-8") == picture(), "draw it again: .venv/bin/python -m tests.ui.card.picture"
