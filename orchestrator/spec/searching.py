"""The keys of a spec that steer the search."""

from seedwise.search_spaces.space import Frozen


class SearchOptions(Frozen):
    """Part of both a spec file and a `Spec`. A change to any of these resumes the search."""
