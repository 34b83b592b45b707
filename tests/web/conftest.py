import pytest

from silkline.web import memo


@pytest.fixture
def always_fresh(monkeypatch):
    monkeypatch.setattr(memo.Memo, "get", lambda self, work, version=None: work())
