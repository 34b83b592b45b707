"""URL patterns: matching, and bounds on backtracking."""

import pytest

from silkline.rules.patterns import SlowPattern, UrlPattern


def test_catastrophic_backtracking_is_avoided():
    assert not UrlPattern(r"/(a|aa)+$").matches("http://a.test/" + "a" * 2000 + "!")


def test_a_pattern_that_re2_cannot_run_has_a_time_limit():
    pattern = UrlPattern(r"/(?!x)(a|aa)+$")
    assert pattern.matches("http://a.test/aaa")
    with pytest.raises(SlowPattern):
        pattern.matches("http://a.test/" + "a" * 2000 + "!")


def test_a_pattern_matches_the_percent_decoded_path():
    assert UrlPattern(r"/新闻/\w+$").matches("http://a.test/%E6%96%B0%E9%97%BB/%E4%B8%80")
