import re

import pytest
import tomli
from hypothesis import given, settings
from hypothesis import strategies as st

from scrubtrack_operators.review.merging import merge
from scrubtrack_operators.review.toml_text import append, put, remove

ROOMS = [
    "",
    "# note 1\n[zones] # note 2\na = [ # note 3\n  [1, 2], # note 4\n]\n"
    "\n# note 5\n[doors.a]\nposts = 1",
    "zones.a = 1 # note 1\ndoors.a.posts = [1]\nzones.'b # c' = 2\n"
    "[analysis]\nq = '''\n[zones]\n'''\n",
    "zones = { a = 1, b = 2 } # note 1\ndoors = { a = { posts = 1 } }\n",
    "[zones.a] # note 1\ncorners = 1 # note 2\n[doors]\na = { posts = 2 }\n"
    '[ zones . "b" ]\ncorners = 2\n',
]
NAMES = st.sampled_from(["a", "b", "b # c", "手术台", 'x" = 1\\', "[a.b]"])
STEPS = st.tuples(
    st.sampled_from(["zones", "doors"]), NAMES, st.sampled_from([None, False, [[0.5, 1]]])
)


def notes(text):
    return sorted(re.findall(r"# note \d", text))


def filled(tables):
    return {name: table for name, table in tables.items() if table}


@settings(max_examples=150)
@given(st.sampled_from(ROOMS), st.lists(STEPS, max_size=5))
def test_a_file_in_any_style_means_what_the_edits_say_and_keeps_its_comments(typed, steps):
    text, expected = typed, tomli.loads(typed)
    for table, name, value in steps:
        own = expected.setdefault(table, {})
        if value is None:
            text = remove(text, (table, name))
            own.pop(name, None)
        elif table == "doors" and value and own.get(name) is not False:
            text = put(text, (table, name, "posts"), value)
            own[name] = {"posts": value}
        else:
            text, own[name] = put(text, (table, name), value), value
    assert filled(tomli.loads(text)) == filled(expected)
    assert notes(text) == notes(typed)


def test_a_value_is_changed_where_it_stands_and_a_new_one_joins_its_siblings():
    text = "[zones]\na = 1  # by the window\n\n# the way in\n[doors.b]\nposts = 2\n"
    assert put(put(text, ("zones", "a"), 3), ("zones", "c"), 4) == (
        "[zones]\na = 3  # by the window\nc = 4\n\n# the way in\n[doors.b]\nposts = 2\n"
    )


@pytest.mark.parametrize(
    "typed",
    [
        "[[role]]\nn = 0\n\n# note 1\n[[split]]\nn = 9\n\n# note 2\n[[role]] # note 3\nn = 1\n",
        "role = [{ n = 0 }, # note 1\n  { n = 1 }]\n[[split]]\nn = 9",
    ],
)
def test_entries_come_and_go_among_others(typed):
    text = remove(append(typed, "role", {"n": 2, "who": [{"at": (1.0, 2.0)}]}), ("role", 1))
    roles = [{"n": 0}, {"n": 2, "who": [{"at": [1, 2]}]}]
    assert tomli.loads(text) == {"role": roles, "split": [{"n": 9}]}
    assert notes(text) == notes(typed)


def test_an_entry_that_is_added_and_removed_leaves_no_trace():
    typed = "# ours\n[[role]]\nn = 0\n"
    assert remove(append(typed, "drop", {"n": 1}), ("drop", 0)) == typed


def test_two_changes_merge_unless_they_are_to_one_line():
    assert merge(b"a\nb\nc\n", b"a\nb\n", b"A\nb\nc\nd\n") == b"A\nb\nd\n"
    assert merge(b"a\nb\n", b"a\n", b"a\nB\n") is None


def test_merged_keys_stay_in_their_tables():
    assert merge(b"[a]\n", b"[a]\nx=1\n", b"[a]\n\n[b]\n") == b"[a]\nx=1\n\n[b]\n"
    assert merge(b"[a]\nx=1\n", b"", b"[a]\nx=1\ny=2\n") == b"[a]\ny=2\n"
    assert merge(b"[a]\nx=1\n", b"", b"[a]\nx=1\n[b]\n") == b"[b]\n"
