"""URL patterns: matching, and bounds on backtracking."""

import pytest

from silkline.rules.patterns import SlowPattern, UrlPattern


def test_a_pattern_that_would_backtrack_for_ever_gives_its_answer():
    assert not UrlPattern(r"/(a|aa)+$").matches("http://a.test/" + "a" * 2000 + "!")


def test_a_pattern_beyond_re2_is_stopped():
    pattern = UrlPattern(r"/(?!x)(a|aa)+$")
    assert pattern.matches("http://a.test/aaa")
    with pytest.raises(SlowPattern):
        pattern.matches("http://a.test/" + "a" * 2000 + "!")


def test_a_pattern_may_spell_a_path_as_the_address_bar_does():
    assert UrlPattern(r"/新闻/\w+$").matches("http://a.test/%E6%96%B0%E9%97%BB/%E4%B8%80")
