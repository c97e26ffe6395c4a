"""The meaning of column names, in any letter case and with any punctuation."""

import re
from collections.abc import Sequence
from functools import lru_cache

_MAX_NAME_LENGTH = 200  # bounds the cost of every pattern in this module

_ID_SUFFIX = r"(?:node|vertex|n)?(?:id|name|index|idx|label)?s?"
_SOURCE = rf"(?:node|id)?(?:source|src){_ID_SUFFIX}"
_TARGET = rf"(?:node|id)?(?:target|tgt|trg|dst|dest|destination|sink){_ID_SUFFIX}"
_NUMBERED_STEMS = ("node", "vertex", "id", "nodeid", "gene", "protein", "user")
_ENDPOINT_PATTERNS = (
    (_SOURCE, _TARGET),
    (rf"(?:node|id)?from{_ID_SUFFIX}", rf"(?:node|id)?to{_ID_SUFFIX}"),
    (rf"(?:origin|orig){_ID_SUFFIX}", rf"(?:destination|dest){_ID_SUFFIX}"),
    (rf"sender{_ID_SUFFIX}", rf"(?:receiver|recipient){_ID_SUFFIX}"),
    (r"start(?:node|vertex|id)(?:id)?", r"end(?:node|vertex|id)(?:id)?"),
    *((rf"{stem}[1aiu](?:id)?", rf"{stem}[2bjv](?:id)?") for stem in _NUMBERED_STEMS),
)
_ANY_SOURCE = "|".join(source for source, _ in _ENDPOINT_PATTERNS)
# fmt: off
_PAIRED_WORDS = (
    ("from", "to"), ("source", "target"), ("src", "dst"), ("src", "dest"), ("src", "tgt"), ("source", "destination"),
    ("origin", "destination"), ("start", "end"), ("init", "term"), ("tail", "head"), ("pre", "post"),
    ("fbus", "tbus"), ("tf", "target"), ("regulator", "target"), ("bait", "prey"), ("parent", "child"),
    ("citing", "cited"), ("caller", "callee"), ("follower", "followee"), ("exporter", "importer"),
    ("0", "1"), ("1", "2"), ("a", "b"), ("u", "v"), ("i", "j"),
)
# fmt: on
_IDENTIFIER = (
    r"(station|sensor|site|stop|detector|gauge|device|geo|object|point|sample|cell|user|customer|subject|patient|"
    r"record|item|gene|osm|region|well)(id|no|nr|number|code)|station|site|fips|zip(code)?|serial|([ufg]|[ug]u)id"
)
_ENTITY = (
    r"(county|tract|district|municipality|commune|province|country|city|region|zone|parcel|roi|bus|junction|sensor|"
    r"detector|gauge|stop|paper|page|person|member|user|account|gene|protein|cell|atom|neuron)(code|no|nr|number)?"
)
_QUANTITY_WORD = (
    r"rank(ing|ed)?s?|order|place|position|score|count|value|level|degree|age|size|amount|total|rating|percentile|"
    r"weight|strength|frequency|freq|capacity|flow|volume|length|distance|cost|lat|latitude|lon|lng|longitude|port"
)
_CATEGORY_WORD = (
    r"type|etype|edgetype|kind|class|category|cat|label|group|code|relation|relationship|rel|layer|mode|status|state|"
    r"flag|colou?r|direction|directed|oneway|community|cluster|split|fold|tag"
)
_TIME_OR_DISTANCE = (
    r"time|date|epoch|duration|dist(?!r|u|i)|length|cost|^(t|ts|year|month|day|hour|len|km|miles|met(er|re)s)$"
)
_TIME = r"(date)?time(stamp|step|s|ms)?|date|t|ts|step|frame|sample|epoch|year|day|hour|tr"


@lru_cache(4096)
def normalize_name(name: str) -> str:
    """Return `name` in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]+", "", name[:_MAX_NAME_LENGTH].lower())


@lru_cache(4096)
def split_words(name: str) -> tuple[str, ...]:
    """Return the lower-case words and numbers of a name such as `From Bus`, `fromBus` or `bus0`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:_MAX_NAME_LENGTH])
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def find_endpoint_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return each pair of columns whose names mean only source and target, such as `from` and `to`."""
    normalized = [normalize_name(name) for name in names]
    if normalized[:2] == ["source", "target"]:
        return [(0, 1)]  # the usual case, which spares compiling the patterns
    if not any(re.fullmatch(_ANY_SOURCE, name) for name in normalized):
        return []
    pairs = []
    for patterns in _ENDPOINT_PATTERNS:
        sources, targets = ([k for k, name in enumerate(normalized) if re.fullmatch(p, name)] for p in patterns)
        if sources and targets:
            pairs.append((sources[0], targets[0]))
    return list(dict.fromkeys(pairs))


def find_paired_names(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return each pair of columns whose names differ in one paired word, as `From Bus` and `To Bus` do.

    Such names may also belong to measurements (`x1`, `x2`), so the values must confirm them.
    """
    index_by_words = {split_words(name): index for index, name in enumerate(names)}
    pairs = []
    for words, source in index_by_words.items():
        for first_word, second_word in _PAIRED_WORDS:
            if first_word not in words:
                continue
            position = words.index(first_word)
            target = index_by_words.get((*words[:position], second_word, *words[position + 1 :]))
            if target is not None:
                pairs.append((source, target))
    return pairs


def is_time_or_distance(name: str) -> bool:
    """Return True if `name` means a time, a distance or a cost, none of which is an edge weight."""
    normalized = normalize_name(name).replace("sentiment", "")
    if "stamp" not in normalized:
        normalized = normalized.replace("times", "", 1)  # a number of times is a count
    return bool(re.search(_TIME_OR_DISTANCE, normalized))


def is_time(name: str) -> bool:
    """Return True if `name` means a label along time."""
    return bool(re.fullmatch(_TIME, normalize_name(name)))


def is_quantity(name: str) -> bool:
    """Return True if a word of `name` means a measurement, such as a rank or a count, and none means an id."""
    return not is_identifier(name) and any(re.fullmatch(_QUANTITY_WORD, word) for word in split_words(name))


def is_category(name: str) -> bool:
    """Return True if the last word of `name` means a category, such as a type or a class."""
    return any(re.fullmatch(_CATEGORY_WORD, word) for word in split_words(name)[-1:])


def is_row_number(name: str) -> bool:
    """Return True if `name` is one that pandas, R or a spreadsheet gives to row numbers."""
    return bool(re.fullmatch(r"|unnamed\d+|index|row|row(id|number|num|no|names)|no|nr", normalize_name(name)))


def is_summary(label: str) -> bool:
    """Return True if `label` is one that a spreadsheet gives to a row or column of totals."""
    return normalize_name(label) in ("total", "totals", "grandtotal", "sum", "mean", "average")


def is_node_id(name: str) -> bool:
    """Return True if `name` means the ids of the rows: `node`, `id`, `name` and their variants."""
    return bool(re.fullmatch(r"(node|vertex)s?(id|name)?|ids?|names?", normalize_name(name)))


def is_identifier(name: str) -> bool:
    """Return True if `name` means an identifier of any kind, such as `stop_id` or `station`."""
    if is_node_id(name) or re.fullmatch(_IDENTIFIER, normalize_name(name)):
        return True
    return bool(re.search(r"(?i:[\W_]id$|^id[\W_]+[a-z]{2})|[a-z]I[dD]$", name[:_MAX_NAME_LENGTH]))


def is_edge_id(name: str) -> bool:
    """Return True if `name`, in a table of edges, means an identifier of the edge or of an endpoint."""
    pattern = r"(edge|link|line|branch|segment|arc)(id|no|nr)?|key"
    return is_identifier(name) or bool(re.fullmatch(pattern, normalize_name(name)))


def is_entity(name: str) -> bool:
    """Return True if `name` is a noun that nodes commonly represent, such as `county` or `gene`."""
    return bool(re.fullmatch(_ENTITY, normalize_name(name)))
