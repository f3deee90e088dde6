"""From a YAML file or a dict to a checked, frozen description of a sweep."""
