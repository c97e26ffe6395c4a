"""Reads Graphviz's DOT language, by array operations on its tokens. Only scopes are walked one at a time."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from gspcli.formats.files.source import Source
from gspcli.formats.graphs import properties
from gspcli.formats.graphs._tokens import COMMENT, LINK, MARK, QUOTE, STRING, WORD
from gspcli.formats.graphs.parsed_graph import ParsedGraph
from gspcli.formats.graphs.properties import Columns
from gspcli.formats.graphs.tokens import Tokens, read_tokens, runs
from gspcli.formats.tables import ids
from gspcli.model.arrays import Array, text
from gspcli.model.arrow import scalar, to_numpy
from gspcli.model.read_options import ReadOptions
from gspcli.runtime import memory

_KEYWORDS = {"node": "n", "edge": "e", "graph": "g", "digraph": "d", "subgraph": "s", "strict": "t"}
"""The kind that each keyword is given. An id's kind is `i`, and a token that is done with gets a blank."""
_FOLLOWERS = {"i": "inegs{}[;,-:", "}": "inegs{}[;,-", "]": "inegs{}[;,", "-": "is{", ":": "i", "s": "i{"}
_FOLLOWERS |= {"n": "[", "e": "[", "g": "[", "[": "]", ",": "inegs{};", ";": "inegs{};", "{": "inegs{};"}
"""Which kinds may follow each, once assignments are taken out."""
_ID, _DONE, _OPEN, _CLOSE, _COMMA, _END = b"i {},;"
_EDGE_DRAWING = ("key", "pos", "lp", "xlp", "head_lp", "tail_lp")
_Changes = dict[str, list[tuple[int, int]]]
"""For each attribute, from which item on its default is which token, or −1."""


@dataclass(frozen=True)
class _Body:
    """A graph cut down to items: node names, links, braces, separators, and the keywords that set defaults."""

    tokens: Tokens
    places: Array
    """Each item's token."""
    kinds: Array
    assignments: Array
    """The token of each `=` in an attribute list."""
    anchors: Array
    """The item that each assignment's list follows."""
    subgraph_names: dict[int, str]
    """By the token of the opening brace."""


@dataclass
class _Scope:
    opening: int
    defaults: dict[tuple[int, str], int] = field(default_factory=dict)
    """The value's token for each keyword and attribute that this scope has set."""
    subgraphs: dict[str, "_Scope"] = field(default_factory=dict)


def read_dot(source: Source, options: ReadOptions) -> ParsedGraph:
    """Return the graph, with its subgraphs flattened, and its nodes in the order of their first mention."""
    tokens = read_tokens(source, {MARK: "{}[]=;,:", QUOTE: '"', COMMENT: "#"}, dot=True)
    body, directed, strict = _body(tokens, options.graph)
    mentions, none = np.flatnonzero(body.kinds == _ID), text([])
    nodes, rows, _, _ = ids.number_declared(tokens.text(body.places[mentions]), none, none)
    partners, changes = _walk_scopes(body)
    last, links = _statement_ends(body.kinds, partners), np.flatnonzero(body.kinds == LINK)
    wrong = ~properties.is_among(tokens.text(body.places[links]), ["->" if directed else "--"])
    tokens.refuse(body.places[links[wrong]], "{} does not belong here: a graph has --, and a digraph has ->.")

    makes_edges = np.zeros(len(last), bool)
    makes_edges[last[links - 1]] = True
    alone = ~makes_edges[last[mentions]]
    created = mentions[np.flatnonzero(np.diff(np.maximum.accumulate(rows), prepend=-1))]
    on_nodes = _columns(body, rows[alone], last[mentions[alone]], created, changes[ord("n")])
    if "label" in on_nodes:  # \N stands for the node's name
        on_nodes["label"] = pc.if_else(pc.equal(on_nodes["label"], scalar(r"\N")), nodes, on_nodes["label"])

    sources, targets, made_by = _edges(body, partners, links, mentions, rows)
    statements = last[links[made_by] - 1]
    order = statements.argsort(kind="stable") if strict else np.arange(len(sources))
    sources, targets, statements = sources[order], targets[order], statements[order]
    low, high = (sources, targets) if directed else (np.minimum(sources, targets), np.maximum(sources, targets))
    pairs = low.astype(np.int64) * len(nodes) + high
    edge_rows, firsts = _identify_edges(pairs, _get_key_codes(body, statements), strict)
    applies = edge_rows >= 0
    on_edges = _columns(body, edge_rows[applies], statements[applies], statements[firsts], changes[ord("e")])
    on_edges = {key: column for key, column in on_edges.items() if key not in _EDGE_DRAWING}
    topology = nodes, sources[firsts], targets[firsts]
    return properties.property_graph(
        source.name, "dot", topology, properties.with_coordinates(on_nodes), on_edges, not directed
    )


def _get_key_codes(body: _Body, statements: Array) -> Array:
    """Return a number for the `key` that each edge statement gives, or −1. Graphviz ignores a default key."""
    is_key = properties.is_among(body.tokens.text(body.assignments - 1), ["key"])
    codes = np.full(len(body.kinds), -1, np.int32)
    if is_key.any():
        codes[body.anchors[is_key]] = to_numpy(
            body.tokens.text(body.assignments[is_key] + 1).dictionary_encode().indices
        )
    return codes[statements]


def _identify_edges(pairs: Array, keys: Array, strict: bool) -> tuple[Array, Array]:
    """Return the edge of each record, and the first record of each edge.

    Records of one pair with the same key are one edge. In a strict graph all records of a pair are, but Graphviz
    ignores those with another key than the first, and their edge is −1.
    """
    records = np.arange(len(pairs))
    if not strict and keys.max(initial=-1) < 0:
        return records, records
    identities = pairs
    if not strict:
        pair_codes = np.unique(pairs, return_inverse=True)[1]
        identities = np.where(keys < 0, -1 - records, pair_codes * (int(keys.max()) + 1) + keys)
    _, firsts, inverse = np.unique(identities, return_index=True, return_inverse=True)
    is_ignored = (keys >= 0) & (keys != keys[firsts][inverse])
    return np.where(is_ignored, -1, firsts.argsort().argsort()[inverse]), np.sort(firsts)


def _body(tokens: Tokens, which: int | None) -> tuple[_Body, bool, bool]:
    """Check the syntax, and return the chosen graph's items, whether it is directed, and whether it is strict."""
    in_list, depths = tokens.depths("[]", limit=1) > 0, tokens.depths("{}")
    kinds = np.where((tokens.kinds == WORD) | (tokens.kinds == STRING), np.uint8(_ID), tokens.kinds)
    words = np.flatnonzero((tokens.kinds == WORD) & ~in_list)
    keywords = pc.index_in(pc.ascii_lower(tokens.text(words)), text(list(_KEYWORDS))).fill_null(
        scalar(-1).cast("int32")
    )
    kinds[words] = np.array([*map(ord, _KEYWORDS.values()), _ID], np.uint8)[to_numpy(keywords)]

    ends = (np.flatnonzero((kinds == _CLOSE) & (depths == 0)) + 1).tolist()
    tokens.refuse(np.arange(ends[-1] if ends else 0, len(kinds) - (kinds[-1] == _END)), "{} is outside any graph.")
    start, stop = properties.choose_graph(tokens.file_name, list(zip([0, *ends], ends)), which)
    opening = start + int((depths[start:] > 0).argmax())
    heading = kinds[start:opening].tobytes().removeprefix(b";")
    if heading.removeprefix(b"t").removesuffix(b"i") not in (b"g", b"d"):
        tokens.refuse(np.array([start]), "{} stands where `graph NAME {` or `digraph NAME {` should.")
    kinds[:opening] = kinds[stop:] = _DONE

    equals = np.flatnonzero(kinds == ord("="))
    lopsided = (kinds[equals - 1] != _ID) | (kinds[equals + 1] != _ID) | (np.diff(equals, prepend=-3) < 3)
    tokens.refuse(equals[lopsided], "{} needs a name before it and a value after it.")
    kinds[equals - 1] = kinds[equals + 1] = _DONE
    kinds[equals] = _END  # outside a list, it is a statement about the drawing
    kinds[in_list & ((kinds == _END) | (kinds == _COMMA))] = _DONE
    places = np.flatnonzero(kinds != _DONE)
    kinds, allowed = kinds[places], np.zeros((256, 256), bool)
    for kind, followers in _FOLLOWERS.items():
        allowed[ord(kind), list(followers.encode())] = True
    tokens.refuse(places[1:][~allowed[kinds[:-1], kinds[1:]]], "DOT does not allow {} here. Does it need quotes?")

    ports, subgraphs, commas = (np.flatnonzero(kinds == ord(kind)) for kind in ":s,")
    named = subgraphs[kinds[subgraphs + 1] == _ID] + 1
    tokens.refuse(places[named[kinds[named + 1] != _OPEN]], "the subgraph {} has no body.")
    names = dict(zip(places[named + 1].tolist(), tokens.text(places[named]).to_pylist()))
    kinds[commas[(kinds[commas - 1] != _ID) | (kinds[commas + 1] != _ID)]] = _END
    kinds[np.concatenate([ports, ports + 1, subgraphs, named])] = _DONE
    kept = (kinds != _DONE) & (kinds != ord("[")) & (kinds != ord("]"))
    places, assignments = places[kept], equals[in_list[equals]]
    body = _Body(tokens, places, kinds[kept], assignments, places.searchsorted(assignments) - 1, names)
    return body, b"d" in heading, b"t" in heading


def _walk_scopes(body: _Body) -> tuple[Array, dict[int, _Changes]]:
    """Return the matching brace of each item (itself if it is no brace), and the changes to node and edge defaults."""
    kinds, tokens = body.kinds, body.tokens
    settings = defaultdict(list)
    is_default = np.isin(kinds[body.anchors], list(b"ne"))
    equals = body.assignments[is_default]
    for item, key, value in zip(body.anchors[is_default].tolist(), tokens.text(equals - 1).tolist(), equals.tolist()):
        settings[item].append((key, value + 1))
    partners, scopes, reopened = np.arange(len(kinds), dtype=np.int32), [_Scope(0)], []
    changes: dict[int, _Changes] = {keyword: defaultdict(list) for keyword in b"ne"}
    budget = 4 * len(tokens.kinds) + 2**20  # keeps the work linear in the file's size
    events = np.flatnonzero(np.isin(kinds, list(b"{}ne")))
    for item, kind, place in zip(events.tolist(), kinds[events].tolist(), body.places[events].tolist()):
        if kind == _OPEN:
            scope = _Scope(item)
            if place in body.subgraph_names:
                scope = scopes[-1].subgraphs.setdefault(body.subgraph_names[place], scope)
                reopened += [item] * (scope.opening != item)
                scope.opening = item
            scopes.append(scope)
            changed = list(scope.defaults)
        elif kind == _CLOSE:
            scope = scopes.pop()
            partners[item], partners[scope.opening], changed = scope.opening, item, list(scope.defaults)
        else:
            scopes[-1].defaults |= {(kind, key): value for key, value in settings[item]}
            changed = [(kind, key) for key, _ in settings[item]]
        if (budget := budget - len(changed)) < 0:
            tokens.refuse(
                np.array([place]), "subgraphs with defaults are opened again too often. Give each in one piece."
            )
        for setting in changed:
            value = next((scope.defaults[setting] for scope in reversed(scopes) if setting in scope.defaults), -1)
            changes[setting[0]][setting[1]].append((item, value))
    again = np.array(reopened, int)
    linked = (kinds[again - 1] == LINK) | (kinds[partners[again] + 1] == LINK)
    tokens.refuse(body.places[again[linked]], "a subgraph that ends an edge must be given in one piece.")
    return partners, changes


def _statement_ends(kinds: Array, partners: Array) -> Array:
    """Return the last item of the statement, for each node name and closing brace. Attribute lists follow that."""
    last = np.arange(len(kinds), dtype=np.int32)
    joints = np.flatnonzero((kinds == LINK) | (kinds == _COMMA))
    pending = joints - 1
    last[pending] = partners[joints + 1]
    while len(pending := pending[last[last[pending]] != last[pending]]):
        last[pending] = last[last[pending]]
    return last


def _edges(body: _Body, partners: Array, links: Array, mentions: Array, rows: Array) -> tuple[Array, Array, Array]:
    """Return each edge's source, target and operator. An operator joins all nodes on its left to all on its right."""
    name, n = body.tokens.file_name, int(rows.max(initial=0)) + 1
    mentions_before = np.cumsum(body.kinds == _ID, dtype=np.int32) - (body.kinds == _ID)
    begins_list = body.kinds[mentions - 1] != _COMMA  # as in `a, b -> c`
    list_of, list_starts = np.cumsum(begins_list) - 1, np.append(np.flatnonzero(begins_list), len(mentions))

    def members(items: Array) -> tuple[Array, Array]:
        """Return the distinct nodes of the operands at these items, and how many each has."""
        starts, stops = (mentions_before[pick(items, partners[items])] for pick in (np.minimum, np.maximum))
        lists = list_of[starts[plain := body.kinds[items] == _ID]]
        starts[plain], stops[plain] = list_starts[lists], list_starts[lists + 1]
        if (stops - starts == 1).all():
            return rows[starts], stops - starts
        memory.require(48.0 * (stops - starts).sum(), f"{name}, with its subgraphs spelt out,", "Nest fewer.")
        places, owners = runs(starts, stops - starts)
        owners, distinct = np.divmod(np.unique(owners * n + rows[places]), n)
        return distinct, np.bincount(owners, minlength=len(items))

    (tails, tail_counts), (heads, head_counts) = members(links - 1), members(links + 1)
    counts = tail_counts.astype(np.int64) * head_counts
    memory.require(96.0 * counts.sum(), f"{name}, with {counts.sum():,} edges,", "Link fewer nodes.")
    steps, made_by = runs(np.zeros(len(links), int), counts)
    tail_steps, head_steps = np.divmod(steps, head_counts[made_by])
    sources = tails[(tail_counts.cumsum() - tail_counts)[made_by] + tail_steps]
    return sources, heads[(head_counts.cumsum() - head_counts)[made_by] + head_steps], made_by


def _columns(body: _Body, rows: Array, statements: Array, created: Array, changes: _Changes) -> Columns:
    """Return the attributes of nodes or of edges: the defaults at the item that created each, and then what is stated.

    `rows` and `statements` pair each with the last item of every statement that is about it.
    """
    tokens, values = body.tokens, {}
    properties.check_table_size(tokens.file_name, len(created), len(changes), len(body.assignments))
    for key, history in changes.items():
        items, defaults = np.array([(0, -1), *history]).T
        values[key] = defaults[items.searchsorted(created, "right") - 1]
    relevant = np.isin(body.anchors, statements, kind="table")
    equals, anchors = body.assignments[relevant], body.anchors[relevant]
    value_at = np.full(len(body.kinds), -1, np.int32)
    for key, records in properties.group_by_key(tokens.file_name, tokens.text(equals - 1), len(statements)):
        value_at[anchors[records]] = equals[records] + 1
        stated = value_at[statements]
        values.setdefault(key, np.full(len(created), -1))[rows[stated >= 0]] = stated[stated >= 0]
        value_at[anchors[records]] = -1
    columns = {key: properties.null_if_empty(tokens.text(places)) for key, places in values.items()}
    return {key: column for key, column in columns.items() if column.null_count < len(column)}
