"""Calls to the package on which the Jinja of dbt's versions could differ."""

from tests.awkward import STRINGS
from tests.export.dbt.projects import jinja

TEXTS = [*STRINGS, "{a b}", "{}", "@", "$1", "\x7f"]
FLOATS = [-1.5e300, -1e-7, 5e-324, 0.00009, 0.0001, 0.1 + 0.2, 1e15, 1e16, 1.25e17, 1e23]
SIDES = ["left", "right", "right", "left", "left"]
# The keys of a spec's feature, which are also a macro's arguments.
IN_WORDS = [
    {"type": "number", "cuts": [*FLOATS[:3], 1.5e-6, *FLOATS[3:]]},
    {"type": "number", "cuts": [-1234.5, 0, 0, 1e6, 2e6], "closed": ["right", *SIDES[:4]]},
    {"type": "number", "cuts": [], "special": [[-9], [-8, -7.5]], "merge": {"special_0": 0}},
    {"type": "integer", "cuts": [-1000, -1000, 5, 6, 7], "closed": SIDES},
    {"type": "integer", "cuts": [1, 2, 5000, 2**63 - 1], "closed": "right"},
    {"type": "integer", "cuts": [1990, 2010], "merge": {"missing": 2}},
    {"type": "date", "cuts": [f"2024-03-0{day}" for day in (1, 1, 4, 5, 9)], "closed": SIDES},
    {"type": "date", "cuts": ["2023-12-31", "2024-03-01"]},
    {"type": "timestamp", "cuts": ["2024-01-01", "2024-01-02 09:30", "2024-01-02 09:30:00.25"]},
    {"type": "timestamptz", "cuts": ["2024-01-01 02:00+02:00"], "closed": "right"},
    {"groups": [["missing"], ["", " "], list("abcd"), list("efghi")], "merge": {"unseen": 2}},
    {"groups": [[True], [False]]},
]
WORDS_CALLS = [
    f"{'bin' if 'cuts' in keys else 'group'}('x', label_style='words', **{jinja(keys)})"
    for keys in IN_WORDS
]
ACCEPTED = [
    *WORDS_CALLS,
    "bin('x', [1], values=[1e-7, none], reserved={'missing': {'value': 2147483648}})",
    f"bin('x', {FLOATS}, value='label')",
    "bin('x', range(0, 30, 10), special=[range(3)])",
    "bin('x', (1, 2), labels=(1e-7, 5.0, true))",
    "bin('x', [-0.0, 2.5, '3', '+4', '.5e1', '6.', '007'], special=[[-0.0]], value='label')",
    f"bin('x', [{-(2**63)}, {2**63 - 1}], special=[[0, {2**53 + 1}]], value='label')",
    f"bin('x', [{2**53 + 1}, {2**64 + 1}], type='number', value='label')",
    "bin('x', ['0001-01-01', '9999-12-31'], closed='right', special=[['1900-01-01']])",
    "bin('x', ['2024-01-31 09:30', '2024-01-31T09:31:00.5', '2024-02-01'], value='label')",
    "bin('x', ['2024-01-31 09:30Z', '2024-01-31T09:31:00.12345-05:30'], closed='right')",
    f"group('x', {jinja([[text] for text in TEXTS])}, labels={jinja(TEXTS)})",
    "group('x', {'z': ['a'], 'items': ['b'], 'keys': ['c']}, merge={'unseen': -1})",
    "group('x', [[true], [false]], value='label')",
    "one_hot('t.x', groups=[[0], [1]], rare=[2])",
    "test_max_psi('a', 'x', 'b', 1e-7)",
    "test_min_bin_share('a', 'x', 0.00001, 3)",
    "quantile_edges('t', ['z', 'items'], 3, by={'values': 'b', 'a': 'c'})",
    "apply_edges('t', ['z', 'items'], 'e', by='a', scores=2, labels=[1e-7, 1], reverse='z')",
]
REFUSED = {
    "bin('x', [1e-7, 1e-8])": "bin, `cuts`: 1e-08 follows 1e-07",
    f"bin('x', [{2**63}])": f"bin, `cuts`: {2**63} is not a 64-bit",
    "bin('x', ['2024-13-01'])": "bin, `cuts`: 2024-13-01 is not",
    "bin('x', ['2024-02-01 10:00Z', '2024-02-01 11:00+02:00'])": "bin, `cuts`: 2024-02-01 09:00",
    "bin('x', none)": "bin, `cuts`: expected a list",
    "bin('x', 5)": "bin, `cuts`: expected a list",
    "bin('x', [1.5], special=[[1e-7], ['1e-7']])": "bin, `special`: 1e-07 is listed twice",
    "bin('x', [1, 1], closed=['right', 'left'])": "bin, `cuts`: 1 follows 1",
    "bin('x', [1, 2], closed=['left'])": "bin, `closed`: there are 1 for 2 cuts",
    "bin('x', [1], values=[1, 2])": "bin, `reserved`: missing has no value",
    "bin('x', [1], reserved={'missing': 'Unknown'})": "bin, `reserved`: expected a mapping",
    "bin('x', [1], reserved={'rare': {'label': 'a'} })": "bin, `reserved`: rare is unknown",
    "group('x', [['a']], value='value')": "group, `values`: give a number for each bin",
    "apply_edges('t', 'x', 'e', reserved={'missing': {'value': 0} })": "apply_edges, `reserved`",
    "quantile_edges('t', 'x', 501)": "quantile_edges, `bins`: expected a whole number from 1",
    "quantile_edges('t', [])": "quantile_edges, `column`: expected SQL",
    "quantile_edges('t', ['x', 'X'])": "quantile_edges, `column`: x is listed twice",
    "quantile_edges('t', 'x', by='a, b')": "quantile_edges, `by`: a, b is not a plain name",
    "quantile_edges('t', 'x', by=5)": "quantile_edges, `by`: expected a list",
    "quantile_edges('t', 'x', by='Low')": "quantile_edges, `by`: the edges have their own",
    "equal_width_edges('t', 'x', where=true)": "equal_width_edges, `where`: expected SQL",
    "apply_edges('t', ['x'], 'e', prefix='p')": "apply_edges, `prefix`: several columns",
    "apply_edges('t', 'x', 'e', scores=true)": "apply_edges, `scores`: expected a whole",
    "apply_edges('t', 'x', 'e', labels=[])": "apply_edges, `labels`: the list is empty",
    "apply_edges('t', 'x', 'e', labels=['a'], scores=5)": "apply_edges, `labels`: there are 1 for",
    "apply_edges('t', 'x', 'e', reverse='false')": "apply_edges, `reverse`: expected true or",
    "apply_edges('t', ['x'], 'e', reverse=['y'])": "apply_edges, `reverse`: y is unknown",
}
